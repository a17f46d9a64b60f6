"""Copies a Jetstream WebSocket into the posts topic, at least once."""

import asyncio
import logging
import random
import signal
import ssl
import time
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import orjson
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.typing import Subprotocol

from pamas.errors import PamasError
from pamas.feeds.parsing import MAX_RECORD_BYTES
from pamas.settings import Settings
from pamas.stream.admin.client import read_topic
from pamas.stream.clients import Publisher, publisher
from pamas.stream.topics import admin_client, create_cursor_topic, create_public_topics

_POSTS = "app.bsky.feed.post"
_V2_PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"
# A cursor this large is a time in microseconds, and a smaller one is a sequence number.
_SMALLEST_TIME = 10**15
# Events are not quite in the order of their times. Workers drop the posts that come twice.
_OVERLAP_MICROSECONDS = 2_000_000
_SAVE_SECONDS = 1.0
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 30.0
# Far above a record's limit: a frame that broke the connection would do so at every resumption.
_LARGEST_FRAME = 64 << 20
_WORTH_RETRYING = (408, 425, 429)

log = logging.getLogger(__name__)


class Frame(NamedTuple):
    did: str | None = None
    cursor: int | None = None
    # What the server says about the stream itself, in place of an event.
    notice: str | None = None


class Endpoint:
    """
    >>> Endpoint("wss://example.org/subscribe").url(cursor=7)
    'wss://example.org/subscribe?wantedCollections=app.bsky.feed.post&cursor=7'
    """

    def __init__(self, url: str) -> None:
        try:
            self._parts = urlsplit(url)
            is_valid = self._parts.scheme in ("ws", "wss") and self._parts.port != 0
        except ValueError:
            is_valid = False
        if not (is_valid and self._parts.hostname and self._parts.path.strip("/")):
            raise PamasError(
                f"give a whole address: wss://HOST/subscribe for v1, or wss://HOST{_V2_PATH} for v2"
            )
        self.is_v2 = self._parts.path.rstrip("/").endswith(_V2_PATH)
        # With no login or query, which may be secret. A sequence number holds on one host alone.
        self.name = self._parts.netloc.rpartition("@")[2] + self._parts.path
        self._query = parse_qsl(self._parts.query)
        if {"compress", "zstdDictionary"} & dict(self._query).keys():
            raise PamasError("the bridge reads plain JSON: take compression out of the address")
        self.has_cursor = "cursor" in dict(self._query)

    def url(self, cursor: int | None) -> str:
        """Asks for posts, unless the address names collections. Account events always come."""
        query = list(self._query)
        if (collections := "collections" if self.is_v2 else "wantedCollections") not in dict(query):
            query.append((collections, _POSTS))
        if cursor is not None:
            cursor -= _OVERLAP_MICROSECONDS if cursor >= _SMALLEST_TIME else 0
            query = [pair for pair in query if pair[0] != "cursor"] + [("cursor", str(cursor))]
        return self._parts._replace(query=urlencode(query), fragment="").geturl()


def read_frame(data: bytes) -> Frame:
    """One that makes no sense is still copied, so that it ends among the dead letters."""
    try:
        fields = orjson.loads(data)
    except orjson.JSONDecodeError:
        return Frame()
    match fields:
        case {"did": str(did), "time_us": int(cursor)}:
            return Frame(did, cursor)
        case {"payload": {"did": str(did), "seq": int(cursor)}}:
            return Frame(did, cursor)
        case {"$type": "error"}:
            return Frame(notice=f"{fields.get('error')}: {fields.get('message')}")
        case {"payload": {"$type": str(kind), **info}} if kind.endswith("#info"):
            return Frame(notice=f"{info.get('name')}: {info.get('message')}")
    return Frame()


async def run_bridge(settings: Settings, endpoint: Endpoint, resume: bool) -> None:
    """Work until SIGTERM or SIGINT."""
    async with admin_client(settings) as admin:
        await create_public_topics(admin, settings)
        cursors = await create_cursor_topic(admin, settings)
        saved = {record.key: record.value async for record in read_topic(settings, cursors)}
        cursor = saved.get(endpoint.name.encode()) if resume else None
        async with publisher(settings) as out:
            bridge = _Bridge(endpoint, out, settings.topics.posts, cursors)
            for signal_number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(signal_number, bridge.stopping.set)
            await bridge.run(int(cursor) if cursor else None)
            log.info("stopped, having copied %d events", bridge.copied)


class _Bridge:
    def __init__(self, endpoint: Endpoint, out: Publisher, posts: str, cursors: str) -> None:
        self.copied = 0
        self._endpoint = endpoint
        self._out = out
        self._posts = posts
        self._cursors = cursors
        self._cursor: int | None = None
        self._saved: int | None = None
        self.stopping = asyncio.Event()

    async def run(self, cursor: int | None) -> None:
        self._cursor = self._saved = cursor
        url = self._endpoint.url(cursor)
        if cursor is None and not self._endpoint.has_cursor:
            # A crash before the first event is saved must also have a place to resume from.
            self._cursor = time.time_ns() // 1000
            await self._save()
        wait = _FIRST_WAIT_SECONDS
        while not self.stopping.is_set():
            before = self._cursor
            cause = await self._follow(url)
            await self._save()
            if self.stopping.is_set():
                return
            wait = _FIRST_WAIT_SECONDS if self._cursor != before else wait
            log.warning("connecting again within %g seconds, after this: %s", wait, cause)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), random.uniform(wait / 2, wait))
            wait = min(2 * wait, _LONGEST_WAIT_SECONDS)
            url = self._endpoint.url(self._cursor)

    async def _follow(self, url: str) -> str | None:
        """Copy from one connection, and say why it ended."""
        name = self._endpoint.name
        protocols = [Subprotocol("xrpc.v1.json")] if self._endpoint.is_v2 else None
        try:
            socket = await connect(
                url, subprotocols=protocols, max_size=_LARGEST_FRAME, close_timeout=1
            )
        except InvalidStatus as error:
            status, body = error.response.status_code, bytes(error.response.body or b"")
            if status >= 500 or status in _WORTH_RETRYING:
                return f"HTTP {status}"
            hint = "--from-now skips the gap" if b"cursor" in body.lower() else "check the address"
            reason = body[:200].decode(errors="replace").strip()
            raise PamasError(f"{name} refused with HTTP {status} {reason!r}: {hint}") from None
        except ssl.SSLCertVerificationError as error:
            raise PamasError(f"{name} is not trusted: {error.verify_message}") from None
        except (OSError, EOFError, WebSocketException) as error:
            return type(error).__name__
        log.info("copying %s into %s", name, self._posts)
        try:
            while not self.stopping.is_set():
                await self._copy_for_a_while(socket)
                await self._save()
        except ConnectionClosed as error:
            return repr(str(error))
        finally:
            await socket.close()
        return None

    async def _copy_for_a_while(self, socket: ClientConnection) -> None:
        deadline = time.monotonic() + _SAVE_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            try:
                async with asyncio.timeout(left):
                    data = await socket.recv(decode=False)
            except TimeoutError:
                return
            frame = read_frame(data)
            if frame.notice:
                log.warning("Jetstream says: %.300r", frame.notice)
            elif len(data) > MAX_RECORD_BYTES:
                log.warning("skipped an event of %d bytes, too long to be scored", len(data))
            else:
                await self._out.send(self._posts, frame.did, data)
                self.copied += 1
            self._cursor = self._cursor if frame.cursor is None else frame.cursor

    async def _save(self) -> None:
        """Records first: a crash before the cursor is written repeats them, and loses none."""
        await self._out.flush()
        if self._cursor is not None and self._cursor != self._saved:
            await self._out.send(self._cursors, self._endpoint.name, b"%d" % self._cursor)
            await self._out.flush()
            self._saved = self._cursor
