from collections import Counter
from random import Random

from pamas import Post, Replay, Settings
from tests.support.feeds import auc_on, labelled, shop

WORDS = ["kettle", "lamp", "tent", "works", "well", "broke", "light", "heavy", "cheap", "solid"]


def feed(posts, tell, start=0):
    """A fifth are deceptive, and give themselves away by their `tell` alone."""
    random, rows = Random(start), []
    for number in range(start, start + posts):
        lies = random.random() < 0.2
        text = " ".join(random.choices(WORDS, k=6))
        text += " miracle" if lies and tell == "text" else " nice"
        title = random.choice(WORDS) + (" exposed" if lies and tell == "title" else " tested")
        rows.append(
            (Post(f"p{number}", title=title, text=text), "deceptive" if lies else "truthful")
        )
    return rows


def after_deception_moves(tell, adapt):
    settings = Settings(
        groups={"a": ("wording",), "b": ("prose",)}, learning={"adapt": adapt, "memory": False}
    )
    with Replay(settings) as engine:
        list(engine.run(labelled(feed(1500, "text"))))
        assert auc_on(engine, feed(300, "text", 10_000)) > 0.99
        assert auc_on(engine, feed(300, tell, 20_000)) < 0.7
        list(engine.run(labelled(feed(2000, tell, 30_000))))
        return auc_on(engine, feed(300, tell, 40_000)), engine.model


def test_it_recovers_when_deception_moves_to_a_dimension_that_no_auditor_watches():
    auc, model = after_deception_moves("title", adapt=True)
    assert auc > 0.99
    added = next(c for c in model.journal.changes if c.kind == "added" and c.labels > 1500)
    assert added.score > 4
    assert {"title_words", "title_characters"} & set(model.topology.auditors[added.auditor])


def test_without_adaptation_it_does_not():
    auc, model = after_deception_moves("title", adapt=False)
    assert auc < 0.7
    assert model.topology == model.declared


def test_a_redundant_auditor_is_pruned_and_its_twin_stays():
    with Replay(Settings(auditors={"twin": ("words", "solicitation")})) as engine:
        list(engine.run(labelled(shop(3000))))
        model = engine.model
    pruned = {change.auditor: change for change in model.journal.changes if change.kind == "pruned"}
    assert len({"twin", "wording", "spelling"} - pruned.keys()) in (1, 2)
    assert all(
        change.score < 0 and name in model.topology.auditors for name, change in pruned.items()
    )


def test_the_hierarchy_waits_for_labels_and_does_not_flap():
    rows = shop(8000, seed=1)
    with Replay(
        Settings(groups={"a": ("wording", "prose", "emotion", "target", "echo", "spelling")})
    ) as engine:
        list(engine.run(labelled(rows[:49])))
        engine.release()
        assert not engine.model.journal.changes
        list(engine.run(labelled(rows[49:])))
        changes = [c for c in engine.model.journal.changes if c.kind in ("added", "pruned")]
    assert {change.kind for change in changes} == {"added", "pruned"}
    assert max(Counter(change.auditor for change in changes).values()) <= 2
    assert sum(change.labels > 5000 for change in changes) <= 2
