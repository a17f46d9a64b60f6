"""Bytes written to topics, as the brokers store them. aiokafka lacks this request."""

from collections import Counter

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Array, Boolean, Int16, Int32, Int64, Schema, String

_TEXT = String("utf-8")


class _Answer(Response):
    API_KEY, API_VERSION = 35, 1
    _PARTITIONS = Array(("number", Int32), ("size", Int64), ("lag", Int64), ("future", Boolean))
    _TOPICS = Array(("name", _TEXT), ("partitions", _PARTITIONS))
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("folders", Array(("error_code", Int16), ("path", _TEXT), ("topics", _TOPICS))),
    )


class _Question(RequestStruct):
    API_KEY, API_VERSION, RESPONSE_TYPE = 35, 1, _Answer
    SCHEMA = Schema(("topics", Array(("name", _TEXT), ("partitions", Array(Int32)))))


class _DescribeLogDirs(Request[_Question]):
    API_KEY = 35

    def __init__(self, topics: list[tuple[str, list[int]]]) -> None:
        self._topics = topics

    def build(self, request_struct_class: type[_Question]) -> _Question:
        return request_struct_class(self._topics)


class Growth:
    """Adds up only growth from one look to the next, as deletion and compaction shrink logs."""

    def __init__(self, admin: AIOKafkaAdminClient, partitions: dict[str, int]) -> None:
        self.written: Counter[str] = Counter()
        self._admin = admin
        self._request = _DescribeLogDirs([(t, list(range(n))) for t, n in partitions.items()])
        self._sizes: dict[tuple[str, int], int] = {}

    async def look(self) -> None:
        sizes = {}
        for broker in (await self._admin.describe_cluster())["brokers"]:
            answer = await self._admin._send_request(self._request, broker["node_id"])
            for *_, topics in answer.folders:
                sizes |= {(t, n): size for t, partitions in topics for n, size, *_ in partitions}
        for place, size in sizes.items():
            self.written[place[0]] += max(0, size - self._sizes.get(place, size))
        self._sizes = sizes
