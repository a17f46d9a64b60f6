"""A worker's partitions over topics that are lists, so that it can stop after any round."""

from collections import defaultdict
from contextlib import ExitStack
from types import SimpleNamespace

import msgspec
import orjson
from aiokafka import TopicPartition

from pamas import Settings
from tests.formats import internals
from tests.formats.internals import Outbox

# Every topic's name begins with this.
NAME = "recorded"
PARTITIONS = 2
_PUBLIC = "posts", "labels", "flagged", "audit", "campaigns", "dead_letters", "verdicts"


class Cluster:
    """`topics` holds each one's partitions, which are lists of a key, a value and a time."""

    def __init__(self, folder, config, topics, now):
        public = {kind: f"{NAME}-{kind}" for kind in _PUBLIC}
        self.settings = Settings(name=NAME, topics=public, **msgspec.toml.decode(config))
        self.internal = internal = internals.Internal(NAME, PARTITIONS)
        self.now = now
        self.topics = defaultdict(lambda: [[] for _ in range(PARTITIONS)])
        self.topics |= {name: list(map(list, parts)) for name, parts in topics.items()}
        self._archive = internals.Archive(self.settings.topology)
        self._archive.absorb(self.compacted(internal.model, 0))
        requests = internal.review_requests, internal.image_requests
        sizes = dict.fromkeys([*public.values(), *requests], PARTITIONS)
        outputs = internals.Outputs(self.settings.topics, sizes, [], 1 << 20, *requests)
        self._closing, self._stores = ExitStack(), {}
        for number in range(PARTITIONS):
            store = self._stores[number] = internals.Store.open(folder / f"partition-{number}")
            self._closing.callback(store.close)
            store.write(self.compacted(internal.state, number))
        parts = self._stores, self._archive, outputs, internals.Reader(self.settings)
        self._partitions = internals.Partitions(self.settings, internal, *parts)
        self.checkpoints = list(self._partitions.checkpoints.values())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing.close()

    def compacted(self, topic, number):
        latest = {key: value for key, value, _ in self.topics[topic][number]}
        return {key: value for key, value in latest.items() if value is not None}

    def values(self, topic):
        return [value for records in self.topics[topic] for _, value, _ in records]

    def verdicts(self):
        return list(map(orjson.loads, self.values(self.settings.topics.verdicts)))

    def replies(self):
        records = self.topics[self.internal.replies][0]
        return {token.decode(): orjson.loads(reply) for token, reply, _ in records}

    def produce(self, kind, *records, partition=0):
        topic = self.topics[getattr(self.settings.topics, kind)]
        topic[partition] += [(None, orjson.dumps(each), self.now) for each in records]

    def send(self, *commands, hops=()):
        """`hops` are (stop, key, message)."""
        out = Outbox()
        for each in commands:
            out.send_command(each)
        for stage, key, message in hops:
            out.hops[stage].append((key, message))
        for number, envelope in internals.pack(out, PARTITIONS):
            self.topics[self.internal.hops][number].append((None, envelope, self.now))

    def ask(self, *commands):
        self.send(*commands)
        self.settle()
        replies = self.replies()
        return [replies[each.token] for each in commands]

    def explain(self, post_ids):
        commands = [internals.Explain(self.now, f"about {each}", each) for each in post_ids]
        return dict(zip(post_ids, self.ask(*commands), strict=True))

    def unread(self):
        names, found = self.settings.topics, {}
        for number, checkpoint in enumerate(self.checkpoints):
            for topic in (self.internal.hops, names.posts, names.labels):
                place = TopicPartition(topic, number)
                if records := self._records(place, checkpoint.positions().get(place, 0)):
                    found[place] = records
        return found

    def round(self, maintenance=False):
        """Every message moves on by one stage."""
        self.now += 1
        round_ = self._partitions.begin(self.unread())
        self._partitions.run(round_, self.now, in_memory=False, maintenance=maintenance)
        for number, transaction in round_.step.state.items():
            self._stores[number].write(transaction.changes)
        self._archive.absorb(round_.step.out.model_entries)
        for (topic, number), entries in round_.output.items():
            self.topics[topic][number] += [(key, value, self.now) for key, value, _ in entries]

    def settle(self):
        while self.unread():
            self.round(maintenance=True)

    def reviewer(self, number):
        """What a reviewer holds of one partition, once it has read the requests."""
        saved = self.compacted(self.internal.review_state, number)
        saved |= self.compacted(self.internal.review_experience, number)
        state = internals.ReviewState(self.settings.review, saved, number, PARTITIONS)
        log = internals.ReviewLog(self.internal, number, None, state, int(saved[b"#offset"]))
        log.take(self._records(TopicPartition(self.internal.review_requests, number), 0))
        return state

    def _records(self, place, start):
        records = list(enumerate(self.topics[place.topic][place.partition]))[start:]
        return [
            SimpleNamespace(**place._asdict(), offset=n, value=v, timestamp=at * 1000, headers=())
            for n, (_, v, at) in records
        ]
