"""Counts posts in the profiles of their authors, items, texts or links, and notes what they saw."""

from itertools import groupby

from pamas.engine.batch import PostBatch
from pamas.engine.messages import Erased, Inbox, LabelCounts, Outbox, Stage
from pamas.records import DAY
from pamas.settings import Retention
from pamas.state.profiles import AUTHORS, ITEMS, LINKS, TEXTS, Profiles
from pamas.state.store import Transactions

# Each stage's table, and the stage after it.
PROFILERS = {
    Stage.AUTHOR: (AUTHORS, Stage.ITEM),
    Stage.ITEM: (ITEMS, Stage.TEXT),
    Stage.TEXT: (TEXTS, Stage.LINK),
    Stage.LINK: (LINKS, Stage.SKETCH),
}


def profile(
    stage: Stage, retention: Retention, inbox: Inbox, state: Transactions, out: Outbox
) -> None:
    table, then = PROFILERS[stage]
    keep = retention.profile_days * DAY
    for is_erasure, run in groupby(inbox, lambda each: type(each[1]) is Erased):
        messages = list(run)
        if is_erasure:
            for partition, order in messages:
                table.delete(state[partition], order.author)
            continue
        labels = [each for _, each in messages if type(each) is LabelCounts]
        batches = [each for _, each in messages if type(each) is PostBatch]
        batch = PostBatch.joined(batches) if batches else None
        keys = batch.keys(stage) if batch else ()
        if wanted := [*filter(None, keys), *(each.key for each in labels)]:
            profiles = Profiles(table, wanted, state)
            for each in labels:
                profiles.add_labels(each.key, each.deceptive, each.truthful, each.at)
            if batch:
                profiles.count(keys, batch.facts, batch.history)
                if table is AUTHORS:
                    batch.author_items = profiles.note_items(keys, batch.items)
            profiles.save(keep, min(retention.passed_days * DAY, keep))
        if batch:
            out.send_posts(then, batch)
