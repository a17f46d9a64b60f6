"""Copies a Jetstream WebSocket into the posts topic, at least once."""

import asyncio
import logging
import random
import signal
import ssl
import time
from contextlib import suppress

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.typing import Subprotocol

from pamas.errors import PamasError
from pamas.feeds.parsing import MAX_RECORD_BYTES
from pamas.settings import Settings
from pamas.stream.admin.client import read_topic
from pamas.stream.clients import Publisher, publisher
from pamas.stream.services.jetstream import Endpoint, read_frame
from pamas.stream.topics import admin_client, create_cursor_topic, create_public_topics

_SAVE_SECONDS = 1.0
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 30.0
# Far above a record's limit: a frame that broke the connection would do so at every resumption.
_LARGEST_FRAME = 64 << 20
_WORTH_RETRYING = (408, 425, 429)

log = logging.getLogger(__name__)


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
                asyncio.get_running_loop().add_signal_handler(signal_number, bridge.stop)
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
        self._stopping = asyncio.Event()

    def stop(self) -> None:
        self._stopping.set()

    async def run(self, cursor: int | None) -> None:
        self._cursor = self._saved = cursor
        url = self._endpoint.url(cursor)
        if cursor is None and not self._endpoint.has_cursor:
            # A crash before the first event is saved must also have a place to resume from.
            self._cursor = time.time_ns() // 1000
            await self._save()
        wait = _FIRST_WAIT_SECONDS
        while not self._stopping.is_set():
            before = self._cursor
            cause = await self._follow(url)
            await self._save()
            if self._stopping.is_set():
                return
            wait = _FIRST_WAIT_SECONDS if self._cursor != before else wait
            log.warning("connecting again within %g seconds, after this: %s", wait, cause)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), random.uniform(wait / 2, wait))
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
            while not self._stopping.is_set():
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
