"""The archive that files hold: a feed's events and pamas's verdicts, joined by post id."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

import msgspec
from msgspec import Struct, field

from pamas.engine.decide.edits import edited, says_the_same
from pamas.engine.precedence import with_label
from pamas.errors import BadRecordError
from pamas.feeds.delayed_labels import PastEvent
from pamas.feeds.parsing import load
from pamas.feeds.reader import Reader
from pamas.records import Cause, Delete, Edit, Erase, Judgement, Label, Post
from pamas.review.distillation.examples import Archived, Review


class _Evidence(Struct):
    image_summary: str | None = None


class _Review(Struct):
    reviewer: str
    verdict: Judgement | None
    reason: str | None = None
    evidence: _Evidence | None = None


class VerdictLine(Struct):
    """What is needed of a verdict."""

    post_id: str
    revision: int
    cause: Cause
    action: str
    review: _Review | None = None
    campaign_id: str | None = None
    copy_of: str | None = None


Line = PastEvent | VerdictLine


class _Joined(Struct):
    post: Post | None = None
    edited_at: float = 0.0
    is_edited: bool = False
    labels: list[Label] = field(default_factory=list)
    verdicts: list[VerdictLine] = field(default_factory=list)


def read_line(reader: Reader, record: bytes) -> list[Line]:
    if b'"revision"' not in record or not {"revision", "cause"} <= (fields := load(record)).keys():
        return list(reader.read_past(record))
    try:
        return [msgspec.convert(fields, VerdictLine, strict=False)]
    except msgspec.ValidationError as error:
        raise BadRecordError(f"not a verdict as pamas writes them: {error}") from None


def from_lines(
    lines: Iterable[Line], ignored: Collection[str] = (), trusted: Collection[str] = ()
) -> Iterator[Archived]:
    """Labels and edits count in the order given. Verdicts and removals may come anywhere."""
    joined: dict[str, _Joined] = defaultdict(_Joined)
    removed: set[Delete | Erase] = set()
    for line in lines:
        if isinstance(line, VerdictLine):
            joined[line.post_id].verdicts.append(line)
            if line.cause in ("delete", "erase"):
                removed.add(Delete(line.post_id))
            continue
        event, label = line
        if isinstance(event, Delete | Erase):
            removed.add(event)
        elif isinstance(event, Post | Edit):
            post = event.post if isinstance(event, Edit) else event
            _take_post(joined[post.id], post, event.edited_at if isinstance(event, Edit) else None)
            if label:
                known = joined[post.id]
                known.labels = with_label(Label(post.id, label), known.labels, trusted)
        elif isinstance(event, Label) and event.source not in ignored:
            joined[event.post_id].labels = with_label(event, joined[event.post_id].labels, trusted)
    for each in joined.values():
        if each.post and removed.isdisjoint(_removals_of(each.post)):
            deceptive = each.labels[-1].label == "deceptive" if each.labels else None
            yield Archived(each.post, deceptive, *_judged(each))


def _take_post(known: _Joined, post: Post, edited_at: float | None) -> None:
    if known.post is None:
        known.post, known.edited_at = post, edited_at or 0.0
    elif edited_at is not None and edited_at >= known.edited_at:
        before, known.post, known.edited_at = known.post, edited(known.post, post), edited_at
        known.is_edited |= known.post != before
        if not says_the_same(before, known.post):
            known.labels = []


def _removals_of(post: Post) -> list[Delete | Erase]:
    return [Delete(post.id), Delete(post.alias or "", by_alias=True), Erase(post.author_id or "")]


def _judged(known: _Joined) -> tuple[Review | None, bool | None]:
    """The review and the fast path's verdict, if they are about the wording that the files have."""
    review, flagged, is_edited = None, None, False
    for verdict in sorted(known.verdicts, key=lambda each: each.revision):
        if verdict.cause in ("post", "edit"):
            # It may be the verdict of a campaign or of a labelled post, not the fast path's.
            is_borrowed = verdict.campaign_id or verdict.copy_of
            review, flagged = None, None if is_borrowed else verdict.action == "flag"
            is_edited = verdict.cause == "edit"
        elif found := verdict.review:
            deceptive = None if found.verdict is None else found.verdict == "deceptive"
            image_summary = found.evidence.image_summary if found.evidence else None
            review = Review(found.reviewer, deceptive, found.reason, image_summary)
    return (review, flagged) if is_edited == known.is_edited else (None, None)
