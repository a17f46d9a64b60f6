"""From what is on record about posts to one example a text, to learn from or to hold back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from pamas.records import Post
from pamas.review.student import Form, digest, words_of

# Changing this, or `digest_of`, would test an incumbent on texts that it has learned.
_ONE_HELD_BACK_IN = 10
# A student's own method, or a review to which a student gives the final decision.
_STUDENT = re.compile(r"(^|[/+])student\b")


class Review(Struct, frozen=True):
    reviewer: str
    # None where it was uncertain.
    deceptive: bool | None
    justification: str | None = None
    image_summary: str | None = None


class Archived(Struct, frozen=True):
    """A post that still stands, and what is known of its present wording."""

    post: Post
    # The human label that stands.
    deceptive: bool | None = None
    review: Review | None = None
    # By the fast path.
    flagged: bool | None = None


class Example(Struct, frozen=True):
    digest: str
    post: Post
    deceptive: bool
    is_human: bool
    review: Review | None
    flagged: bool | None

    @property
    def inputs(self) -> tuple[Post, str | None, str | None]:
        if self.review is None:
            return self.post, None, None
        return self.post, self.review.image_summary, self.review.justification


class Split(NamedTuple):
    taught: list[Example]
    held_back: list[Example]


def digest_of(post: Post) -> str:
    """The same for texts that differ only in case, spacing or the paths of links.

    >>> digest_of(Post("1", text="Hi  you")) == digest_of(Post("2", title="hi", text="You"))
    True
    """
    said = words_of(post).casefold().split() or post.images or [post.id]
    return digest(" ".join(said).encode())


def split(archive: Iterable[Archived], form: Form) -> Split:
    """A text in the held-back share is never taught, since a human may label it later."""
    copies: dict[str, list[Archived]] = defaultdict(list)
    for each in archive:
        if each.deceptive is not None or each.review:
            copies[digest_of(each.post)].append(each)
    found = Split([], [])
    for key in sorted(copies):
        if example := _example(key, sorted(copies[key], key=lambda each: each.post.id), form):
            if int(key, 16) % _ONE_HELD_BACK_IN:
                found.taught.append(example)
            elif example.is_human:
                found.held_back.append(example)
    return found


def _example(key: str, copies: Sequence[Archived], form: Form) -> Example | None:
    reviews = [each.review for each in copies if each.review]
    if form == "paper":
        reviews = [each for each in reviews if each.justification and not _is_a_student(each)]
    if not (reviews if form == "paper" else words_of(copies[0].post)):
        return None
    labelled = [each for each in copies if each.deceptive is not None]
    if labelled:
        truth = _majority(each.deceptive for each in labelled)
    else:
        reviews = [each for each in reviews if not _STUDENT.search(each.reviewer)]
        truth = _majority(each.deceptive for each in reviews)
        reviews = [each for each in reviews if each.deceptive == truth]
    if truth is None:
        return None
    first = (labelled or copies)[0]
    return Example(key, first.post, truth, bool(labelled), next(iter(reviews), None), first.flagged)


def _is_a_student(review: Review) -> bool:
    return review.reviewer.startswith("student/")


def _majority(answers: Iterable[bool | None]) -> bool | None:
    lead = sum(1 if answer else -1 for answer in answers if answer is not None)
    return lead > 0 if lead else None
