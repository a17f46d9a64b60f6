"""What is on record about posts: in files of events and verdicts, in a folder, or on Kafka."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct, field

from pamas.engine.decide.edits import edited, says_the_same
from pamas.engine.decide.labels import example_key
from pamas.engine.messages import decode_finding
from pamas.engine.precedence import with_label
from pamas.engine.trainer.labellers import UNNAMED
from pamas.errors import BadRecordError, PamasError, check_format
from pamas.feeds.delayed_labels import PastEvent
from pamas.feeds.parsing import load
from pamas.feeds.reader import Reader
from pamas.records import Cause, Delete, Edit, Erase, Judgement, Label, Post
from pamas.review.distillation.examples import Archived, Review
from pamas.settings import Settings
from pamas.state.blocks import POSTS
from pamas.state.examples import LABELLERS, RECEIPTS
from pamas.state.posts import REVOKED, Case, StoredPost, decode_post
from pamas.state.store import Store
from pamas.state.table import FORMAT_KEY, STATE_FORMAT

_TABLES = POSTS, RECEIPTS, REVOKED, LABELLERS
_PREFIXES = tuple(table.prefix for table in _TABLES)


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
            known = joined[post.id]
            _take_post(known, post, event.edited_at if isinstance(event, Edit) else None)
            if label:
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


def from_folder(folder: Path, ignored: Collection[str] = ()) -> Iterator[Archived]:
    if not (folder / "CURRENT").exists():
        raise PamasError(
            f"{folder} is not a folder that `pamas score`, `review` or `train` has written; "
            "for workers on Kafka, leave --state out"
        )
    state = _State()
    with closing(Store.open(folder)) as store:
        for key, value in store.scan(b""):
            state.take(key, value)
    yield from state.archive(ignored)


def from_kafka(settings: Settings, ignored: Collection[str] = ()) -> Iterator[Archived]:
    from pamas.stream.clients import read_state

    state = _State()
    asyncio.run(read_state(settings, state.take))
    yield from state.archive(ignored)


class _State:
    """Keeps only the posts that have a label or a review, which are few of a feed's."""

    def __init__(self) -> None:
        self._entries: dict[bytes, bytes] = {}

    def take(self, key: bytes, value: bytes | None) -> None:
        if key == FORMAT_KEY:
            check_format("the stored state", int(value or 0), STATE_FORMAT)
        elif key.startswith(_PREFIXES):
            if value and (not key.startswith(POSTS.prefix) or _can_teach(POSTS.decode(value))):
                self._entries[key] = value
            else:
                self._entries.pop(key, None)

    def archive(self, ignored: Collection[str]) -> Iterator[Archived]:
        # A revocation reaches the posts a moment after it is on record.
        ignored = {*ignored, *dict(REVOKED.among(self._entries))}
        learned = {key for key, _ in RECEIPTS.among(self._entries)}
        doubted = {
            name
            for _, labellers in LABELLERS.among(self._entries)
            for name, source in labellers.sources.items()
            if source.held_back
        }
        for post_id, entry in POSTS.among(self._entries):
            assert entry.case
            labels = [each for each in entry.case.labels if each.source not in ignored]
            # What the fast path refused from a source that is out of step, a student does too.
            if example_key(post_id, entry.case) not in learned:
                labels = [each for each in labels if (each.source or UNNAMED) not in doubted]
            if entry.post:
                yield _archived(entry.post, entry.case, labels)


def _can_teach(entry: StoredPost | bytes) -> bool:
    """A post that is only in a block has neither."""
    if isinstance(entry, bytes) or (case := entry.case) is None or case.deleted:
        return False
    return bool(case.labels or _was_reviewed(case))


def _was_reviewed(case: Case) -> bool:
    """A post that was only compared with the fact-checks, as all may be, has not been."""
    referral = case.referral
    return bool(referral and referral.finding and (referral.is_uncertain or referral.verdict))


def _archived(post: bytes, case: Case, labels: list[Label]) -> Archived:
    review = None
    if case.referral and case.referral.finding:
        finding = decode_finding(case.referral.finding)
        opinion = finding.opinion
        image_summary = opinion.evidence["image_summary"] if opinion.evidence else None
        review = Review(finding.reviewer, opinion.decision, opinion.reason, image_summary)
    deceptive = labels[-1].label == "deceptive" if labels else None
    return Archived(decode_post(post), deceptive, review, case.flag is not None)
