"""A worker judges its partitions' posts together, and each partition gets what it would alone."""

from contextlib import ExitStack, closing

import pytest

from pamas import Replay, Settings
from pamas.engine.decide import stage
from pamas.engine.intake import admit
from pamas.engine.messages import Outbox, Stage, UseVersion
from pamas.engine.partition import Partition
from pamas.state.store import Store
from tests.support.feeds import labelled, posts_of, shop

ROWS = shop(1500)
BEFORE_DECIDE = Stage.DEDUPE, Stage.AUTHOR, Stage.ITEM, Stage.TEXT, Stage.LINK


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Replay(state=tmp_path_factory.mktemp("model")) as engine:
        list(engine.run(labelled(ROWS[:600])))
        return engine.archive()


def decide(folder, archive, shares, together):
    """Each share is a count of posts, and the place among them where a trained model takes over."""
    folder.mkdir()
    posts, batches = iter(posts_of(ROWS[600:])), []
    with ExitStack() as stack:
        for number, (count, switch_at) in enumerate(shares):
            store = stack.enter_context(closing(Store.open(folder / str(number))))
            partition = Partition(Settings(), store, archive, explain_passes=True)
            transaction, out = partition.transaction(), Outbox()
            for _ in range(count):
                admit(next(posts), 1.0, 1.0, 2e9, out)
            for stop in BEFORE_DECIDE:
                partition.stages[stop]([message for _, message in out.hops[stop]], transaction, out)
            inbox = [message for _, message in out.hops[Stage.DECIDE]]
            inbox.insert(switch_at, UseVersion(1.0, archive.latest))
            batches.append((partition.decide, inbox, transaction, Outbox()))
        if together:
            batches[0][0].hold([each.sitting(*batch) for each, *batch in batches])
        else:
            for each, *batch in batches:
                each(*batch)
    return [(transaction.changes, out) for _, _, transaction, out in batches]


@pytest.mark.parametrize(
    ("shares", "hearings"),
    [
        ([(40, 0), (1, 0), (0, 0), (30, 0)], [71]),
        ([(40, 10), (30, 0), (20, 0)], [10, 50, 30]),
        ([(300, 0), (300, 0), (100, 0)], [600, 100]),
    ],
    ids=["one model", "a switch among the posts", "too many to join"],
)
def test_verdicts_surveys_and_state_are_as_if_apart(
    shares, hearings, archive, tmp_path, monkeypatch
):
    apart = decide(tmp_path / "apart", archive, shares, together=False)
    sizes, hear = [], stage.hear

    def counted(joined, *rest):
        sizes.append(sum(len(each.posts) for each in joined))
        hear(joined, *rest)

    monkeypatch.setattr(stage, "hear", counted)
    assert decide(tmp_path / "together", archive, shares, together=True) == apart
    assert [len(out.verdicts) for _, out in apart] == [count for count, _ in shares]
    assert sizes == hearings
