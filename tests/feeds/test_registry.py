import asyncio
import threading
from base64 import b64encode
from contextlib import aclosing
from datetime import UTC, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from uuid import UUID

import fastavro
import orjson
import pytest

from pamas.errors import BadRecordError
from pamas.feeds.reader import OutageError, Reader
from pamas.records import Account, Post
from pamas.settings import Settings
from pamas.stream.admin.doctor import examine
from tests.feeds.support import NOON

GUID = UUID(int=5)
ACCOUNT = {"type": "record", "name": "Account", "fields": [{"name": "followers", "type": "long"}]}
TYPES = {
    "id": "long",
    "text": ["null", "string"],
    "created_at": {"type": "long", "logicalType": "timestamp-micros"},
    "rating": {"type": "bytes", "logicalType": "decimal", "precision": 3, "scale": 1},
    "author": "Account",
}
REVIEW = {
    "type": "record",
    "name": "R",
    "fields": [{"name": n, "type": t} for n, t in TYPES.items()],
}
AVRO = {
    "schema": orjson.dumps(REVIEW).decode(),
    "references": [{"name": "Account", "subject": "shop/account", "version": 2}],
}
PAGES = {
    "/schemas/ids/1": AVRO,
    f"/schemas/guids/{GUID}": AVRO,
    "/subjects/shop%2Faccount/versions/2": {"schema": orjson.dumps(ACCOUNT).decode()},
    "/schemas/ids/2": {"schemaType": "JSON", "schema": "{}"},
    "/schemas/ids/3": {"schemaType": "PROTOBUF", "schema": 'syntax = "proto3";'},
}
POST = Post("7", created_at=NOON, text="Hi", rating=4.5, author=Account(followers=3))


def avro():
    named, out = {}, BytesIO()
    fastavro.parse_schema(ACCOUNT, named)
    values = [7, "Hi", datetime.fromtimestamp(NOON, UTC), Decimal("4.5"), {"followers": 3}]
    review = dict(zip(TYPES, values, strict=True))
    fastavro.schemaless_writer(out, fastavro.parse_schema(REVIEW, named), review)
    return out.getvalue()


def framed(schema, body):
    return b"\0" + schema.to_bytes(4) + body


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, page = 200, PAGES.get(self.path.partition("?")[0])
        if self.server.failure:
            status, page = self.server.failure, {"error_code": self.server.failure}
        elif self.headers["Authorization"] != f"Basic {b64encode(b'reader:sesame').decode()}":
            status, page = 401, {"error_code": 401}
        elif page is None:
            status, page = 404, {"error_code": 40403, "message": "Schema not found"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(orjson.dumps(page))

    def log_message(self, *_):
        pass


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.failure = [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def reader_of(registry, password="sesame"):
    url = f"http://127.0.0.1:{registry.server_port}"
    return Reader(Settings(registry={"url": url, "username": "reader", "password": password}))


@pytest.mark.parametrize(
    ("record", "headers"),
    [
        (framed(1, avro()), []),
        (b"\1" + GUID.bytes + avro(), []),
        (avro(), [("trace", None), ("__value_schema_id", b"\1" + GUID.bytes)]),
    ],
    ids=["id", "GUID", "header"],
)
def test_avro_is_read_with_its_references_and_logical_types(registry, record, headers):
    reader = reader_of(registry)
    for _ in range(2):
        reader.prepare([(record, headers), (None, []), (b"\0", [])])
        assert reader.read(record, headers) == [POST]
    assert len(registry.asked) == 2


def test_json_is_read_with_or_without_a_frame(registry):
    reader = reader_of(registry)
    assert reader.read(framed(2, b'{"id": 1}')) == reader.read(b'{"id": 1}') == [Post("1")]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (framed(3, b"\0x"), "schema 3 is Protobuf, which is not read"),
        (framed(9, b"x"), "schema 9 is not in the registry"),
        (framed(1, avro()[:-3]), "not Avro of schema 1"),
        (framed(1, avro() + b"x"), "bytes are left over"),
        (b"\0\0", "cut short"),
    ],
)
def test_a_record_that_no_schema_fits_is_a_bad_record(registry, record, cause):
    reader = reader_of(registry)
    reader.prepare([(record, [])])
    with pytest.raises(BadRecordError, match=cause):
        reader.read(record)


@pytest.mark.parametrize("status", [500, 429, 404])
def test_a_failing_registry_is_an_outage_after_which_the_record_is_read(registry, status):
    reader, record = reader_of(registry), framed(1, avro())
    registry.failure = status
    with pytest.raises(OutageError, match=f"HTTP {status}"):
        reader.prepare([(record, [])])
    registry.failure = None
    reader.prepare([(record, [])])
    assert reader.read(record) == [POST]


def test_a_registry_that_is_down_is_an_outage(registry):
    registry.shutdown()
    registry.server_close()
    with pytest.raises(OutageError, match="cannot reach the schema registry"):
        reader_of(registry).prepare([(framed(1, b""), [])])


def test_refused_credentials_are_an_outage_that_does_not_show_them(registry):
    with pytest.raises(OutageError, match="refuses the credentials") as outage:
        reader_of(registry, password="barley").prepare([(framed(1, b""), [])])
    assert "barley" not in str(outage.value)


def test_a_framed_record_without_a_registry_names_the_setting():
    with pytest.raises(BadRecordError, match=r"set registry\.url"):
        Reader(Settings()).read(framed(1, avro()))


@pytest.mark.parametrize(("password", "level"), [("sesame", "ok"), ("wrong", "problem")])
def test_the_doctor_checks_the_registrys_login(registry, password, level):
    url = f"http://127.0.0.1:{registry.server_port}"
    settings = Settings(registry={"url": url, "username": "reader", "password": password})

    async def second_finding():
        async with aclosing(examine(settings)) as findings:
            await anext(findings)
            return await anext(findings)

    assert asyncio.run(second_finding())[:2] == (level, "schema registry")
