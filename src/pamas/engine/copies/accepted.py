"""The trainer's part: only a label that it accepts may spread, and only while it does."""

from collections.abc import Collection

from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.copies.particulars import (
    author_digests,
    is_about_profile,
    particulars_of,
    rated_item,
)
from pamas.engine.copies.tables import LabelledText, TextLabel
from pamas.engine.copies.wording import wordings_of
from pamas.engine.messages import Accepted, LabelsChanged, Outbox, Stage
from pamas.engine.precedence import is_trusted
from pamas.state.examples import LearnedLabel
from pamas.state.reading.memo import READINGS


class AcceptedLabels:
    """Gathers the changes, so that their texts are read in one batch."""

    def __init__(self, trusted: Collection[str], out: Outbox) -> None:
        self._trusted = trusted
        self._out = out
        self._added: list[tuple[Accepted, LabelsChanged, LearnedLabel]] = []

    def add(self, report: LabelsChanged, receipt: LearnedLabel) -> None:
        self._added.append((self._queue(report.key, report.at), report, receipt))

    def remove(self, key: str, at: float) -> None:
        self._queue(key, at)

    def finish(self) -> None:
        if not self._added:
            return
        readings = READINGS.read([report.post for _, report, _ in self._added])
        authors = author_digests([reading.post for reading in readings])
        for (message, report, receipt), reading, wording, author in zip(
            self._added, readings, wordings_of(readings), authors, strict=True
        ):
            if not wording.keys:
                continue
            label = TextLabel(
                report.key,
                report.at,
                receipt.deceptive,
                is_trusted(receipt.source, self._trusted),
                author,
                b"" if receipt.deceptive else particulars_of(reading, wording.keys),
                rated_item(reading.post),
                receipt.deceptive and is_about_profile(reading, report.snapshot),
            )
            if not receipt.deceptive:
                wording.tokens, message.copied = b"", report.copied
            message.text = LabelledText(wording, [label])
        self._added = []

    def _queue(self, key: str, at: float) -> Accepted:
        self._out.lessons.append((Stage.CAMPAIGN, CAMPAIGN_KEY, message := Accepted(at, key, None)))
        return message
