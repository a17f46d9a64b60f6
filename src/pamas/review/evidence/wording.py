"""Reduces a post or a document to the words that say something."""

import html
import re
import unicodedata

from pamas.records import Post
from pamas.review.evidence.records import Document

# A claim is made in a post's opening, and the models read no further.
MOST_CHARACTERS = 2000

_LINK = re.compile(r"https?://\S+|\bwww\.\S+|pic\.twitter\.com/\w+")
# The line that closes an embedded tweet.
_BYLINE = re.compile(r"—([^—\n]{1,60})\(@\w+\) \w+ \d{1,2}, \d{4}\s*$")
_TAG = re.compile(r"[#@](\w+)")
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])|_")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff\ud800-\udfff]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{2,}")


def plain(text: str) -> str:
    """
    >>> plain("#FakeMoonLanding &amp; more https://t.co/x — Daily Wow (@wow) May 9, 2019")
    'Fake Moon Landing & more — Daily Wow'
    """
    text = unicodedata.normalize("NFKC", html.unescape(text[: 2 * MOST_CHARACTERS]))
    text = _BYLINE.sub(r"—\1", _LINK.sub(" ", _INVISIBLE.sub("", text)))
    text = _TAG.sub(lambda tag: " " + _JOINT.sub(" ", tag[1]), text)
    return " ".join(text.split())[:MOST_CHARACTERS]


def said_in(post: Post) -> str:
    return plain(_joined(post.title, post.text))


def passage_of(document: Document) -> str:
    return plain(_joined(document.title, document.text))


def searchable_text(document: Document) -> str:
    return searchable(unicodedata.normalize("NFKC", _joined(document.title, document.text)))


def searchable(text: str) -> str:
    """Scripts that have no spaces are searched by pairs of characters.

    >>> searchable("5G 致癌了").split()
    ['5G', '致癌', '癌了']
    """
    return _UNSPACED.sub(
        lambda run: f" {' '.join(a + b for a, b in zip(run[0], run[0][1:], strict=False))} ", text
    )


def _joined(title: str | None, text: str | None) -> str:
    return "\n".join(dict.fromkeys(filter(None, (title, text))))
