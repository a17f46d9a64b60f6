"""Turns the supervisor's ruling into a reason and citations that a moderator can follow."""

import re

from pamas.review.methods.panel.case import Case
from pamas.review.methods.panel.exhibits import Cited
from pamas.review.methods.panel.grounding import Grounds
from pamas.review.methods.panel.shapes import Ruling
from pamas.review.methods.reasons import contradicts

# As a verdict: not as in "the real photo".
_REAL = re.compile(r"\breal(?=\s*(?:[.,;!]|$|(?:news|because|and|as)\b))", re.IGNORECASE)


def justify(ruling: Ruling, case: Case) -> tuple[str | None, list[Cited]]:
    """Each handle becomes a position among the citations, such as [1].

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
