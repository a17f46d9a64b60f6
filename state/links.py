"""A post's links, in the form in which they are compared."""

import re

from pamas.records import Post

_IN_TEXT = re.compile(r"(?i:https?)://[!#-;=?-~]+")
_PARTS = re.compile(r"\s*(?:\w++://)?(?:[^/?#@]*+@)?(?:[wW]{3}\.)?([^/?#:\s]+)(?::\d+)?([^#\s]*)")
_LONGEST = 500

# A host, and the path and query that follow it.
Link = tuple[str, str]


def links_of(post: Post) -> list[Link]:
    """The links in `urls`, or failing that in the text, less scheme, `www.` and fragment.

    >>> links_of(Post("p1", text="See https://WWW.Example.org/a/?x=1#top."))
    [('example.org', '/a/?x=1')]
    """
    links = []
    for url in post.urls or _IN_TEXT.findall(post.text or ""):
        if parts := _PARTS.match(url.rstrip(".,;:!?)/"), 0, _LONGEST):
            links.append((parts[1].lower(), parts[2]))
    return links
