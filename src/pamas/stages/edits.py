"""What an edit changes, and how the edited post is judged again."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from pamas.records import Post
from pamas.stages.messages import Visit
from pamas.state.features import unpack
from pamas.state.ledger import DOMAINS, Case, decode_snapshot
from pamas.state.links import links_of
from pamas.state.measures import MEASURES
from pamas.state.profiles import HISTORY
from pamas.state.store import Draft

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


def revisit(case: Case, before: Post, after: Post, at: float, draft: Draft) -> Visit:
    """The author's and item's statistics stay as they were, and nothing is counted again."""
    snapshot = decode_snapshot(case.snapshot)
    known = dict(zip(MEASURES, unpack([snapshot.values])[0].tolist(), strict=True))
    links = links_of(after)
    domain = links[0][0] if links else None
    if after.text != before.text:
        known["text_repeats"] = np.nan
    if links[:1] != links_of(before)[:1]:
        record = DOMAINS.get(draft, domain) if domain else None
        known["link_repeats"] = np.nan
        known["domain_labels_deceptive"] = record.deceptive if record else np.nan
        known["domain_labels_truthful"] = record.truthful if record else np.nan
    return Visit(
        time=None,
        item=after.item_id,
        rating=None,
        extreme=False,
        length=None,
        newcomer=None,
        author_items=snapshot.author_items,
        at=at,
        post_id=after.id,
        author=after.author_id,
        text=None,
        link=None,
        domain=domain,
        history=np.array([known[name] for name in HISTORY], "<f4").tobytes(),
    )
