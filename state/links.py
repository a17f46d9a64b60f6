"""A post's links, in the form in which they are compared."""

import re

from pamas.records import Post

# Latin, Greek and Cyrillic letters may be part of a link. Chinese follows one without a space.
_IN_TEXT = re.compile(r"(?i:https?)://(?:[!#-+\--;=?-Z^-~\u00c0-\u052f]++|,(?!(?i:https?)://))++")
_PARTS = re.compile(
    r"""
    \s*+ (?: (?:\w++:)?// )?+ (?: [^/?\#@]*+@ )*+ (?: [wW]{3}\. )?
    (?P<host> \[[\w:.]+\] | [^\s/?\#:,;!'*()]+ )
    (?: :\d+ )? (?: (?=[/?]) /? (?P<path> [^\#\s]* ) )?
    """,
    re.VERBOSE,
)
_TRACKING = re.compile(
    r"""(?: (?:utm|mc|pk|mtm|hsa|aff|ref|share)(?:_\w+)? | _+(?:ga|gl|hs\w+) | \w*clid | [gw]braid
    | igsh(?:id)? | mibextid | si | spm | src | source | feature | cmpid | ncid | smid | referr?er
    | (?:aff|affiliate|click|sub|campaign|tracking)_?id | mkt_tok | trk
    | s(?==\d\d$) | t(?==[\w-]{22}$) ) (?: = | $ )""",
    re.VERBOSE | re.IGNORECASE,
)
_CLOSING_MARKS = ".,;:!?)'*/"
_LONGEST = 500

# A host, and the path and query that follow it.
Link = tuple[str, str]


def without_tracking(link: Link) -> str:
    """The page that a link leads to, however it was shared.

    >>> without_tracking(("m.example.org", "/a/?utm_source=x&page=2&fbclid=y&id=7"))
    'example.org/a?id=7&page=2'
    """
    host, path = link
    if "?" not in path and host[0] != "m":
        return host + path.rstrip("/")
    path, _, query = path.partition("?")
    host = host.removeprefix("m.").removeprefix("mobile.")
    if query:
        fields = query.replace("&amp;", "&").split("&")
        query = "&".join(sorted(each for each in fields if each and not _TRACKING.match(each)))
    return f"{host}{path.rstrip('/')}?{query}".removesuffix("?")


def links_of(post: Post) -> list[Link]:
    """The links in `urls`, or failing that in the text, less scheme, `www.` and fragment.

    >>> links_of(Post("p1", text="See https://WWW.Example.org/a/?x=1#top."))
    [('example.org', '/a/?x=1')]
    """
    links = []
    for url in post.urls or _IN_TEXT.findall(post.text or ""):
        if parts := _PARTS.match(url, 0, _LONGEST):
            path = f"/{parts['path'] or ''}".rstrip(_CLOSING_MARKS)
            if host := parts["host"].rstrip(".").lower():
                links.append((host, path))
    return links
