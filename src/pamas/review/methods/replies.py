"""The questions that a review answers, and the shapes of replies: as a schema, and in words."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass
from math import log
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

import msgspec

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
    "verifiable": ("verifiable|be verified|be checked", "not_verifiable|(?:un|non-?)verifiable"),
}
_NEGATION = re.compile(
    r"\b(?:no|not|never|nothing|neither|nor|without|cannot|lacks?|than)\b|n['’]t"
)
_CLAUSE_END = re.compile(r"[.;:!?]|\b(?:but|so|because|although|however|therefore|yet)\b")
T = TypeVar("T")

LONGEST_STATEMENT = 400
# Without a bound, a small model repeats itself until the cap cuts its reply off.
_STATEMENT = {"type": "string", "maxLength": LONGEST_STATEMENT}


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


@dataclass(frozen=True)
class Shape(Generic[T]):
    name: str
    properties: dict[str, Any]
    in_words: str
    # Raises ValueError for anything else.
    parse: Callable[[str], T]

    def response_format(self, without: Container[str] = ()) -> dict[str, Any]:
        """`without` holds the keywords that a server does not take."""
        schema = _less(object_of(self.properties), without)
        return {
            "type": "json_schema",
            "json_schema": {"name": self.name, "strict": True, "schema": schema},
        }


def object_of(properties: dict[str, Any]) -> dict[str, Any]:
    """OpenAI's strict mode wants every field required and no other allowed, at every depth."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _less(schema: dict[str, Any], keywords: Container[str]) -> dict[str, Any]:
    kept = {keyword: value for keyword, value in schema.items() if keyword not in keywords}
    if "items" in kept:
        kept["items"] = _less(kept["items"], keywords)
    if fields := kept.get("properties"):
        kept["properties"] = {name: _less(rules, keywords) for name, rules in fields.items()}
    return kept


class Answer(NamedTuple):
    decision: bool
    confidence: float
    reason: str | None

    @property
    def evidence(self) -> float:
        """Signed log-odds: never nothing, and never infinite."""
        chance = min(max(self.confidence, 0.51), 0.99)
        return log(chance / (1 - chance)) * (1 if self.decision else -1)


class _Verdict(msgspec.Struct, forbid_unknown_fields=True):
    reason: str
    verdict: str
    confidence: Annotated[int, msgspec.Meta(ge=50, le=100)]


class _Remark(msgspec.Struct, forbid_unknown_fields=True):
    text: Annotated[str, msgspec.Meta(pattern=r"\S")]


def answer_shape(task: Task) -> Shape[Answer]:
    question = QUESTIONS[task]
    words = [question.yes, question.no]

    def parse(content: str) -> Answer:
        reply = msgspec.json.decode(content, type=_Verdict)
        if reply.verdict not in words:
            raise ValueError("unknown verdict")
        decision = reply.verdict == question.yes
        reason = None if contradicts(reply.reason, decision, task) else tidy(reply.reason)
        return Answer(decision, reply.confidence / 100, reason or None)

    return Shape(
        "verdict",
        {
            "reason": _STATEMENT,
            "verdict": {"type": "string", "enum": words},
            # llama.cpp enforces the bounds of an integer, but not of a number.
            "confidence": {"type": "integer", "minimum": 50, "maximum": 100},
        },
        "Reply with one JSON object and nothing else. Its fields are reason (one or two short "
        f"sentences), verdict ({question.yes} or {question.no}) and confidence (the chance that "
        "your verdict is right, a whole number from 50 to 100).",
        parse,
    )


def tidy(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_STATEMENT else line[: LONGEST_STATEMENT - 1] + "…"


REMARK = Shape(
    "remark",
    {"text": _STATEMENT},
    "Reply with one JSON object and nothing else. Its one field is text (one or two short "
    "sentences).",
    lambda content: tidy(msgspec.json.decode(content, type=_Remark).text),
)
