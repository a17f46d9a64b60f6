"""The shapes of the panel's replies. Nothing in them has been checked against a document yet."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from pamas.review.methods.replies import LONGEST_STATEMENT, Shape, object_of

# The 23 techniques of persuasion in the JRC's taxonomy, each with a short gloss.
TECHNIQUES = {
    "Name Calling/Labeling": "pins an insulting or flattering label on someone",
    "Guilt by Association": "ties the target to a hated group or idea",
    "Doubt": "questions someone's competence or credibility",
    "Appeal to Hypocrisy": "charges the target with inconsistency",
    "Questioning the Reputation": "smears someone's character",
    "Flag Waving": "plays on pride in a nation or group",
    "Appeal to Authority": "it is so because an authority says so",
    "Appeal to Popularity": "it is so because everyone thinks so",
    "Appeal to Values": "leans on freedom, faith, tradition or the like",
    "Appeal to Fear/Prejudice": "stirs fear or bias",
    "Straw Man": "refutes a position that was not taken",
    "Red Herring": "diverts to something irrelevant",
    "Whataboutism": "answers a charge with another charge",
    "Causal Oversimplification": "gives one cause where there are many",
    "False Dilemma/No Choice": "allows only two options, or one",
    "Consequential Oversimplification": "predicts an unlikely chain of effects",
    "Slogans": "a short, striking rallying phrase",
    "Conversation Killer": "a stock phrase that ends discussion",
    "Appeal to Time": "says that now is the time to act",
    "Loaded Language": "emotionally charged words",
    "Obfuscation/Vagueness/Confusion": "is unclear on purpose",
    "Exaggeration/Minimisation": "makes something larger or smaller than it is",
    "Repetition": "says the same thing again and again",
}
T = TypeVar("T")

LONGEST_QUOTATION = 200
LONGEST_QUESTION = 200
LONGEST_NAME = 60
MOST_ENTITIES = 3
MOST_CITATIONS = 3
MOST_TECHNIQUES = 6

_Words = Annotated[str, Meta(pattern=r"\S")]


class Claim(Struct, forbid_unknown_fields=True):
    claim: _Words
    entities: list[str]


class Question(Struct, forbid_unknown_fields=True):
    question: str


class Reference(Struct, forbid_unknown_fields=True):
    document: str
    quote: str


class Response(Struct, forbid_unknown_fields=True):
    answer: _Words
    citations: list[Reference]


class Ruling(Struct, forbid_unknown_fields=True):
    citations: list[Reference]
    justification: str
    verdict: Literal["real", "fake", "uncertain"]
    confidence: Annotated[int, Meta(ge=0, le=100)]

    def __post_init__(self) -> None:
        if self.verdict != "uncertain" and self.confidence < 50:
            raise ValueError("a verdict that is more likely wrong than right")


class Span(Struct, forbid_unknown_fields=True):
    name: str
    quote: str


class Persuasion(Struct, forbid_unknown_fields=True):
    techniques: list[Span]


def _string(longest: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": longest}


def _array(items: dict[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "maxItems": most}


def _shape(kind: type[T], fields: str, **properties: dict[str, Any]) -> Shape[T]:
    parse: Callable[[str], T] = partial(msgspec.json.decode, type=kind)
    in_words = f"Reply with one JSON object and nothing else. It has {fields}."
    return Shape(kind.__name__.lower(), properties, in_words, parse)


# Left free, a small model names the publisher instead.
_HANDLE = {"type": "string", "pattern": "^D[0-9]{1,3}$"}
_QUOTATION = _string(LONGEST_QUOTATION)
_TECHNIQUE = {"type": "string", "enum": list(TECHNIQUES)}
_CITATIONS = _array(object_of({"document": _HANDLE, "quote": _QUOTATION}), MOST_CITATIONS)
_CITATIONS_IN_WORDS = (
    f"citations (a list of at most {MOST_CITATIONS} objects, each with document, a handle such as "
    "D1, and quote, words copied exactly from that document)"
)

CLAIM = _shape(
    Claim,
    "claim (one short sentence that names who, what, where and when) and entities (a list of at "
    f"most {MOST_ENTITIES} names of people, places or organisations in it)",
    claim=_string(LONGEST_QUESTION),
    entities=_array(_string(LONGEST_NAME), MOST_ENTITIES),
)
QUESTION = _shape(
    Question,
    "question (one short question that names its subject, or an empty string to pass)",
    question=_string(LONGEST_QUESTION),
)
RESPONSE = _shape(
    Response,
    f"answer (one or two short sentences) and {_CITATIONS_IN_WORDS}",
    answer=_string(LONGEST_STATEMENT),
    citations=_CITATIONS,
)
RULING = _shape(
    Ruling,
    f"{_CITATIONS_IN_WORDS}, justification (at most three short sentences, which name only "
    "documents that you cite), verdict (real, fake or uncertain) and confidence (the chance that "
    "your verdict is right, a whole number from 50 to 100)",
    citations=_CITATIONS,
    justification=_string(LONGEST_STATEMENT),
    verdict={"type": "string", "enum": ["real", "fake", "uncertain"]},
    confidence={"type": "integer", "minimum": 50, "maximum": 100},
)
PERSUASION = _shape(
    Persuasion,
    f"techniques (a list, which may be empty, of at most {MOST_TECHNIQUES} objects, each with "
    "name, one of those above, and quote, the words of the post that use it, copied exactly)",
    techniques=_array(object_of({"name": _TECHNIQUE, "quote": _QUOTATION}), MOST_TECHNIQUES),
)
