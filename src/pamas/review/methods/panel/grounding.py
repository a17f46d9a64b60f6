"""Drops each sentence of a model's prose that points to something the review does not hold."""

import re
from collections.abc import Callable, Iterator

from pamas.records import Post
from pamas.review.methods.panel.case import Case, Cited, Exhibits, own_words
from pamas.review.methods.panel.shapes import Ruling
from pamas.review.methods.quoting import texts_of
from pamas.review.methods.replies import contradicts, tidy

_LINK = r"""
    \b (?i: https?:// | www\. ) [^\s"“”<>]+
    | (?<![\w.@-]) (?: [A-Za-z0-9-]++ \. )+ [a-z]{2,} \b (?: / [^\s"“”<>]* )?
"""
_LINKS = re.compile(_LINK, re.VERBOSE)
# A quotation that is never closed runs to the end, as when a reply's bound cuts it off.
_POINTER = re.compile(
    rf"""
    (?P<quotation>
        (?: (?<!\d)" | [“„«「] ) (?P<double> [^"“”»」]* ) (?: ["“”»」] | $ )
        | (?<!\w) ['‘] (?P<single> \S.*? ) ['’] (?!\w)
    )
    | (?P<link> {_LINK} )
    | (?P<bracket> [\[(⟦] )? (?i: (?<!vitamin\ ) \b (?: D | document\ ) ) (?P<handle> \d+ ) \b
        (?(bracket) [\])⟧] )
    | (?P<footnote> [\[⟦] \d [\d,\ -]* [\]⟧] )
    """,
    re.VERBOSE,
)
# Not after an initial or a title such as "Dr."
_SENTENCE_END = re.compile(r"""(?<!\b[A-Z])(?<!\b[A-Z][a-z])[.!?]+["”’'»)]?\s+(?![a-z])|[。！？]""")
_CLOSING_MARKS = ".,;:!?)]'’/…"

# Gives what is to stand for a handle, or None if its sentence must go.
Naming = Callable[[str], str | None]
# As a verdict: not as in "the real photo".
_REAL = re.compile(r"\breal(?=\s*(?:[.,;!]|$|(?:news|because|and|as)\b))", re.IGNORECASE)


class Grounds:
    """The post and the retrieved documents."""

    def __init__(self, post: Post, exhibits: Exhibits) -> None:
        self._post = post
        self._exhibits = exhibits.by_handle

    def keep(self, prose: str, name: Naming = str) -> str:
        """The sentences whose every handle, link and quotation is sound."""
        kept = (self._checked(sentence, name) for sentence in _sentences(tidy(prose)))
        return "".join(filter(None, kept)).strip()

    def handles_in(self, prose: str) -> list[str]:
        found = map(self._handle, _POINTER.finditer(prose))
        return list(dict.fromkeys(filter(None, found)))

    def _checked(self, sentence: str, name: Naming) -> str | None:
        handles = self.handles_in(sentence)
        if not self._exhibits.keys() >= set(handles):
            return None
        pieces, end = [], 0
        for pointer in _POINTER.finditer(sentence):
            if (sound := self._sound(pointer, handles, name)) is None:
                return None
            pieces += [sentence[end : pointer.start()], sound]
            end = pointer.end()
        return "".join([*pieces, sentence[end:]])

    def _sound(self, pointer: re.Match[str], handles: list[str], name: Naming) -> str | None:
        if pointer["quotation"]:
            # Words that are put in one document's mouth must not be another's.
            given = pointer["double"] or pointer["single"] or ""
            if (words := own_words(given, self._texts(handles))) is None:
                return None
            stop = given[-1] if given[-1] in ".,!?" and given[-1] != words[-1] else ""
            return f"“{' '.join(words.split())}”{stop}"
        if pointer["link"]:
            return pointer[0] if _bare(pointer[0]) in self._links() else None
        if pointer["footnote"]:
            return None  # It would be read as the position of a citation.
        handle = self._handle(pointer)
        return name(handle) if handle else pointer[0]

    def _handle(self, pointer: re.Match[str]) -> str | None:
        """None also for a name such as "the D1 motorway", if the material has those words."""
        if not pointer["handle"]:
            return None
        before = pointer.string[: pointer.start()].split()[-1:]
        after = re.findall(r"^ (\w+)", pointer.string[pointer.end() :])
        phrases = [f"{word} {pointer[0]}" for word in before]
        phrases += [f"{pointer[0]} {word}" for word in after]
        if any(own_words(phrase, self._texts([])) for phrase in phrases):
            return None
        return f"D{pointer['handle']}"

    def _texts(self, handles: list[str]) -> list[str | None]:
        """Of the post, and of these documents or, without any, of all."""
        exhibits = (self._exhibits[handle] for handle in handles or self._exhibits)
        return [*(t for each in exhibits for t in each.texts), *texts_of(self._post)]

    def _links(self) -> set[str]:
        texts = [*self._texts([]), *(self._post.urls or ())]
        for each in self._exhibits.values():
            texts += [each.document.url, each.document.publisher]
        links = {_bare(link) for text in texts for link in _LINKS.findall(text or "")}
        return links | {link.partition("/")[0] for link in links}


def _sentences(prose: str) -> Iterator[str]:
    """Each with the space that follows it. None ends inside a quotation."""
    quotations = [each.span() for each in _POINTER.finditer(prose) if each["quotation"]]
    start = 0
    for stop in _SENTENCE_END.finditer(prose):
        if not any(first < stop.end() < last for first, last in quotations):
            yield prose[start : stop.end()]
            start = stop.end()
    yield prose[start:]


def _bare(link: str) -> str:
    rest = re.sub(r"(?i)^(?:https?://)?(?:www\.)?", "", link).rstrip(_CLOSING_MARKS)
    host, slash, path = rest.partition("/")
    return host.lower() + slash + path


def justify(ruling: Ruling, case: Case) -> tuple[str | None, list[Cited]]:
    """A reason that a moderator can follow: each handle becomes a citation's place, such as [1].

    A document that the ruling names but does not quote takes its quotation from an answer.
    """
    grounds = Grounds(case.post, case.exhibits)
    citations = case.exhibits.check(ruling.citations)
    quoted = {each.handle: each for each in [*case.memory.citations, *citations]}
    sound = grounds.keep(ruling.justification, lambda handle: handle if handle in quoted else None)
    if _argues_against(ruling, ruling.justification) or _argues_against(ruling, sound):
        return None, citations
    cited = {each.handle for each in citations}
    named = grounds.handles_in(sound)
    citations += [quoted[each] for each in named if each in quoted and each not in cited]
    order = [each.handle for each in citations]
    reason = grounds.keep(
        ruling.justification,
        lambda handle: f"[{order.index(handle) + 1}]" if handle in order else None,
    )
    return reason or None, citations


def _argues_against(ruling: Ruling, reason: str) -> bool:
    return ruling.verdict != "uncertain" and contradicts(
        _REAL.sub("genuine", reason), ruling.verdict == "fake", "disinformation"
    )
