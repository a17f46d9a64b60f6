"""What every client of an outside server needs: a capped body, and the wait that was asked for."""

import re
import zlib
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx

_GZIP = zlib.MAX_WBITS | 16


def new_client(trust_environment: bool, connect_seconds: float | None = None) -> httpx.AsyncClient:
    """It follows no redirect and keeps no cookie.

    The caller times the whole exchange, which a trickling server could otherwise prolong.
    """
    return httpx.AsyncClient(
        timeout=httpx.Timeout(None, connect=connect_seconds),
        headers={"Accept-Encoding": "gzip"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        follow_redirects=False,
        trust_env=trust_environment,
    )


async def capped_body(response: httpx.Response, most_bytes: int) -> bytes | None:
    """None if it is longer. httpx would inflate a whole piece before it could be measured."""
    is_gzip = response.headers.get("content-encoding", "").lower() == "gzip"
    inflater = zlib.decompressobj(_GZIP)
    body = bytearray()
    async for piece in response.aiter_raw():
        try:
            body += inflater.decompress(piece, most_bytes + 1 - len(body)) if is_gzip else piece
        except zlib.error as error:
            raise httpx.DecodingError(str(error)) from None
        if max(len(body), response.num_bytes_downloaded) > most_bytes:
            return None
    return bytes(body)


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """The seconds that the server asks for, if it does.

    >>> retry_after({"retry-after": "Thu, 01 Jan 1970 00:01:00 GMT"}, now=20)
    40
    """
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    date = parsedate_tz(headers.get("retry-after", ""))
    try:
        return max(0, mktime_tz(date) - now) if date else None
    except (ValueError, OverflowError):
        return None
