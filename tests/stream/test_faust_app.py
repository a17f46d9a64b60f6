"""What stream/faust_app.py needs of Faust's and aiokafka's private parts. No broker is involved."""

import asyncio
import inspect
from types import SimpleNamespace

import pytest
from aiokafka import AIOKafkaConsumer
from faust.tables.recovery import Recovery
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from pamas.settings import Settings
from pamas.stream.faust_app import StateTable
from pamas.stream.topics import Internal

CLAIM = 10
PLACE = TP("pamas-state-1", 0)


class Owner:
    def __init__(self):
        self.released = False

    async def claim(self, partitions):
        return dict.fromkeys(partitions, CLAIM)

    async def release_all(self):
        self.released = True


@pytest.fixture
def with_table(tmp_path):
    """Faust's objects are made inside an event loop."""

    def run(scenario, owner=None):
        async def main():
            table = StateTable(
                Settings(), Internal("pamas", 1), tmp_path, owner or Owner(), lambda: None
            )
            return await scenario(table)

        return asyncio.run(main())

    return run


@pytest.mark.parametrize(
    ("base", "method", "parameters", "caller"),
    [
        (driver.Consumer, "_getmany", ["active_partitions", "timeout"], None),
        (driver.Consumer, "_new_consumer_thread", [], None),
        (driver.Consumer, "verify_event_path", ["now", "tp"], None),
        (driver.Consumer, "highwaters", ["partitions"], Recovery),
        (driver.AIOKafkaConsumerThread, "_create_worker_consumer", ["transport"], None),
    ],
)
def test_faust_still_has_and_calls_each_overridden_method(base, method, parameters, caller):
    assert list(inspect.signature(getattr(base, method)).parameters) == ["self", *parameters]
    callers = [caller] if caller else [c for c in base.__mro__ if c.__module__.startswith("faust")]
    assert any(f".{method}(" in inspect.getsource(each) for each in callers)


def test_recovery_reads_committed_records_only(with_table):
    async def isolation_level(table):
        consumer = table.app.consumer._thread._create_worker_consumer(table.app.transport)
        await consumer.stop()
        return consumer._isolation_level

    assert with_table(isolation_level) == "read_committed"
    assert "isolation_level=self._isolation_level" in inspect.getsource(AIOKafkaConsumer.start)


def test_faust_resumes_recovery_from_the_offset_saved_with_the_changes(with_table):
    async def save(table):
        table.save(0, {b"key": b"value"}, 41)
        return table.app.tables["state"].persisted_offset(PLACE), table.store(0).read([b"key"])

    assert with_table(save) == (41, [b"value"])


def test_recovery_applies_only_what_is_missing_and_ends_at_the_claim(with_table, monkeypatch):
    changelog = [(3, b"a", b"stale"), (6, b"b", b"new"), (7, b"c", None), (CLAIM, b"#claim", b"")]
    records = [SimpleNamespace(offset=o, key=k, value=v) for o, k, v in changelog]

    async def fetch(*_):
        return {PLACE: records}

    monkeypatch.setattr(driver.Consumer, "_getmany", fetch)

    async def recover(table):
        table.save(0, {b"a": b"kept", b"c": b"deleted later"}, 5)
        end = await table.app.consumer.highwaters(PLACE)
        left_to_faust = await table.app.consumer._getmany({PLACE}, 0)
        return end, left_to_faust, table.store(0).read([b"a", b"b", b"c"])

    end, left_to_faust, values = with_table(recover)
    assert end == {PLACE: CLAIM + 1}
    assert left_to_faust == {PLACE: records[-1:]}
    assert values == [b"kept", b"new", None]


def test_faust_logs_no_offset_that_could_outlive_the_changes_before_it(with_table, tmp_path):
    claim = SimpleNamespace(tp=PLACE, partition=0, offset=CLAIM, key=b"#claim", value=b"")

    async def logged_bytes(table):
        await table.app.consumer.highwaters(PLACE)
        store = table.app.tables["state"].data
        store.apply_changelog_batch([SimpleNamespace(message=claim)], bytes, bytes)
        assert store.persisted_offset(PLACE) == CLAIM
        return {log.stat().st_size for log in tmp_path.rglob("*.log")}

    assert with_table(logged_bytes) == {0}


def test_the_owner_lets_go_when_faust_revokes_partitions(with_table):
    owner = Owner()
    with_table(lambda table: table.app.on_partitions_revoked.send({PLACE}), owner)
    assert owner.released
