"""Whoever claims a partition shuts out its earlier owners, however their claims interleave."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from aiokafka.errors import KafkaError

from pamas.stream import topics
from pamas.stream.commit import OutputRecords, Writer
from pamas.stream.ownership import Ownership

pytestmark = pytest.mark.kafka


class Owners:
    """Makes owners of a deployment's two partitions, and lets them go at the end of a test."""

    def __init__(self, deployment):
        self._deployment = deployment
        self._stack = AsyncExitStack()
        self.settings, self.internal = deployment.settings, deployment.internal

    def run(self, story):
        async def whole():
            async with topics.admin_client(self.settings) as admin, self._stack:
                await topics.create_layout(admin, self.settings, self.internal)
                await story()

        asyncio.run(whole())

    def new(self):
        owner = Ownership(self.settings, self.internal)
        self._stack.push_async_callback(owner.release)
        return owner

    async def of(self, *partitions):
        owner = self.new()
        await owner.claim(partitions)
        return owner

    async def held_up(self, partitions, step):
        """An owner whose claim waits before that step, and what lets the claim finish."""
        owner, reached, free = self.new(), asyncio.Event(), asyncio.Event()
        original = getattr(owner, step)

        async def wait(*arguments):
            reached.set()
            await free.wait()
            return await original(*arguments)

        async def finish():
            free.set()
            await claim

        setattr(owner, step, wait)
        claim = asyncio.create_task(owner.claim(partitions))
        self._stack.callback(claim.cancel)
        await reached.wait()
        return owner, finish

    def output(self, value, partitions=(1,)):
        output = OutputRecords()
        for partition in partitions:
            output[self.internal.state, partition].append((b"key", value, []))
        return output

    async def write(self, owner, value, partitions=(1,)):
        await owner.commit(self.output(value, partitions))

    async def is_refused(self, owner, partitions=(1,)):
        with pytest.raises(KafkaError):
            await self.write(owner, b"too late", partitions)

    def written(self):
        """The values in the changelog, once the one that a test writes last is there."""

        def values():
            records = self._deployment.records(self.internal.state)
            found = [each.value for each in records if each.key == b"key"]
            return b"new" in found and found

        return self._deployment.wait_until(values, "the commit")


@pytest.fixture
def owners(deployment):
    return Owners(deployment)


@pytest.mark.parametrize(
    ("before", "after"), [([0, 1], [1]), ([1], [0, 1]), ([0, 1], [0, 1]), ([1], [1])]
)
def test_an_earlier_owner_can_write_nothing(owners, before, after):
    async def story():
        earlier = await owners.of(*before)
        await owners.write(earlier, b"in time")
        later = await owners.of(*after)
        await owners.is_refused(earlier, before)
        await owners.write(later, b"new")

    owners.run(story)
    assert owners.written() == [b"in time", b"new"]


def test_owners_of_different_partitions_leave_each_other_alone(owners):
    async def story():
        await owners.of(0, 1)
        first, second = await asyncio.gather(owners.of(0), owners.of(1))
        await second.claim([1])
        await owners.of()
        await asyncio.gather(owners.write(first, b"new", [0]), owners.write(second, b"new"))

    owners.run(story)
    assert owners.written() == [b"new", b"new"]


def test_one_claim_shuts_out_the_owner_of_each_partition(owners):
    async def story():
        first, second = await owners.of(0), await owners.of(1)
        later = await owners.of(0, 1)
        await owners.is_refused(first, [0])
        await owners.is_refused(second)
        await owners.write(later, b"new", [0, 1])

    owners.run(story)
    assert owners.written() == [b"new", b"new"]


@pytest.mark.parametrize("step", ["_listed_before", "_fence"])
def test_a_claim_that_is_overtaken_fails_and_harms_nobody(owners, step):
    async def story():
        earliest = await owners.of(1)
        _, finish = await owners.held_up([0, 1], step)
        latest = await owners.of(1)
        # The claim between them has fenced nobody, and may never go on.
        await owners.is_refused(earliest)
        with pytest.raises(KafkaError):
            await finish()
        await owners.write(latest, b"new")

    owners.run(story)
    assert owners.written() == [b"new"]


def test_of_claims_made_at_once_exactly_one_can_write(owners):
    async def attempt(owner, all_claimed):
        try:
            await owner.claim([1])
        finally:
            await all_claimed.wait()
        await owners.write(owner, b"new")

    async def story():
        all_claimed = asyncio.Barrier(4)
        attempts = [attempt(owners.new(), all_claimed) for _ in range(4)]
        outcomes = await asyncio.gather(*attempts, return_exceptions=True)
        assert sum(isinstance(each, KafkaError) for each in outcomes) == 3

    owners.run(story)
    assert owners.written() == [b"new"]


def test_transactions_that_dead_owners_left_open_hold_up_nothing(owners):
    async def leave_open(owner, topic, partition):
        producer = owner._writer._producer
        await producer.begin_transaction()
        await producer.send_and_wait(topic, b"[]", b"key", partition)

    async def story():
        await leave_open(await owners.of(0), owners.internal.writers, 0)
        await leave_open(await owners.of(1), owners.internal.state, 1)
        await owners.write(await owners.of(1), b"new")

    owners.run(story)
    assert owners.written() == [b"new"]


@pytest.mark.parametrize("name", [1, "all"])
def test_a_writer_of_the_first_release_is_shut_out(owners, name):
    async def story():
        old = Writer(owners.settings, owners.internal.state, name)
        await old.start()
        later = await owners.of(1)
        with pytest.raises(KafkaError):
            await old.commit(owners.output(b"too late"))
        await asyncio.gather(old.stop(), return_exceptions=True)
        await owners.write(later, b"new")

    owners.run(story)
    assert owners.written() == [b"new"]


def test_the_list_keeps_only_writers_that_were_not_fenced(owners, deployment):
    async def story():
        owner = await owners.of(0, 1)
        await owner.claim([0, 1])
        await owner.claim([1])
        await owners.write(owner, b"new")

    owners.run(story)
    owners.written()
    listed = {each.key: each.value for each in deployment.records(owners.internal.writers)}
    assert list(listed.values()) == [None, None, b"[1]"]
