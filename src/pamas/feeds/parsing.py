"""Turns a record in the native format into an event, or says why it cannot."""

from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import orjson
from msgspec.structs import astuple

from pamas.errors import BadRecordError
from pamas.records import (
    MOST_LINKS,
    Account,
    CampaignLabel,
    Delete,
    Edit,
    Engagement,
    Erase,
    Event,
    Id,
    Label,
    Lang,
    Links,
    Post,
    Quantity,
    Text,
)
from pamas.spelling import Spelling, composed, handles, identifier, links, pdq_hashes, prose, quote

MAX_RECORD_BYTES = 1_000_000
_DEEPEST = 100

# The fields that are ignored in any other shape, and that never decide what kind a record is.
LENIENT: dict[str, Callable[[Any], Any]] = {
    "mentions": handles,
    "attached_text": prose,
    "quoted_text": prose,
    "author.name": prose,
    "author.bio": prose,
}
_LENIENT_NAMES = frozenset(name for name in LENIENT if "." not in name)
# Only a preset or the settings fill these.
DERIVED = frozenset({"alias", "fields", "texts", "link_card"})
_CONTENT = frozenset(Post.__struct_fields__) - {"id", "created_at"} - DERIVED - _LENIENT_NAMES
# A feed's own fields of these names are not ours; msgspec would take `type` for its tag.
_RESERVED = DERIVED | {"type"}
_YES_OR_NO = {"true": True, "yes": True, "false": False, "no": False}
_PLAIN = Spelling()

Fields = dict[str, Any]
Time = str | int | float | None
E = TypeVar("E", Post, Label, CampaignLabel, Delete, Erase)


class _TidyAccount(Account, frozen=True, forbid_unknown_fields=True):
    created_at: Time = None  # type: ignore[assignment]


class _TidyEngagement(Engagement, frozen=True, forbid_unknown_fields=True):
    pass


class _TidyPost(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """A record with only the usual fields of a post, each of its proper type."""

    id: Id
    author_id: Id | None = None
    item_id: Id | None = None
    created_at: Time = None
    title: Text | None = None
    text: Text | None = None
    lang: Lang | None = None
    rating: Quantity | None = None
    urls: Links | None = None
    images: Links | None = None
    author: _TidyAccount | None = None
    engagement: _TidyEngagement | None = None
    label: str | None = None


_decode_tidy = msgspec.json.Decoder(_TidyPost).decode


def tidy_post(record: bytes, spelling: Spelling) -> Post | None:
    """The same as `post_from` gives, in a third of the time. None if the record is not tidy."""
    try:
        post = _decode_tidy(record)
        if len(record) > MAX_RECORD_BYTES or not (post_id := identifier(post.id, "id")):
            return None
        return Post(
            post_id,
            identifier(post.author_id, "author_id"),
            identifier(post.item_id, "item_id"),
            spelling.time(post.created_at, "created_at"),
            post.title and _text(post.title, "title"),
            post.text and _text(post.text, "text"),
            post.lang,
            post.rating,
            post.urls,
            post.images,
            post.author and _account(post.author, spelling),
            post.engagement and Engagement(*astuple(post.engagement)),
        )
    except (BadRecordError, ValueError):  # `post_from` says what is wrong, if anything is
        return None


def _account(given: _TidyAccount, spelling: Spelling) -> Account:
    time, followers, following, posts, verified, name, bio = astuple(given)
    time = spelling.time(time, "author.created_at")
    name, bio = name and prose(name), bio and prose(bio)
    return Account(time, followers, following, posts, verified, name or None, bio or None)


def parse_event(record: bytes) -> Event:
    """Read a post, label, edit, deletion or erasure, whichever the record is.

    >>> parse_event(b'{"id": 7, "rating": "5", "label": "deceptive"}').id
    '7'
    """
    fields = load(record)
    if removal := removal_from(fields):
        return removal
    if is_label(fields):
        return label_from(fields)
    if is_campaign_label(fields):
        return campaign_label_from(fields)
    return post_or_edit_from(fields, fields.get("edited_at"), _PLAIN)


def load(record: bytes) -> Fields:
    if len(record) > MAX_RECORD_BYTES:
        raise BadRecordError(f"the record is longer than the limit of {MAX_RECORD_BYTES:,} bytes")
    try:
        fields = orjson.loads(record.removeprefix(BOM_UTF8).decode())
    except UnicodeDecodeError as error:
        byte = f"byte {error.start + 1} is {error.object[error.start]:#04x}"
        raise BadRecordError(f"not UTF-8 text ({byte}): save it as UTF-8") from None
    except orjson.JSONDecodeError as error:
        rest = error.doc[error.pos :].strip()
        place = f"column {error.colno}" + (f", where it reads {quote(rest)}" if rest else "")
        raise BadRecordError(f"not JSON: {error.msg} at {place}") from None
    if not isinstance(fields, dict):
        raise BadRecordError('expected one JSON object, such as {"id": "p1"}')
    if len(record) > 2 * _DEEPEST and record.count(b"{") + record.count(b"[") > _DEEPEST:
        _check_depth(fields)
    return fields


def _check_depth(fields: Fields) -> None:
    level: list[Any] = [fields]
    for _ in range(_DEEPEST):
        inside = (v for each in level for v in (each.values() if type(each) is dict else each))
        level = [value for value in inside if type(value) in (dict, list)]
    if level:
        raise BadRecordError(f"the record is nested deeper than the limit of {_DEEPEST} levels")


def is_label(fields: Fields) -> bool:
    # A label may have an id of its own, and a comment may name its parent as post_id.
    return fields.get("post_id") is not None and (
        fields.get("id") is None
        or _is_verdict(fields)
        or ("label" in fields and not _has_content(fields))
    )


def is_campaign_label(fields: Fields) -> bool:
    # A verdict cites its campaign, and a post may be part of an advertising campaign.
    return (
        fields.get("campaign_id") is not None
        and fields.get("post_id") is None
        and (fields.get("id") is None or "label" in fields)
        and not _has_content(fields)
    )


def removal_from(fields: Fields) -> Delete | Erase | None:
    """None for any other record, such as a post with a field of its own called `delete`."""
    post, author = fields.get("delete"), fields.get("erase")
    if fields.get("id") is not None and (
        _has_content(fields) or bool in (type(post), type(author))
    ):
        return None
    if post is not None and author is not None:
        raise BadRecordError("a record may have `delete` or `erase`, but not both")
    if post is not None:
        return deletion(post)
    return None if author is None else erasure(author)


def deletion(post_id: Any, by_alias: bool = False) -> Delete:
    return _convert({"post_id": identifier(post_id, "delete"), "by_alias": by_alias}, Delete)


def erasure(author_id: Any) -> Erase:
    return _convert({"author_id": identifier(author_id, "erase")}, Erase)


def post_or_edit_from(
    fields: Fields, edited_at: Any, spelling: Spelling, extras: Fields | None = None
) -> Post | Edit:
    # Some feeds write false or 0 for "never".
    time = spelling.time(edited_at, "edited_at") if edited_at else None
    post = post_from(fields, spelling, extras, is_edit=time is not None)
    return post if time is None else Edit(post, time)


def post_from(
    fields: Fields, spelling: Spelling = _PLAIN, extras: Fields | None = None, is_edit: bool = False
) -> Post:
    """Tidies `fields` in place. `extras` are the `DERIVED` ones, which no record sets itself."""
    if not _RESERVED.isdisjoint(fields):
        fields = {name: value for name, value in fields.items() if name not in _RESERVED}
    if extras:
        fields = fields | extras
    _tidy_ids(fields, "id", "author_id", "item_id")
    if (time := fields.get("created_at")) is not None:
        fields["created_at"] = spelling.time(time, "created_at")
    if type(account := fields.get("author")) is dict:
        _tidy_account(account, spelling)
    if type(engagement := fields.get("engagement")) is dict:
        _tidy_counts(engagement, Engagement.__struct_fields__, spelling)
    if type(rating := fields.get("rating")) is str:
        fields["rating"] = spelling.number(rating, "rating")
    for name in ("urls", "images"):
        if type(cell := fields.get(name)) is str:
            fields[name] = links(cell)
    if "image_hashes" in fields:
        fields["image_hashes"] = pdq_hashes(fields["image_hashes"])
    if not _LENIENT_NAMES.isdisjoint(fields):
        for name in _LENIENT_NAMES.intersection(fields):
            value = LENIENT[name](fields[name])
            # In an edit, None would leave the old text in place.
            fields[name] = None if value == "" and not is_edit else value
    for name in ("text", "title"):
        if type(text := fields.get(name)) is str:
            fields[name] = _text(text, name)
    return _convert(fields, Post)


def _text(text: str, name: str) -> str:
    if len(text) > MOST_LINKS and text.count("://") > MOST_LINKS:
        raise BadRecordError(f"the {name} has more links than the limit of {MOST_LINKS:,}")
    return text if text.isascii() else composed(text)


def label_from(fields: Fields, spelling: Spelling = _PLAIN) -> Label:
    if _is_verdict(fields) and "label" not in fields:
        raise BadRecordError("this is a verdict, which is never learned from: it has no `label`")
    return _label(fields, Label, spelling)


def campaign_label_from(fields: Fields, spelling: Spelling = _PLAIN) -> CampaignLabel:
    if "status" in fields and "revision" in fields and "label" not in fields:
        raise BadRecordError("this is a campaign, which is never learned from: it has no `label`")
    return _label(fields, CampaignLabel, spelling)


def _label(fields: Fields, kind: type[E], spelling: Spelling) -> E:
    label = {name: fields[name] for name in kind.__struct_fields__ if name in fields}
    _tidy_ids(label, "post_id", "campaign_id", "source")
    if "label" in label:
        label["label"] = spelling.judgement(label["label"])
    return _convert(label, kind)


def name_of(kind: type[Event]) -> str:
    """
    >>> name_of(CampaignLabel)
    'campaign label'
    """
    return str(kind.__struct_config__.tag).replace("_", " ")


def _is_verdict(fields: Fields) -> bool:
    return "verdict" in fields and "revision" in fields


def _has_content(fields: Fields) -> bool:
    return any(fields.get(name) is not None for name in _CONTENT)


def _convert(fields: Fields, kind: type[E]) -> E:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadRecordError(f"not a valid {name_of(kind)}: {error}") from None


def _tidy_ids(fields: Fields, *names: str) -> None:
    for name in names:
        if (value := fields.get(name)) is not None:
            fields[name] = identifier(value, name)


def _tidy_account(account: Fields, spelling: Spelling) -> None:
    if (time := account.get("created_at")) is not None:
        account["created_at"] = spelling.time(time, "author.created_at")
    if type(verified := account.get("verified")) is str:
        verified = verified.strip().lower()
        account["verified"] = _YES_OR_NO.get(verified, verified or None)
    for name in ("name", "bio"):
        if name in account:
            account[name] = prose(account[name]) or None
    _tidy_counts(account, ("followers", "following", "posts"), spelling)


def _tidy_counts(fields: Fields, names: tuple[str, ...], spelling: Spelling) -> None:
    for name in names:
        if type(value := fields.get(name)) is str:
            fields[name] = spelling.number(value, name, is_count=True)
