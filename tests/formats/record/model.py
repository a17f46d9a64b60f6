"""An exported model that has adapted, remembers mistakes, and reads the operator's own fields."""

from random import Random

from msgspec.structs import replace

from tests.formats.record.feed import probes, rows
from tests.formats.recordings import Site, judge, only
from tests.support.feeds import labelled, opposite, posts_of

CONFIG = """\
dimensions.price = { path = "price", kind = "number" }
dimensions.shop = { path = "shop", kind = "category" }
auditors.twin = ["words", "solicitation"]
"""
_MOVES, _LEARNED = 1000, 1500
_FACTS = "labels", "memory_entries", "coordinators", "auditors", "changes", "actions"


def record(folder):
    feed, site = list(_feed(_LEARNED + 80)), Site(folder, CONFIG)
    with site.engine() as engine:
        list(engine.run(labelled(feed[:_LEARNED])))
        engine.release()
    model, [summary] = site.export(), site.pamas("model", "show", "--json")
    reserve = {each["auditor"] for each in summary["auditors"] if each["trust"] is None}
    for kind in ("pruned", "tried"):
        assert reserve & {x["auditor"] for x in summary["changes"] if x["kind"] == kind}, summary[
            "changes"
        ]
    # The others are new posts by those whom the model misjudged, so that its memory has a say.
    remembered = {x["post_id"] for x in summary["actions"] if x["kind"] == "remembered"}
    asked = probes(posts_of(feed[_LEARNED:] + [x for x in feed if x[0].id in remembered]))
    judged = judge(model, CONFIG, asked)
    for voter in ("(experience)", "price+shop"):
        assert any(each["votes"].get(voter) for each in judged.values()), voter
    return {
        "config": CONFIG,
        "file": model,
        "summary": only(_FACTS, summary),
        "probes": asked,
        "judged": judged,
    }


def _feed(count):
    """A few labels are wrong, and deception moves to popular authors, so that the model errs."""
    random = Random(0)
    for number, (post, label) in enumerate(rows(count)):
        is_cheap = random.random() < (0.8 if label == "deceptive" else 0.1)
        shop = "outlet" if is_cheap else random.choice(["north", "south"])
        fields = {"price": round(random.uniform(5, 20 if is_cheap else 200), 2), "shop": shop}
        if number > _MOVES and post.author.followers > 60:
            label = "deceptive"
        yield replace(post, fields=fields), opposite(label) if random.random() < 0.03 else label
