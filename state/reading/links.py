"""Finds links, however they are written, and puts them in the form in which they are compared."""

import re
import unicodedata
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote

from msgspec import Struct

from pamas.state.reading.characters import LETTERS
from pamas.state.reading.dictionary import is_word
from pamas.state.reading.owners import is_shared, is_top_level
from pamas.state.reading.signs import ANY_LINK, SCHEME, ends_of

# What a link reads as, so that no word is learned from its host.
LINK = "https://"

# Latin, Greek and Cyrillic letters may be part of a link. Chinese follows one without a space.
_REST = r"(?:[!#-+\--;=?-Z^-~\u00c0-\u052f]++|,(?!https?://))"
_LABEL = f"[{LETTERS}0-9](?:[{LETTERS}0-9]|[_-]{{1,4}}+(?!dot[_-])(?=[{LETTERS}0-9])){{0,62}}+"
DEFANGED_DOT = r"[ ]?[\[({<][ ]?(?:\.|dot)[ ]?[\])}>][ ]?|\\\.|\u2024"
# These are ordinary punctuation too, so they count only before a top-level domain.
_LOOSE_DOT = r"[ _-]dot[ _-]|[ ]\.[ ]?|(?:\.[ ]|,)(?=(?-i:com|net|org)\b)|[。｡．·•]"
_IN_TEXT = re.compile(
    rf"""(?<![{LETTERS}0-9@])(?<![{LETTERS}0-9][._-])
    (?: (?:h(?:tt|xx|\*\*)ps?(?:://|\[://\]|\[:\]//|[ ]?:[ ]?//[ ]?) (?P<scheme>) )?
        (?P<host> {_LABEL} (?: (?: \. | {DEFANGED_DOT} | {_LOOSE_DOT} ) {_LABEL} ){{1,40}}+ )
        (?: :\d{{1,5}}+ (?![^\s/]*@) )? (?![@:%.]\w|@)
        (?P<path> (?:[/?#]|[ ]/[ ]?(?=\w)){_REST}*+ )? )
    | (?P<whole> https?://(?:\[[\da-f:.]{{2,45}}\]{_REST}*+|{_REST}++) )""",
    re.VERBOSE | re.IGNORECASE,
)
# The way that nearly every link is written, which needs no respelling.
_HOST_AND_PATH = (
    r"(?:www\.)?+((?:(?!xn--)[a-z0-9-]{1,63}+\.){1,8}+[a-z]{2,20}+)(/[a-zA-Z0-9_/.~=&?%-]{0,1000}+)"
)
_USUAL = re.compile(rf"https?://{_HOST_AND_PATH}\Z")
# A search is far quicker for a pattern that begins with a rare character.
_USUAL_IN_TEXT = re.compile(
    rf"""://(?:(?<=(?<![\w@.-])https://)|(?<=(?<![\w@.-])http://)){_HOST_AND_PATH}(?![^\s"\\<>…])"""
)
_DOTS = re.compile(rf"(\.(?! )|{DEFANGED_DOT}|{_LOOSE_DOT})", re.IGNORECASE)
_IS_LOOSE = re.compile(_LOOSE_DOT, re.IGNORECASE).fullmatch
# A name that ends in one of these is a link. With another ending it may be a missing space.
_IS_USUAL = re.compile("com|net|org|info|biz|io|xyz|edu|gov|uk|ru|cn|tk|ly|gg", re.I).fullmatch
_IS_IP_ADDRESS = re.compile(r"(?:\d{1,3}\.){3}\d{1,3}").fullmatch
_IS_INNER = re.compile("com?|net|org|gov|ac").fullmatch
_IS_OF_A_FILE = re.compile("cc|md|mov|pl|pm|ps|py|rs|sh|zip").fullmatch
# As in "ann (at) example dot org".
_MAIL_HOST = re.compile(
    r"(?<=[(\[{]at[)\]}])|(?<=[(\[{]at[)\]}] )"
    r"|(?:(?<= at )|(?<= @ ))(?:\w*mail|yahoo|outlook)\b",
    re.I,
)
_NESTED = re.compile(r"(?<=[=/?])(?=(https?(?::|%3A)(?:/|%2F)[^&]*+))", re.IGNORECASE)
_REDIRECT = re.compile(r"/(?:url|l\.php|redirect|away\.php|linkfilter/?)?\?|/web/").match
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
# From a link's first label to the end of its sign, as in "a ( dot )" or "a. com ".
_LONGEST_SIGN = 7
_LONGEST, _LONGEST_HOST, _MOST_NESTED, _MOST_FIELDS, _MOST_DECODED = 2000, 253, 4, 30, 4


class Link(Struct, frozen=True, gc=False):
    """Less its scheme, `www.` and fragment."""

    host: str
    # With the query.
    path: str


# Each with whether it is sure, unlike what may as well be a file's name, or two sentences.
Found = list[tuple[Link, bool]]


def take_usual_links(text: str) -> tuple[str, Found]:
    """A quick `take_links`, which is all that a text needs if it then has no sign of a link.

    >>> take_usual_links("See https://www.prize.net/a. or win.com")
    ('See https:// or win.com', [(Link(host='prize.net', path='/a'), True)])
    """
    parts, found = _USUAL_IN_TEXT.split(text), []
    for at in range(1, len(parts), 3):
        found.append((Link(parts[at], parts[at + 1].rstrip(_CLOSING_MARKS)), True))
    return "://".join(parts[::3]), found


def take_links(text: str) -> tuple[str, Found]:
    """The text with `LINK` for each link that is sure, and all of its links.

    >>> text, found = take_links("See prize[.]net/a, win dot com or the notes.md")
    >>> text, [link.host for link, is_sure in found if not is_sure]
    ('See https:// win dot com or the notes.md', ['win.com', 'notes.md'])
    """
    pieces, found, copied, done = list[str](), Found(), 0, 0
    for sign in ends_of(SCHEME | ANY_LINK, text):
        while done <= sign:
            # A search from the start of each word is slow, so it begins just before the sign.
            start = max(done, text.rfind(" ", done, max(sign - _LONGEST_SIGN, 0)) + 1)
            if (match := _IN_TEXT.search(text, start)) is None:
                return "".join(pieces) + text[copied:], found
            (start, done), address, left_over, is_sure = match.span(), match["whole"], 0, True
            if not address and (match["scheme"] is not None or not _MAIL_HOST.match(text, start)):
                address, left_over, is_sure = _respelt(match)
            if address and (link := parse_link(address)):
                found.append((link, is_sure))
                if is_sure:
                    scheme = "http://" if text.startswith("http://", start) else LINK
                    pieces += text[copied:start], scheme
                    copied = done - left_over
                    pieces.append(" " * text[copied : copied + 1].isalnum())
    return "".join(pieces) + text[copied:], found


def parse_link(url: str) -> Link | None:
    """
    >>> parse_link("https://WWW.Example.org/a/?x=1#top"), parse_link("xn--bcher-kva.example").host
    (Link(host='example.org', path='/a/?x=1'), 'bücher.example')
    """
    if usual := _USUAL.match(url):
        return Link(usual[1], usual[2].rstrip(_CLOSING_MARKS))
    if (parts := _PARTS.match(url, 0, _LONGEST)) and (host := canonical_host(parts["host"])):
        return Link(host, f"/{parts['path'] or ''}".rstrip(_CLOSING_MARKS))
    return None


def canonical_host(host: str) -> str:
    """As a browser reads it. Of one that is too long to exist, the end tells whose it is."""
    if not host.isascii() or "%" in host or not host.isprintable():
        host = unicodedata.normalize("NFKC", unquote(host)[-_LONGEST_HOST:]).replace("。", ".")
        host = "".join(each for each in host if each.isprintable() and each not in " /@#")
    host = host.rstrip(".").lower()[-_LONGEST_HOST:].lstrip(".")
    if "xn--" not in host:
        return host
    labels = host.split(".")
    return ".".join([*labels[:-_MOST_DECODED], *map(_decoded, labels[-_MOST_DECODED:])])


def with_targets(link: Link) -> list[Link]:
    """The link, and those that it may pass its reader on to. A known redirector is left out.

    >>> with_targets(Link("google.com", "/url?q=https%3A%2F%2Fprize.net%2Fa&sa=1"))
    [Link(host='prize.net', path='/a')]
    """
    if "ttp" not in link.path:
        return [link]
    nested = islice(_NESTED.finditer(link.path), _MOST_NESTED)
    targets = [target for each in nested if (target := parse_link(unquote(each[1])))]
    is_redirect = targets and is_shared(link.host) and _REDIRECT(link.path)
    return targets if is_redirect else [link, *targets]


def without_tracking(link: Link) -> str:
    """The page that a link leads to, however it was shared.

    >>> without_tracking(Link("m.example.org", "/a/?utm_source=x&page=2&fbclid=y&id=7"))
    'example.org/a?id=7&page=2'
    """
    host, path = link.host, link.path
    if "?" not in path and host[0] != "m":
        return host + path.rstrip("/")
    path, _, query = path.partition("?")
    host = host.removeprefix("m.").removeprefix("mobile.")
    if query:
        fields = query.replace("&amp;", "&").split("&", _MOST_FIELDS)
        query = "&".join(sorted(each for each in fields if each and not _TRACKING.match(each)))
    return f"{host}{path.rstrip('/')}?{query}".removesuffix("?")


def _respelt(match: re.Match[str]) -> tuple[str, int, bool]:
    """The address, how much at the end of the match is no part of it, and whether it is sure."""
    parts, path = _DOTS.split(match["host"]), match["path"] or ""
    has_scheme, left_over = match["scheme"] is not None, 0
    if path.startswith(" ") and not is_shared(".".join(parts[::2]).lower()):
        left_over, path = len(path), ""
    if path[1:] and _IS_IP_ADDRESS(match["host"]):
        return match["host"] + path, 0, True
    # What follows a whole name, as in "example.com.Thanks", is the next sentence.
    while len(parts) > 1 and not _is_ending(parts, has_scheme, bool(path)):
        left_over, path = left_over + len(path) + len(parts.pop()) + len(parts.pop()), ""
    if len(parts) == 1:
        return "", 0, False
    name, dot, ending = parts[-3:]
    if has_scheme or parts[0].lower() == "www" or (len(parts) > 3 and _IS_INNER(name)):
        is_sure = True
    elif path.startswith(("/", " /")) and path[1:]:
        is_sure = not name.isdigit() and not (_IS_LOOSE(dot) and ending.istitle())
    elif _IS_LOOSE(dot):
        is_sure = bool(_IS_USUAL(ending)) and not is_word(name)
    elif dot != "." or _IS_USUAL(ending):
        is_sure = True
    else:
        is_odd = ending.islower() and not _IS_OF_A_FILE(ending) and len(name) > 3
        is_sure = is_odd and not is_word(name) and (len(ending) > 2 or not is_word(ending))
    return ".".join(parts[::2]) + path.replace(" ", ""), left_over, is_sure


def _is_ending(parts: list[str], has_scheme: bool, has_path: bool) -> bool:
    dot, label = parts[-2:]
    follows_a_name = len(parts) > 3 and _IS_USUAL(parts[-3]) and not has_path
    if has_scheme and dot == "." and (not follows_a_name or is_top_level(label.lower())):
        return True
    if follows_a_name and (dot != "." or len(label) > 2 or label.istitle()):
        return False
    return is_top_level(label.lower())


def _decoded(label: str) -> str:
    # An encoding of plain ASCII is no real name, and would pass for another site's.
    if label.startswith("xn--") and not label.endswith("-") and len(label) < 64:
        with suppress(UnicodeError):
            name = label[4:].encode("ascii").decode("punycode")
            return name if name.isprintable() and " " not in name else label
    return label
