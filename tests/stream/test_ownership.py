"""Whoever claims a partition shuts out its last owner, whether or not that one owned them all."""

import asyncio

import pytest
from aiokafka.errors import KafkaError

from pamas.stream import topics
from pamas.stream.commit import OutputRecords
from pamas.stream.ownership import Ownership

pytestmark = pytest.mark.kafka


@pytest.mark.parametrize(("before", "after"), [([0, 1], [1]), ([1], [0, 1]), ([0, 1], [0, 1])])
def test_an_earlier_owner_can_write_nothing(deployment, before, after):
    settings, internal = deployment.settings, deployment.internal

    def parcels(value):
        output = OutputRecords()
        output[internal.state, 1].append((b"key", value, []))
        return {1: output}

    async def run():
        async with topics.admin_client(settings) as admin:
            await topics.create_layout(admin, settings, internal)
        earlier, later = Ownership(settings, internal), Ownership(settings, internal)
        await earlier.claim(before)
        await earlier.commit(parcels(b"in time"))
        await later.claim(after)
        assert later.is_sole == (after == [0, 1])
        with pytest.raises(KafkaError):
            await earlier.commit(parcels(b"too late"))
        await later.commit(parcels(b"new"))
        await asyncio.gather(earlier.release(), later.release())

    def written():
        values = [each.value for each in deployment.records(internal.state) if each.key == b"key"]
        return b"new" in values and values

    asyncio.run(run())
    assert deployment.wait_until(written, "the commit") == [b"in time", b"new"]
