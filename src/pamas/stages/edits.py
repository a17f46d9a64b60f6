"""What an edit changes, and how the edited post is judged again."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from pamas.records import Post
from pamas.stages.messages import Visit
from pamas.state.features import unpack
from pamas.state.ledger import Case, decode_snapshot
from pamas.state.measures import MEASURES
from pamas.state.profiles import HISTORY, DomainProfile
from pamas.state.reading.posts import Reading

# What a moderator's label was about, and what else is worth a new verdict.
_SAID = ("title", "text", "urls", "images", "rating")
_EDITABLE = (*_SAID, "lang", "fields")


def edited(post: Post, edit: Post) -> Post:
    changes: dict[str, Any] = {n: v for n in _EDITABLE if (v := getattr(edit, n)) is not None}
    if edit.urls is None and edit.text not in (None, post.text):
        changes["urls"] = None  # the old list would hide links in the new text
    if edit.fields and post.fields:
        changes["fields"] = post.fields | edit.fields
    return replace(post, **changes)


def said_by(post: Post) -> tuple[object, ...]:
    return tuple(getattr(post, name) for name in _SAID)


def says_the_same(one: Post, other: Post) -> bool:
    return said_by(one) == said_by(other)


def revisit(case: Case, before: Reading, after: Reading, at: float) -> Visit:
    """The author's and item's statistics stay as they were, and nothing is counted again.

    So does the record of unchanged links, which may by now hold the post's own label.
    """
    snapshot, post = decode_snapshot(case.snapshot), after.post
    known = dict(zip(MEASURES, unpack([snapshot.values])[0].tolist(), strict=True))
    if after.whole != before.whole:
        known["text_repeats"] = np.nan
    if after.links[:1] != before.links[:1]:
        known["link_repeats"] = np.nan
    names = HISTORY
    if _owners(after) != _owners(before):
        names = HISTORY[: -len(DomainProfile.VIEW.names)]
    return Visit(
        time=None,
        item=post.item_id,
        rating=None,
        extreme=False,
        length=None,
        newcomer=None,
        author_items=snapshot.author_items,
        at=at,
        post_id=post.id,
        author=post.author_id,
        text=None,
        link=None,
        unused=None,
        history=np.array([known[name] for name in names], "<f4").tobytes(),
    )


def _owners(reading: Reading) -> list[set[str]]:
    return list(map(set, (reading.owners, reading.profile_owners, reading.doubtful_owners)))
