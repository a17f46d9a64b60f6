"""From one record of a feed to its events."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pamas.parsing import parse_event, parse_label
from pamas.records import Event
from pamas.settings import Settings

Headers = Sequence[tuple[str, bytes | None]]


class OutageError(Exception):
    """The records may be fine, but what is needed to read them cannot be had just now."""


class Reader:
    def __init__(self, settings: Settings) -> None:
        # Records by (what, outcome), such as ("record", "ignored"). The caller may clear it.
        self.counts: Counter[tuple[str, str]] = Counter()

    def prepare(self, records: Iterable[tuple[bytes | None, Headers]]) -> None:
        """Fetch the schemas that these records need. This blocks, and may raise `OutageError`."""

    def read(
        self, record: bytes | None, headers: Headers = (), is_label: bool = False
    ) -> list[Event]:
        """No events for a record that is rightly skipped. A bad one raises `BadRecordError`."""
        return [(parse_label if is_label else parse_event)(record)] if record else []

    def warnings(self) -> list[str]:
        """What the operator should know about the records so far, each said once."""
        return []
