from contextlib import closing
from random import Random

import pytest

from pamas import Settings
from pamas.agents.versions.archive import LatestOnly
from pamas.feeds.reader import Reader
from pamas.state.posts import POSTS, StoredPost
from pamas.state.store import Store, Transaction
from pamas.state.windows import DAY
from pamas.stream.outputs import Outputs
from pamas.stream.partition import KafkaPartition
from pamas.stream.topics import Internal


@pytest.mark.parametrize(("limit_gib", "kept"), [(1, ["old", "new"]), (1e-6, ["new"])])
def test_a_partition_over_its_limit_drops_its_oldest_entries_early(tmp_path, limit_gib, kept):
    with closing(Store.open(tmp_path)) as store:
        transaction = Transaction(store)
        for name, days_left in (("old", 1), ("new", 7)):
            POSTS.put(
                transaction, name, StoredPost(Random(name).randbytes(10_000)), days_left * DAY
            )
        store.write(transaction.changes)
    settings = Settings(retention={"partition_gib": limit_gib})
    with closing(Store.open(tmp_path)) as store:
        outputs, models = Outputs(settings.topics, {}, [], 0, "", ""), LatestOnly(settings.topology)
        shard = KafkaPartition(
            settings, Internal("pamas", 2), 1, store, models, outputs, Reader(settings)
        )
        for now in range(0, 600, 10):
            shard.finish(batch := shard.begin({}), now, maintenance=True)
            store.write(batch.transaction.changes)
        assert list(POSTS.load(Transaction(store), ["old", "new"])) == kept
