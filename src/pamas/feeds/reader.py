"""From one record of a feed to its events."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress

from pamas.errors import BadRecordError
from pamas.feeds import debezium
from pamas.feeds.delayed_labels import PastEvent, Row
from pamas.feeds.field_hints import likeness
from pamas.feeds.framing import Headers, OutageError, frame_of
from pamas.feeds.mapping import NATIVE_NAMES, Mapping
from pamas.feeds.parsing import Fields, is_campaign_label, load, post_from, tidy_post
from pamas.feeds.presets import MARKS, PRESETS
from pamas.feeds.reading import Reading
from pamas.records import Account, Edit, Event, Post
from pamas.settings import Settings
from pamas.settings.feeds import Format

__all__ = ["Headers", "OutageError", "Reader"]

_MARKS = MARKS | debezium.MARKS
_NOT_A_PLAIN_POST = _MARKS | {"post_id", "delete", "erase", "edited_at"}
# A post with only these has no field that could be mistaken for another.
_PLAIN_NAMES = NATIVE_NAMES - _NOT_A_PLAIN_POST - {"campaign_id"}
_TRIES = 32
_PROFILE = frozenset(Account.__struct_fields__)

# Fewer posts than this say little about a feed that is still running.
_POSTS_OF_DOUBT = 100
_MOST_NAMES = 12


class Reader:
    """
    >>> Reader(Settings(fields={"text": "body"})).read(b'{"id": 1, "body": "Hi"}')[0].text
    'Hi'
    """

    def __init__(self, settings: Settings) -> None:
        # Records by (what, outcome), such as ("record", "ignored"). The caller may clear it.
        self.counts: Counter[tuple[str, str]] = Counter()
        self._format = settings.format
        self._mapping = Mapping(settings)
        self._is_plain = self._mapping.is_empty and self._format in (Format.AUTO, Format.NATIVE)
        # How many posts there were, how many lacked each field, and the names that went unread.
        self._posts, self._lacking, self._unread = 0, Counter[str](), dict[str, None]()
        # How many records in a row were not for `tidy_post`.
        self._untidy = 0
        self._schemas = None
        if settings.registry.url:
            from pamas.feeds.registry import Schemas

            self._schemas = Schemas(settings.registry)

    @property
    def columns(self) -> set[str]:
        """The names that the settings lead one to expect in a table's header."""
        return self._mapping.columns

    def prepare(self, records: Iterable[tuple[bytes | None, Headers]]) -> None:
        """Fetch the schemas that these records need. This blocks, and may raise `OutageError`."""
        if self._schemas:
            keys = set()
            for record, headers in records:
                with suppress(BadRecordError):
                    if record is not None and (frame := frame_of(record, headers)):
                        keys.add(frame.schema)
            self._schemas.fetch(keys)

    def read(
        self, record: bytes | None, headers: Headers = (), is_label: bool = False
    ) -> list[Event]:
        """No events for a record that is rightly skipped. A bad one raises `BadRecordError`."""
        if record is None:
            self.counts["record", "ignored"] += 1
            return []
        if headers or (record and record[0] < 2):
            record = self.unframed(record, headers)
        return self.read_json(record, is_label)

    def read_json(self, record: bytes, is_label: bool = False) -> list[Event]:
        """The same for a record of a file, which is never framed."""
        # A feed whose records are never tidy is spared most of the attempts.
        is_hopeful = self._is_plain and (self._untidy < _TRIES or self._untidy % _TRIES == 0)
        if is_hopeful and not is_label and (post := tidy_post(record, self._mapping.spelling)):
            self._untidy = 0
            return [self._counted(post)]
        self._untidy += 1
        fields = load(record)
        if not is_label and (post := self._plain_post(fields)):
            return [post]
        return [each.event for each in self._readings(fields, is_label) if each.event]

    def read_past(self, record: bytes) -> list[PastEvent]:
        """Each event and, if it is a post that carries its label, that answer."""
        fields = load(record)
        if post := self._plain_post(fields):
            return [(post, self._mapping.answer(fields))]
        return [
            (event, self._mapping.answer(each.record) if isinstance(event, Post | Edit) else None)
            for each in self._readings(fields, is_label=False)
            if (event := each.event)
        ]

    def read_labelled(self, record: bytes) -> list[Row]:
        """Posts that must each carry their label. One that was edited is taken as it stands."""
        rows = []
        for event, label in self.read_past(record):
            post = event.post if isinstance(event, Edit) else event
            if not isinstance(post, Post):
                raise BadRecordError(
                    "expected a post with an `id` and a `label`; if its id has another name, "
                    'set id = "..." in pamas.toml under [fields]'
                )
            if label is None:
                raise BadRecordError(
                    'the post has no label: expected "deceptive" or "truthful" in `label`, or in '
                    'the field that pamas.toml names as label = "..." under [fields]'
                )
            rows.append((post, label))
        return rows

    def explain(self, record: bytes, is_label: bool = False) -> list[Reading]:
        """How a JSON record is read."""
        return self._readings(load(record), is_label)

    def unframed(self, record: bytes, headers: Headers) -> bytes:
        """The record as JSON."""
        if (frame := frame_of(record, headers)) is None:
            return record
        if self._schemas is None:
            raise BadRecordError(
                f"the record seems to be framed for a schema registry (schema {frame.schema}): "
                "set registry.url"
            )
        return self._schemas.as_json(frame)

    def warnings(self, is_over: bool = False) -> list[str]:
        """What the operator should know about the records so far, each said once."""
        if self._posts < (1 if is_over else _POSTS_OF_DOUBT):
            return []
        warnings = []
        for field in [name for name, posts in self._lacking.items() if posts == self._posts]:
            del self._lacking[field]  # so it never again equals the number of posts
            warning = f"No post so far has any {field}, so the auditors that need it abstain."
            hint = (
                f" Fields not read: {', '.join(self._unread)}. "
                f'To read one, add {field} = "..." to pamas.toml under [fields].'
            )
            warnings.append(warning + hint * bool(self._unread))
        return warnings

    def _plain_post(self, fields: Fields) -> Post | None:
        """The short way for a native post; None if the record needs a closer look."""
        if not self._is_plain or "id" not in fields:
            return None
        if not _PLAIN_NAMES.issuperset(fields) and not _has_only_harmless_extras(fields):
            return None
        if (account := fields.get("author")) is not None and not (
            type(account) is dict and ("author_id" in fields or _PROFILE.issuperset(account))
        ):
            return None
        if "engagement" in fields and type(fields["engagement"]) is not dict:
            return None
        post = post_from(fields, self._mapping.spelling)
        return self._counted(post, lambda: [name for name in fields if name not in NATIVE_NAMES])

    def _readings(self, wrapped: Fields, is_label: bool) -> list[Reading]:
        record = debezium.without_schema(wrapped) if "schema" in wrapped else wrapped
        readings = (
            [Reading(Format.DEBEZIUM, wrapped, skipped="tombstone")]
            if record is None
            else self._translate(record, is_label)
        )
        for reading in readings:
            if reading.skipped:
                self.counts["record", "ignored"] += 1
            elif type(post := reading.event) is Post:
                self._counted(post, reading.unread)
        return readings

    def _translate(self, record: Fields, is_label: bool) -> list[Reading]:
        format_ = self._format_of(record, is_label)
        if preset := PRESETS.get(format_):
            readings = [Reading(format_, each) for each in preset.split(record)]
            for reading in readings:
                preset.read(reading)
                if not reading.event and not reading.skipped:
                    reading.event = self._mapping.finish_preset(reading)
            return readings or [Reading(format_, record, skipped="empty page")]
        change = debezium.change_in(record) if format_ is Format.DEBEZIUM else None
        reading = Reading(format_, change.row if change else record)
        if change and change.skipped:
            reading.skipped = change.skipped
        else:
            reading.event = self._mapping.read(reading, is_label, change)
        return [reading]

    def _format_of(self, record: Fields, is_label: bool) -> Format:
        chosen = self._format
        if chosen is Format.NATIVE:
            return chosen
        if debezium.recognises(record):
            return Format.DEBEZIUM
        if is_label:
            return Format.NATIVE
        if chosen is not Format.AUTO:
            if chosen in PRESETS and PRESETS[chosen].recognises(record):
                return chosen
            return Format.NATIVE if self._mapping.is_command(record) else chosen
        # A mapped id says that the schema is the operator's own.
        if "id" not in self._mapping.paths and not _MARKS.isdisjoint(record):
            for name, preset in PRESETS.items():
                if preset.recognises(record):
                    return name
        return Format.NATIVE

    def _counted(self, post: Post, unread: Callable[[], Iterable[str]] = tuple) -> Post:
        self._posts += 1
        if post.author_id is not None and post.text:
            return post
        if self._posts <= _POSTS_OF_DOUBT:
            for name in unread():
                if len(self._unread) < _MOST_NAMES:
                    self._unread[name[:60]] = None
        if post.author_id is None:
            self.counts["post", "no_author"] += 1
            self._lacking["author_id"] += 1
        if not post.text:
            self.counts["post", "no_text"] += 1
            self._lacking["text"] += 1
        return post


def _has_only_harmless_extras(post: Fields) -> bool:
    if not _NOT_A_PLAIN_POST.isdisjoint(post) or is_campaign_label(post):
        return False
    for missing in ("text", "author_id"):
        if missing not in post:
            for name in post.keys() - _PLAIN_NAMES:
                if type(post[name]) is dict or likeness(missing, name[-200:]):
                    return False
    return True
