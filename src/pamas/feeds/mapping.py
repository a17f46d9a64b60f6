"""Applies the operator's `[fields]`, `[labels]` and `[dimensions]` to a record."""

from typing import Any

from pamas.errors import BadRecordError
from pamas.feeds import field_hints, parsing
from pamas.feeds.debezium import Change
from pamas.feeds.parsing import DERIVED, LENIENT, Fields, is_campaign_label
from pamas.feeds.reading import ABSENT, Reading, find, fold
from pamas.records import Account, CampaignLabel, Edit, Engagement, Event, Judgement, Label, Post
from pamas.settings import Settings
from pamas.spelling import Spelling, identifier, prose, quote

_GROUPS = {"author": Account.__struct_fields__, "engagement": Engagement.__struct_fields__}
_OWN = (set(Post.__struct_fields__) | {"edited_at", "label"}) - {*DERIVED, *_GROUPS}
# What tells the native events apart.
_SIGNS = frozenset({"delete", "erase", "verdict", "revision"})
NATIVE_NAMES = frozenset({*_OWN, *_GROUPS, *_SIGNS, *Label.__struct_fields__, "campaign_id"})


class Mapping:
    def __init__(self, settings: Settings) -> None:
        labels = settings.labels
        words: dict[str, Judgement] = dict.fromkeys(labels.deceptive, "deceptive")
        words |= dict.fromkeys(labels.truthful, "truthful")
        self.spelling = Spelling(settings.date_format, settings.decimal_mark, words)
        self.paths = settings.fields.declared()
        self._label_paths = {name: getattr(labels, name) for name in Label.__struct_fields__}
        self._dimensions = settings.dimensions
        ignored = [*settings.fields.ignore, *(each.path for each in self._dimensions.values())]
        self._ignored = [*ignored, *map(fold, ignored)]
        self.is_empty = not (self.paths or self._dimensions) and all(
            name == path for name, path in self._label_paths.items()
        )

    @property
    def columns(self) -> set[str]:
        """The names that a table's header may be expected to have."""
        return {fold(path) for path in (*self.paths.values(), *self._label_paths.values())}

    def is_command(self, record: Fields) -> bool:
        """Whether it is a label, deletion or erasure, which may be mixed into any format."""
        if "delete" in record or "erase" in record or is_campaign_label(record):
            return True
        return all(find(record, self._label_paths[n]) is not ABSENT for n in ("post_id", "label"))

    def answer(self, record: Fields) -> Judgement | None:
        """The label that a past post carries with it."""
        label = find(record, self.paths.get("label", "label"))
        is_blank = label is ABSENT or (type(label) is str and not label.strip())
        return None if is_blank else self.spelling.judgement(label)

    def finish_preset(self, reading: Reading) -> Event:
        self._overlay(reading)
        self._check_id(reading)
        return self._post(reading, reading.fields.get("edited_at"))

    def read(self, reading: Reading, only_labels: bool, change: Change | None = None) -> Event:
        """A record in the native format, or in one that the mapping describes."""
        record = reading.record
        signs = {name: record[name] for name in _SIGNS & record.keys()}
        self._copy_native(reading)
        self._overlay(reading)
        label = {
            name: value
            for name, path in self._label_paths.items()
            if (value := find(record, path)) is not ABSENT
        }
        post = {name: value for name, value in reading.fields.items() if name != "label"}
        if not change and signs and (removal := parsing.removal_from(post | signs)):
            reading.origins = {name: name for name in signs}
            return removal
        is_removed = change is not None and change.operation == "d"
        if "campaign_id" in record and (whole := self._campaign_label(reading, label, is_removed)):
            return whole
        if only_labels or self._is_label(record, post | label | signs):
            reading.origins = {name: self._label_paths[name] for name in label}
            return self._label(label | signs, is_removed)
        self._check_id(reading)
        if is_removed:
            return parsing.deletion(post.get("id"))
        edited_at = post.get("edited_at")
        if change:
            edited_at = change.time if change.operation == "u" else None
        self._copy_lenient(reading)
        # An edit need not name its author, and may name whoever made it.
        self._check_unread(reading, ("text",) if edited_at else ("text", "author_id"))
        return self._post(reading, edited_at)

    def _is_label(self, record: Fields, fields: Fields) -> bool:
        # With a text and no label, it is a post that calls its id post_id, and is told so.
        return parsing.is_label(fields) and (
            "label" in fields or not any(field_hints.likeness("text", n[:200]) for n in record)
        )

    def _campaign_label(
        self, reading: Reading, mapped: Fields, is_removed: bool
    ) -> CampaignLabel | None:
        """The native names hold beside `[labels]`, since `pamas campaigns label` writes them."""
        record, origins = reading.record, reading.origins
        # A feed's own campaign_id may be mapped, as the item for instance.
        post = {k: v for k, v in reading.fields.items() if origins.get(k) != "campaign_id"}
        fields = record | post | mapped
        if not is_campaign_label(fields) or any(
            value and field_hints.likeness("text", name[:200]) for name, value in record.items()
        ):
            return None
        reading.origins = {
            name: self._label_paths[name] if name in mapped else name
            for name in CampaignLabel.__struct_fields__
        }
        fields = fields | {"label": None} if is_removed else fields
        return parsing.campaign_label_from(fields, self.spelling)

    def _label(self, fields: Fields, is_removed: bool) -> Label:
        if is_removed and not fields.get("post_id"):
            raise BadRecordError(
                "the deleted row does not name its post: have the database log whole rows "
                "(in PostgreSQL, REPLICA IDENTITY FULL)"
            )
        for name in ("post_id", "label"):
            if name not in fields and "verdict" not in fields and not is_removed:
                raise BadRecordError(
                    f"not a valid label: missing required field `{self._label_paths[name]}`; "
                    f'if it has another name, set {name} = "..." in pamas.toml under [labels]'
                )
        return parsing.label_from(fields | {"label": None} if is_removed else fields, self.spelling)

    def _copy_native(self, reading: Reading) -> None:
        for name, value in reading.record.items():
            if name in _GROUPS and type(value) is dict:
                for inner in value.keys() & _GROUPS[name]:
                    if (path := f"{name}.{inner}") not in LENIENT:
                        reading.put(path, value[inner], path)
            elif name in _OWN and name not in self.paths and name not in LENIENT:
                reading.put(name, value, name)

    def _copy_lenient(self, reading: Reading) -> None:
        """Once the record is known to be a post: a label may name its own author."""
        for name, read in LENIENT.items():
            if name not in self.paths and (value := read(find(reading.record, name))) is not None:
                reading.put(name, value, name)

    def _overlay(self, reading: Reading) -> None:
        for name, path in self.paths.items():
            if (value := find(reading.record, path)) is ABSENT:
                continue
            if name in ("text", "title") and type(value) is list:
                value = "\n".join(value) if all(type(v) is str for v in value) else value
            reading.put(name, value, path)

    def _check_unread(self, reading: Reading, names: tuple[str, ...]) -> None:
        """A field that is there but null is known to be empty, and needs no check."""
        if missing := [name for name in names if name not in reading.fields]:
            unread = reading.unread()
            for name in missing:
                field_hints.check(name, unread, self._ignored, missing)

    def _post(self, reading: Reading, edited_at: Any) -> Post | Edit:
        fields = reading.fields
        extras = self._own(reading) | {
            "alias": identifier(fields.get("alias"), "alias"),
            "link_card": fields.get("link_card"),
        }
        return parsing.post_or_edit_from(fields, edited_at, self.spelling, extras)

    def _check_id(self, reading: Reading) -> None:
        if "id" not in reading.fields:
            missing = [name for name in ("text", "author_id") if name not in reading.fields]
            field_hints.check("id", reading.unread(), self._ignored, missing)
            field_hints.check_not_a_collection(reading.record)
            if "id" in self.paths:
                raise BadRecordError(f"the record has nothing at {quote(self.paths['id'])}, its id")

    def _own(self, reading: Reading) -> Fields:
        """The post's `fields` and `texts`."""
        own: Fields = {}
        readers = {"number": self._number, "category": _category, "text": _text}
        for name, dimension in self._dimensions.items():
            value = find(reading.record, dimension.path)
            if value is not ABSENT and value is not None:
                group = "texts" if dimension.kind == "text" else "fields"
                reading.origins[f"{group}.{name}"] = dimension.path
                if (value := readers[dimension.kind](value, dimension.path)) is not None:
                    own.setdefault(group, {})[name] = value
        return own

    def _number(self, value: Any, path: str) -> float | None:
        written = self.spelling.number(value, path) if type(value) is str else value
        try:
            if written is None or abs(number := float(written)) <= 1e15:
                return None if written is None else number
        except (TypeError, ValueError):
            pass
        raise BadRecordError(f"{path} is {quote(value)}: expected a number within ±1e15")


def _text(value: Any, path: str) -> str | None:
    parts = value if type(value) is list else [value]
    if any(isinstance(each, list | dict) for each in parts):
        raise BadRecordError(f"{path} is {quote(value)}: expected a text, or a list of texts")
    return prose([str(each) for each in parts if each is not None]) or None


def _category(value: Any, path: str) -> str | None:
    if isinstance(value, list | dict):
        raise BadRecordError(f"{path} is {quote(value)}: expected the name of a category")
    name = str(value).strip()
    # A table spells these in its own way.
    is_plain = name.lower() in ("true", "false") or name.removesuffix(".0").isdigit()
    return (name.lower().removesuffix(".0") if is_plain else name[:512]) or None
