"""Jetstream's addresses and frames, as far as a bridge needs them."""

from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import orjson

from pamas.errors import PamasError

_POSTS = "app.bsky.feed.post"
_V2_PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"
# A cursor this large is a time in microseconds, and a smaller one is a sequence number.
_SMALLEST_TIME = 10**15
# Events are not quite in the order of their times. Workers drop the posts that come twice.
_OVERLAP_MICROSECONDS = 2_000_000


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
