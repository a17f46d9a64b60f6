"""The trainer's part: only a label that it accepts may spread, and only while it does."""

from collections.abc import Collection

from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.copies.rules import author_digests, particulars_of
from pamas.engine.copies.tables import LabelledText, TextLabel
from pamas.engine.copies.wording import text_of, wordings_of
from pamas.engine.messages import Accepted, LabelsChanged, Outbox, Stage
from pamas.engine.precedence import is_trusted
from pamas.state.examples import LearnedLabel
from pamas.state.features.style import measure_style
from pamas.state.features.tokens import Texts
from pamas.state.posts import decode_snapshot
from pamas.state.reading.memo import READINGS
from pamas.state.reading.posts import Reading

_TELLING_VOTE = 1.0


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
                None if reading.post.rating is None else reading.post.item_id,
                receipt.deceptive and _is_about_profile(reading, report.snapshot),
            )
            if not receipt.deceptive:
                wording.tokens, message.copied = b"", report.copied
            message.text = LabelledText(wording, [label])
        self._added = []

    def _queue(self, key: str, at: float) -> Accepted:
        self._out.feedback.append(
            (Stage.CAMPAIGN, CAMPAIGN_KEY, message := Accepted(at, key, None))
        )
        return message


def _is_about_profile(reading: Reading, snapshot: bytes) -> bool:
    """Whether what is wrong with a post seems to be its author's name or bio, and not its text."""
    if reading.owners or not (reading.name or reading.bio):
        return False
    rates = measure_style(Texts([reading.name, text_of(reading)]), [None, None])["solicitation"]
    if rates[0] > 0 and not rates[1] > 0:
        return True
    votes = decode_snapshot(snapshot).votes
    return votes.get("profile_text", 0) > max(_TELLING_VOTE, votes.get("wording", 0))
