"""Reads the documents of the local index from ClaimReview feeds and JSON Lines."""

import json
import re
import unicodedata
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from pamas.errors import BadRecordError
from pamas.feeds.files import name_of, reading, records_in
from pamas.feeds.layouts import Block, LayoutError, documents
from pamas.feeds.parsing import MAX_RECORD_BYTES, Fields, load
from pamas.review.evidence import tidying
from pamas.review.evidence.records import Document
from pamas.review.evidence.tidying import digest, plain, site_of, stated_time, web_url
from pamas.spelling import identifier, quote

_LISTS = ("dataFeedElement", "@graph", "claims")
_LIST_START = re.compile(rf'"({"|".join(_LISTS)})"\s*:\s*(?=\[)'.encode())
_LONGEST_ID = 200


def read_documents(path: Path, on_bad: Callable[[str], None]) -> Iterator[Document]:
    """A document that cannot be read goes to `on_bad` as "file:line: cause". `-` is stdin.

    A fault of the whole file raises `PamasError`, after the documents before it.
    """
    with reading(path) as chunks:
        for line, record in chain.from_iterable(_records(chunks)):
            for found in _documents_in(record):
                if isinstance(found, Document):
                    yield found
                else:
                    on_bad(f"{name_of(path)}:{line}: {found}")


def _records(chunks: Iterator[bytes]) -> Iterator[Block]:
    start = bytearray()
    for chunk in chunks:
        start += chunk
        if len(start) > MAX_RECORD_BYTES:
            break
    head = bytes(start).removeprefix(BOM_UTF8)
    if head.lstrip()[:1] not in (b"{", b"[", b"") or b"\0" in head[:4]:
        raise LayoutError("expected ClaimReview JSON or JSON Lines documents, as UTF-8 text")
    if at := _long_list(head):
        above = b"\n" * head.count(b"\n", 0, at)
        return documents(chain([above + head[at:]], chunks), is_member=True)
    return records_in(chain([head], chunks), ())


def _long_list(head: bytes) -> int | None:
    """Where the list begins in an object that is too long for a record, as a daily feed is."""
    if len(head) + len(BOM_UTF8) <= MAX_RECORD_BYTES or not (key := _LIST_START.search(head)):
        return None
    with suppress(ValueError, RecursionError):
        text = head[:MAX_RECORD_BYTES].decode(errors="replace").lstrip()
        json.JSONDecoder().raw_decode(text)
        return None
    with suppress(BadRecordError):
        load(head[: key.end()] + b"[]}")
        return key.end()
    return None


def _documents_in(record: bytes | BadRecordError) -> Iterator[Document | BadRecordError]:
    if isinstance(record, BadRecordError):
        yield record
    elif record.strip() != b"null":
        try:
            yield from _walk(load(record))
        except BadRecordError as error:
            yield error


def _walk(node: Any) -> Iterator[Document | BadRecordError]:
    """A bad review leaves those beside it readable."""
    if isinstance(node, list):
        for each in node:
            yield from _walk(each)
    elif isinstance(node, dict) and node:
        try:
            yield from _read(node)
        except BadRecordError as error:
            yield error
    elif node:
        yield BadRecordError(f"expected a review, not {quote(node)}")


def _read(fields: Fields) -> Iterator[Document | BadRecordError]:
    kind = str(fields.get("@type", ""))
    inside = [fields[name] for name in (*_LISTS, "item") if name in fields]
    if "ClaimReview" in kind or ("claimReviewed" in fields and "MediaReview" not in kind):
        yield tidying.document_of(fields)
    elif "claimReview" in fields:
        yield from _checks(fields)
    elif not kind and ("text" in fields or "title" in fields):
        yield _document(fields)
    elif inside:
        yield from _walk(inside)
    # Feeds and graphs also hold media reviews, pages and organisations.
    elif not kind and "@id" not in fields:
        raise BadRecordError("expected a ClaimReview, or a document with a text or a title")


def _checks(fields: Fields) -> Iterator[Document]:
    try:
        claim = msgspec.convert(fields, tidying.Claim)
    except msgspec.ValidationError as error:
        raise BadRecordError(f"not a claim of Fact Check Tools: {error}") from None
    if not plain(claim.text):
        raise BadRecordError("the claim has no text")
    return claim.documents(source="index")


def _document(fields: Fields) -> Document:
    title, link = _text(fields, "title"), _text(fields, "url")
    if not (text := _text(fields, "text") or title):
        raise BadRecordError("the document has neither text nor title")
    if _text(fields, "rating") and not _text(fields, "text"):
        # A fact-check's title often denies the claim, and posts that agreed would be flagged.
        raise BadRecordError("a document with a rating needs the claim that was rated as its text")
    url = web_url(link)
    if link and not url:
        raise BadRecordError(f"url is {quote(link)}: expected http:// or https://, and no password")
    name = identifier(fields.get("id"), "id")
    if not (name is None or (isinstance(name, str) and len(name) <= _LONGEST_ID)):
        raise BadRecordError(f"id is {quote(name)}: expected at most {_LONGEST_ID} characters")
    return Document(
        id=name or f"document:{digest(url, title, text)}",
        text=text,
        title=title,
        url=url,
        publisher=plain(_text(fields, "publisher")) or site_of(url),
        published_at=stated_time(fields.get("published_at"), "published_at"),
        rating=plain(_text(fields, "rating")),
    )


def _text(fields: Fields, name: str) -> str | None:
    value = fields.get(name)
    if isinstance(value, list | dict):
        raise BadRecordError(f"{name} is {quote(value)}: expected text")
    # An export may have turned the rating "False" into a boolean.
    return None if value is None else unicodedata.normalize("NFC", str(value)).strip() or None
