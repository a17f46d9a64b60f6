"""A feed many times the size limit, through a worker's rounds and real RocksDB."""

import asyncio
from collections import defaultdict
from contextlib import ExitStack, closing
from random import Random
from types import SimpleNamespace

import orjson
import pytest
from aiokafka import TopicPartition

from pamas import Settings
from pamas.agents.versions.archive import LatestOnly
from pamas.engine.messages import Outbox
from pamas.engine.retention import Sweeper
from pamas.feeds.reader import Reader
from pamas.records import DAY
from pamas.state.blocks import BLOCKS, POSTS
from pamas.state.posts import ALIASES, WRITTEN_BY, pair_key
from pamas.state.profiles import AUTHORS
from pamas.state.store import Store, Transaction, partition_of
from pamas.stream.admin.repartition import _moved
from pamas.stream.checkpoint import Checkpoint
from pamas.stream.outputs import Outputs
from pamas.stream.round import Partitions
from pamas.stream.topics import Internal
from tests.support.stored import holding

LIMIT, A_ROUND = 2_000_000, 200
WORDS = [Random(n).randbytes(4).hex() for n in range(5000)]


class Feed:
    """One partition. The trainer and the campaign stage are on it too."""

    def __init__(self, folder, limit=LIMIT):
        retention = {"partition_gib": limit / 2**30}
        settings = Settings(retention=retention, learning={"frozen": True}, audit_rate=0)
        self.topics, self.internal = settings.topics, Internal("pamas", 1)
        self.store, self._folder = Store.open(folder), folder
        sizes = dict.fromkeys([self.topics.flagged, self.topics.audit, self.topics.campaigns], 1)
        outputs, models = Outputs(self.topics, sizes, [], 0, "", ""), LatestOnly(settings.topology)
        parts = {0: self.store}, models, outputs, Reader(settings)
        self.partitions = Partitions(settings, self.internal, *parts)
        self.now, self.posts, self.sizes, self.flagged, self._hops = 1e9, 0, [], set(), []

    def close(self):
        self.store.close()

    def new_posts(self, author=lambda n: f"a{n % 300}"):
        numbers, self.posts = range(self.posts, self.posts + A_ROUND), self.posts + A_ROUND
        texts = (" ".join(Random(n).choices(WORDS, k=25)) for n in numbers)
        return [
            {"id": f"p{n}", "author_id": author(n), "text": text}
            for n, text in zip(numbers, texts, strict=True)
        ]

    async def take(self, records):
        self.now += 1
        values = {
            self.topics.posts: list(map(orjson.dumps, records)),
            self.internal.hops: self._hops,
        }
        fetched = {
            TopicPartition(topic, 0): [self._record(topic, each) for each in some]
            for topic, some in values.items()
            if some
        }
        round_ = self.partitions.begin(fetched)
        self.partitions.run(round_, self.now, in_memory=True, maintenance=True)
        self.store.write(round_.step.state[0].changes, logged_elsewhere=True)
        self._hops = [value for _, value, _ in round_.output[self.internal.hops, 0]]
        self.flagged |= {key.decode() for key, _, _ in round_.output[self.topics.flagged, 0]}
        await self.partitions.upkeep.compact()
        # However long that takes on a busy machine.
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        self.sizes.append(sum(each.stat().st_size for each in self._folder.glob("*.sst")))

    def kept(self, ids):
        return POSTS.load(Transaction(self.store), ids)

    def _record(self, topic, value):
        about = {"partition": 0, "offset": 0, "timestamp": self.now * 1000, "headers": ()}
        return SimpleNamespace(topic=topic, value=value, **about)


@pytest.fixture
def feed(tmp_path):
    with closing(Feed(tmp_path)) as feed:
        yield feed


def run(feed, rounds, records):
    async def all_rounds():
        for _ in range(rounds):
            await feed.take(records())

    asyncio.run(all_rounds())


def labelled(posts, every, label="deceptive"):
    return posts + [{"post_id": each["id"], "label": label} for each in posts[::every]]


def test_the_oldest_passes_go_first_and_flags_labels_and_profiles_stay(feed):
    run(feed, 100, lambda: labelled(feed.new_posts(), every=100))
    run(feed, 1, list)
    assert 0.7 * LIMIT < min(feed.sizes[50:]) <= max(feed.sizes) < 1.2 * LIMIT
    everything = [f"p{n}" for n in range(feed.posts)]
    kept = feed.kept(everything)
    assert kept.keys() >= feed.flagged >= set(everything[::100])
    passes = [each for each in everything if each not in feed.flagged]
    count = len(kept.keys() - feed.flagged)
    assert 5 * A_ROUND < count < feed.posts / 3
    assert kept.keys() - feed.flagged == set(passes[-count:])
    assert all(AUTHORS.read(Transaction(feed.store), [f"a{n}" for n in range(300)]))
    [reach] = feed.partitions.upkeep.reaches(feed.now).values()
    assert reach == pytest.approx(count / A_ROUND, abs=1.5)
    assert feed.partitions.checkpoints[0].totals["state/over_limit"] > 0


def test_cold_profiles_go_next_and_the_newest_passes_stay(feed):
    def author(number):
        return Random(number).randbytes(100).hex()

    run(feed, 80, lambda: labelled(feed.new_posts(author), every=200))
    assert max(feed.sizes) < 1.2 * LIMIT
    first, last = AUTHORS.read(Transaction(feed.store), [author(1), author(feed.posts - 1)])
    assert (bool(first), bool(last)) == (False, True)
    assert feed.kept(feed.flagged).keys() == feed.flagged >= {"p0"}
    assert feed.kept([f"p{feed.posts - 2 * A_ROUND}", f"p{feed.posts - 1}"])


def test_flags_and_labels_go_last_and_oldest_first(feed):
    def records():
        posts = feed.new_posts()
        return posts + [
            {"post_id": f"late-{x['id']}", "label": "truthful", "source": x["text"]} for x in posts
        ]

    run(feed, 50, records)
    assert max(feed.sizes) < 1.2 * LIMIT
    latest = f"late-p{feed.posts - 1}"
    assert list(feed.kept(["late-p0", latest])) == [latest]


def test_a_post_can_be_found_for_as_long_as_its_block_is_there(feed):
    run(feed, 1, feed.new_posts)
    sweeper, transaction = Sweeper(Settings().retention), Transaction(feed.store)
    before_posts = sum(key < POSTS.prefix for key, _ in feed.store.scan(b"A"))
    assert not sweeper.sweep(transaction, feed.now, before_posts, Outbox())
    assert sweeper.sweep(transaction, feed.now + 8 * DAY, 10_000, Outbox())
    assert POSTS.load(transaction, ["p177"])
    assert WRITTEN_BY.get(transaction, pair_key("a177", "p177"))
    assert sweeper.sweep(transaction, feed.now + 8 * DAY, 10_000, Outbox())
    feed.store.write(transaction.changes)
    assert holding(b"p177", feed.store.scan(b"J")) == []


def test_whatever_is_shed_an_erasure_finds_all_that_is_left(feed):
    run(
        feed, 60, lambda: labelled(feed.new_posts(lambda n: ["secret", "b"][n % 2]), 50, "truthful")
    )
    indexed = set(WRITTEN_BY.ids_under(Transaction(feed.store), pair_key("secret"), "", None))
    blocks = [block for _, block, _ in BLOCKS.entries(feed.store)]
    assert indexed >= {x for each in blocks for x in each.ids if int(x[1:]) % 2 == 0} != set()
    others = feed.kept([f"p{n}" for n in range(feed.posts - 999, feed.posts, 2)])
    run(feed, 1, lambda: [{"erase": "secret"}])
    run(feed, 12, list)
    assert holding(b"secret", feed.store.scan(b"A")) == []
    assert [(x.post, x.case) for x in feed.kept(others).values()] == [
        (x.post, x.case) for x in others.values()
    ]
    assert others


def test_the_blocks_of_a_light_feed_are_merged_and_their_posts_stay_as_they_were(tmp_path):
    with closing(Feed(tmp_path, limit=2**30)) as feed:
        posts = feed.new_posts(lambda n: f"a{n}")
        ids, waiting = [each["id"] for each in posts], iter(posts)
        run(feed, 20, lambda: [next(waiting)])
        run(feed, 1, lambda: [{"post_id": "p3", "label": "truthful"}])
        before = feed.kept(ids)
        run(feed, 180, lambda: [next(waiting)])
        after = feed.kept(ids)
        assert len(after) == 200
        assert [(x.post, x.case) for x in before.values()] == [
            (after[x].post, after[x].case) for x in before
        ]
        assert after["p7"].block == after["p30"].block != before["p7"].block
        assert sum(len(each) for _, each, _ in BLOCKS.entries(feed.store)) == 199
        run(feed, 1, lambda: [{"erase": "a7"}, {"erase": "a3"}])
        left = {x for _, each, _ in BLOCKS.entries(feed.store) for x in each.ids}
        assert left == set(ids) - {"p3", "p7"}


def test_long_posts_make_no_block_too_large_for_the_changelog(tmp_path):
    texts = [" ".join(Random(n).choices(WORDS, k=9000)) for n in range(40)]
    with closing(Feed(tmp_path, limit=2**30)) as feed:
        run(feed, 1, lambda: [{"id": f"p{n}", "text": text} for n, text in enumerate(texts)])
        assert [len(each) for _, each, _ in BLOCKS.entries(feed.store)] == [1] * 40


def test_a_labelled_post_keeps_its_alias_while_those_of_passes_are_shed(feed):
    def records():
        statuses = [
            {"id": f"at-{x['id']}", "uri": x["id"], "content": x["text"], "account": {"uri": "a"}}
            for x in feed.new_posts()
        ]
        return [*statuses, {"post_id": statuses[0]["uri"], "label": "truthful"}]

    run(feed, 50, records)
    assert list(ALIASES.load(Transaction(feed.store), ["at-p0", "at-p1"])) == ["at-p0"]


def test_blocks_survive_two_moves_to_more_partitions(feed, tmp_path):
    run(feed, 1, feed.new_posts)
    stores, ids = {0: feed.store}, [f"p{n}" for n in range(A_ROUND)]
    before = feed.kept(ids)
    with ExitStack() as stack:
        for count in (2, 3):
            owned = SimpleNamespace(
                engine=SimpleNamespace(stores=stores), checkpoints=defaultdict(Checkpoint)
            )
            entries = list(_moved(owned, Internal("pamas", len(stores)), Internal("pamas", count)))
            stores = {n: Store.open(tmp_path / f"{n}-of-{count}") for n in range(count)}
            for number, store in stores.items():
                stack.callback(store.close)
                store.write({key: value for n, key, value in entries if n == number})
        assert {x: POSTS.get(Transaction(stores[partition_of(x, 3)]), x) for x in ids} == before


def test_a_verdict_is_published_only_in_the_round_after_it_was_committed(feed):
    run(feed, 1, lambda: labelled([{"id": "p", "text": "Some words"}], every=1))
    assert feed.kept(["p"])["p"].case.stands_flagged
    assert feed.flagged == set()
    run(feed, 1, list)
    assert feed.flagged == {"p"}


def test_under_the_limit_nothing_is_shed(tmp_path):
    with closing(Feed(tmp_path, limit=2**30)) as feed:
        run(feed, 30, feed.new_posts)
        assert len(feed.kept([f"p{n}" for n in range(feed.posts)])) == feed.posts
