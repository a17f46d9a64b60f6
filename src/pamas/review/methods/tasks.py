"""The questions that a review can answer, and the words in which a reason takes a side."""

import re
from typing import NamedTuple

from pamas.review.methods.records import Task

# Words for yes, and for no.
_WORDS: dict[Task, tuple[str, str]] = {
    "disinformation": (
        "deceptive|deception|disinformation|misinformation|misleading|fake|false|fabricated|"
        "hoax|spam|scam|untrue",
        "truthful|true|genuine|authentic|accurate|credible|legitimate|honest",
    ),
    "checkworthy": (
        r"check[- ]?worthy|worth (?:fact[- ])?checking",
        r"not_checkworthy|(?:un|non-?)check-?worthy",
    ),
    "verifiable": (
        "verifiable|be verified|be checked",
        "not_verifiable|(?:un|non-?)verifiable",
    ),
}
_NEGATION = re.compile(
    r"\b(?:no|not|never|nothing|neither|nor|without|cannot|lacks?|than)\b|n['’]t"
)
_CLAUSE_END = re.compile(r"[.;:!?]|\b(?:but|so|because|although|however|therefore|yet)\b")


class Question(NamedTuple):
    text: str
    # The answers, which are also the labels in a file.
    yes: str
    no: str

    def word(self, decision: bool) -> str:
        return self.yes if decision else self.no


QUESTIONS: dict[Task, Question] = {
    "disinformation": Question(
        "Is the post deceptive: disinformation, a fake review or spam? "
        "Opinion, satire and honest error are not.",
        "deceptive",
        "truthful",
    ),
    "checkworthy": Question(
        "Is the post check-worthy: does it make a factual claim whose truth matters enough to "
        "the public for a fact-checker to look into it? Whether it is true is not the question.",
        "checkworthy",
        "not_checkworthy",
    ),
    "verifiable": Question(
        "Does the post make a verifiable factual claim: one that records, figures or witnesses "
        "could confirm or refute? Whether it is true is not the question.",
        "verifiable",
        "not_verifiable",
    ),
}


def contradicts(reason: str, decision: bool, task: Task) -> bool:
    """Whether the reason names the other verdict, and never its own.

    >>> contradicts("The post is not deceptive.", True, "disinformation")
    True
    >>> contradicts("It looks genuine, but the photo is fake.", True, "disinformation")
    False
    """
    stances = set()
    for clause in _CLAUSE_END.split(reason.lower()):
        for means_yes, words in zip((True, False), _WORDS[task], strict=True):
            for found in re.finditer(rf"(?<![\w-])(?:{words})\b", clause):
                stances.add(means_yes != bool(_NEGATION.search(clause, 0, found.start())))
    return stances == {not decision}
