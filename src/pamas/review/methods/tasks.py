"""The questions that a review can answer."""

from typing import NamedTuple

from pamas.review.methods.records import Task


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
