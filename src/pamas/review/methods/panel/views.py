"""What the panel is shown of a case, within a bounded number of characters."""

from collections.abc import Iterable, Mapping, Sequence

from pamas.records import Technique
from pamas.review.methods.panel.case import LONGEST_PASSAGE, Case, Exchange, Exhibit
from pamas.review.methods.panel.shapes import LONGEST_NAME, LONGEST_QUESTION, LONGEST_QUOTATION
from pamas.review.methods.quoting import quote, quote_post
from pamas.review.methods.replies import LONGEST_STATEMENT
from pamas.spelling import iso_time

# With the instructions and the cap on a reply, this much English fits in 4,096 tokens.
ROOM = 9000
_LEAST = 80


def post_view(case: Case, most: int) -> str:
    lines = [quote_post(case.post, most)]
    if case.image_summary:
        lines.append(f"Its images: {quote(case.image_summary, min(most, LONGEST_STATEMENT))}")
    if case.claim:
        lines.append(f"Its claim: {quote(case.claim, LONGEST_QUESTION)}")
    return "\n".join(lines)


def case_view(case: Case, exhibits: Sequence[Exhibit], request: str, most: int, room: int) -> str:
    """The documents and the memory share the `room` that the rest leaves, and a third at least."""
    post, outages = post_view(case, most), outages_view(case.outages)
    left = max(room - len(post) - len(outages) - len(request), room // 3)
    memory = _memory_view(case.memory.exchanges, left // 2)
    documents = documents_view(exhibits, left - len(memory))
    if not documents and not case.has_failed_source:
        documents = "The search found no documents."
    return "\n\n".join(filter(None, [post, documents, outages, memory, request]))


def documents_view(exhibits: Sequence[Exhibit], room: int) -> str:
    """If they do not all fit, the last are left out."""
    if not exhibits:
        return ""
    most = max(_LEAST, min(LONGEST_PASSAGE, room // len(exhibits)))
    lines = _fitting((exhibit_line(each, most) for each in exhibits), room)
    return "\n".join(["The documents, with their reliability from 0 to 1:", *lines])


def exhibit_line(exhibit: Exhibit, most: int = LONGEST_PASSAGE) -> str:
    document = exhibit.document
    origin = document.publisher or (document.url or document.source).split("://")[-1]
    date = "undated" if document.published_at is None else iso_time(document.published_at)[:10]
    line = f"{exhibit.handle}: {quote(origin, LONGEST_NAME)}, {date}"
    line += f", reliability {exhibit.reliability:.2f}"
    if document.title:
        line += f", titled {quote(document.title, most // 3)}"
    if document.rating:
        # A fact-check's text is the claim that it checked, which it may well deny.
        line += f", a fact-check that gives the rating {quote(document.rating, _LEAST)} to"
    else:
        line += ", says"
    return f"{line} {quote(exhibit.passage, most)}"


def outages_view(outages: Mapping[str, str]) -> str:
    failed = ", ".join(quote(f"{name}: {why}", _LEAST) for name, why in outages.items())
    return failed and (
        f"These sources could not be asked: {failed}. What they hold is unknown, so a lack of "
        "documents shows nothing."
    )


def techniques_view(techniques: Sequence[Technique], most: int) -> str:
    if not techniques:
        return "No technique of persuasion was found in the post."
    each_most = min(LONGEST_QUOTATION, most // len(techniques))
    lines = (f"- {each['name']}: {quote(each['quote'], each_most)}" for each in techniques)
    return "\n".join(["The post uses these techniques of persuasion:", *lines])


def _memory_view(exchanges: Sequence[Exchange], room: int) -> str:
    """If they do not all fit, the oldest are left out."""
    if not exchanges:
        return ""
    most = max(_LEAST, min(LONGEST_STATEMENT, room // (3 * len(exchanges))))
    lines = _fitting((_exchange_line(each, most) for each in reversed(exchanges)), room)
    return "\n".join(["Asked and answered so far:", *reversed(lines)])


def _exchange_line(exchange: Exchange, most: int) -> str:
    answer = quote(exchange.answer, most) if exchange.answer else "none that could be used"
    cited = (
        f"{handle} {quote(words, most // len(exchange.citations))}"
        for handle, words in exchange.citations
    )
    return (
        f"- {exchange.asker}: {quote(exchange.question, most)} Answer: {answer}, "
        f"citing {', '.join(cited) or 'nothing'}"
    )


def _fitting(lines: Iterable[str], room: int) -> list[str]:
    """The first line, and as many of the next as there is room for."""
    kept: list[str] = []
    for line in lines:
        room -= len(line) + 1
        if kept and room < 0:
            break
        kept.append(line)
    return kept
