"""A post's links, in the form in which they are compared."""

import re
from typing import NamedTuple

from pamas.records import Post

_IN_TEXT = re.compile(r"https?://[!#-;=?-~]+", re.IGNORECASE)
_PARTS = re.compile(
    r"(?:[a-z][a-z0-9+.-]*://)?(?:[^/?#]*@)?(?:www\.)?([^/?#:\s]+)(?::\d+)?([^#]*)", re.IGNORECASE
)
_LONGEST = 500


class Link(NamedTuple):
    host: str
    path: str


def links_of(post: Post) -> list[Link]:
    """The links in `urls`, or failing that in the text, less scheme, `www.` and fragment.

    >>> links_of(Post("p1", text="See https://WWW.Example.org/a/?x=1#top."))
    [Link(host='example.org', path='/a/?x=1')]
    """
    urls = post.urls or _IN_TEXT.findall(post.text or "")
    parts = (_PARTS.match(url[:_LONGEST].strip().rstrip(".,;:!?)")) for url in urls)
    return [Link(part[1].lower(), part[2].rstrip("/")) for part in parts if part]
