"""The archive that a state holds, in a folder or on Kafka."""

import asyncio
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from pamas.engine.decide.labels import example_key
from pamas.engine.messages import decode_finding
from pamas.engine.trainer.labellers import UNNAMED
from pamas.errors import PamasError, check_format
from pamas.records import Label
from pamas.review.distillation.examples import Archived, Review
from pamas.settings import Settings
from pamas.state.blocks import POSTS
from pamas.state.examples import LABELLERS, RECEIPTS
from pamas.state.posts import REVOKED, Case, StoredPost, decode_post
from pamas.state.store import Store
from pamas.state.table import FORMAT_KEY, STATE_FORMAT

_TABLES = POSTS, RECEIPTS, REVOKED, LABELLERS
_PREFIXES = tuple(table.prefix for table in _TABLES)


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
