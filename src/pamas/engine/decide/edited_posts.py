"""What an edit changes, and how the edited post is judged again."""

import re
from typing import Any

import numpy as np
from msgspec.structs import replace

from pamas.records import Account, Post
from pamas.state.compiled import Floats
from pamas.state.features.matrix import unpack
from pamas.state.features.measures import MEASURES
from pamas.state.posts import Snapshot
from pamas.state.profiles import HISTORY
from pamas.state.reading.links import Link
from pamas.state.reading.posts import OTHER_LIMIT, Reading, read_posts

# What a moderator's label was about, and what else is worth a new verdict.
# A link card that the server fetches shows a link that the moderator has already seen.
_SAID = (
    "title",
    "text",
    "urls_by_author",
    "images",
    "rating",
    "attached_by_author",
    "quoted_text",
    "mentions",
)
_EDITABLE = ("title", "text", "urls", "images", "rating", "lang")


def edited(post: Post, edit: Post) -> Post:
    changes: dict[str, Any] = {n: v for n in _EDITABLE if (v := getattr(edit, n)) is not None}
    for name in ("attached_text", "quoted_text", "mentions"):
        # An empty one removes what was there, and is otherwise no change.
        if (value := getattr(edit, name)) is not None and (value or getattr(post, name)):
            changes[name] = value
    if edit.text not in (None, post.text):
        changes |= {
            "urls": edit.urls,
            "mentions": edit.mentions,
        }  # the old lists were of the old text
    elif post.mentions is None and edit.mentions and _are_written(edit.mentions, post.text):
        del changes["mentions"]  # the post was stored without the list, but said the same
    if edit.attached_text is not None or edit.link_card:
        changes["link_card"] = edit.link_card
    for name in ("fields", "texts"):
        if values := getattr(edit, name):
            changes[name] = (getattr(post, name) or {}) | values
    if profile := {n: v for n in ("name", "bio") if (v := getattr(edit.author, n, None))}:
        changes["author"] = replace(post.author or Account(), **profile)
    return replace(post, **changes)


def _are_written(mentions: tuple[str, ...], text: str | None) -> bool:
    """A text may leave out the server of `ann@social.example`."""
    written = {name.rstrip(".") for name in re.findall(r"@([\w.-]+)", (text or "").casefold())}
    return all(name.casefold().partition("@")[0] in written for name in mentions)


def said_by(post: Post) -> tuple[object, ...]:
    return tuple(getattr(post, name) for name in _SAID)


def says_the_same(one: Post, other: Post) -> bool:
    return said_by(one) == said_by(other)


def history_after_edit(snapshot: Snapshot, before: Post, after: Reading) -> Floats:
    """The author's and item's statistics stay as they were, and nothing is counted again."""
    known = dict(zip(MEASURES, unpack([snapshot.values])[0].tolist(), strict=True))
    if after.post.text != before.text:
        known["text_repeats"] = np.nan
    if after.links[:1] != _first_link(before):
        known["link_repeats"] = np.nan
    return np.array([[known[name] for name in HISTORY]], "<f4")


def _first_link(post: Post) -> list[Link]:
    """To read all of the old wording too would double what a long edit costs."""
    start = Post("", text=(post.text or "")[:OTHER_LIMIT], urls=post.urls and post.urls[:1])
    return read_posts([start])[0].links[:1]
