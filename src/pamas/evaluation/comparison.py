"""Where the first verdicts of two runs disagree."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import msgspec

from pamas.errors import BadRecordError
from pamas.records import Event
from pamas.replay import Replay
from pamas.settings import Settings


class Opinion(msgspec.Struct, frozen=True, gc=False):
    """As much of a verdict as a comparison needs."""

    post_id: str
    revision: int
    action: Literal["flag", "retract", "pass"]
    probability: float
    explanation: str
    cause: str = "post"


def parse_opinion(record: bytes) -> Opinion:
    try:
        return msgspec.json.decode(record.removeprefix(b"\xef\xbb\xbf"), type=Opinion)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadRecordError(f"not a verdict: {error}") from None


class Side:
    """One run's first verdicts. Unless told, it takes a run with no pass to hold only flags."""

    def __init__(self, name: str, only_flags: bool | None = None) -> None:
        self.name = name
        self.first: dict[str, Opinion] = {}
        self._only_flags = only_flags
        # Posts whose first verdict may have been a flag that is no longer on record.
        self._doubtful: set[str] = set()
        self._flagged_by_label: set[str] = set()

    def add(self, opinion: Opinion) -> None:
        if opinion.revision == 0:
            self.first.setdefault(opinion.post_id, opinion)
        elif (opinion.revision, opinion.action, opinion.cause) == (1, "flag", "label"):
            self._flagged_by_label.add(opinion.post_id)
        else:
            self._doubtful.add(opinion.post_id)

    def erase(self, post_id: str) -> None:
        self.first.pop(post_id, None)
        self._flagged_by_label.discard(post_id)
        self._doubtful.add(post_id)

    @property
    def only_flags(self) -> bool:
        if self._only_flags is not None:
            return self._only_flags
        return all(opinion.action == "flag" for opinion in self.first.values())

    def could_have_passed(self, post_id: str) -> bool:
        """Whether the lack of a first verdict, among flags alone, can be read as a pass."""
        return post_id in self._flagged_by_label or post_id not in self._doubtful


@dataclass(frozen=True)
class Disagreement:
    """A side is None where its pass is inferred from the lack of a flag."""

    post_id: str
    a: Opinion | None
    b: Opinion | None

    @property
    def sureness(self) -> float:
        """The mean confidence of the sides whose probability is known."""
        known = filter(None, (self.a, self.b))
        return fmean(o.probability if o.action == "flag" else 1 - o.probability for o in known)


@dataclass(frozen=True)
class Comparison:
    compared: int
    both_flag: int
    # None if both sides hold only flags.
    both_pass: int | None
    only_a_flags: int
    only_b_flags: int
    # Posts that one side judged, and of which the other's verdict is unknown.
    unknown_to_a: int
    unknown_to_b: int
    surest: list[Disagreement]


def compare(a: Side, b: Side, limit: int) -> Comparison:
    infers_a, infers_b = a.only_flags, b.only_flags
    pairs: Counter[tuple[bool, bool]] = Counter()
    unknown_to_a = unknown_to_b = 0
    disagreements = []
    for post_id in a.first.keys() | b.first.keys():
        of_a, of_b = a.first.get(post_id), b.first.get(post_id)
        if of_a is None and not (infers_a and a.could_have_passed(post_id)):
            unknown_to_a += 1
        elif of_b is None and not (infers_b and b.could_have_passed(post_id)):
            unknown_to_b += 1
        else:
            pairs[_flags(of_a), _flags(of_b)] += 1
            if _flags(of_a) != _flags(of_b):
                disagreements.append(Disagreement(post_id, of_a, of_b))
    return Comparison(
        compared=pairs.total(),
        both_flag=pairs[True, True],
        both_pass=None if infers_a and infers_b else pairs[False, False],
        only_a_flags=pairs[True, False],
        only_b_flags=pairs[False, True],
        unknown_to_a=unknown_to_a,
        unknown_to_b=unknown_to_b,
        surest=heapq.nsmallest(limit, disagreements, key=lambda d: (-d.sureness, d.post_id)),
    )


def side_of_model(name: str, model: bytes, feed: Iterable[Event], settings: Settings) -> Side:
    """The model as it is: the feed's labels do not train it."""
    frozen = settings.learning.model_copy(update={"frozen": True})
    side = Side(name, only_flags=False)
    with Replay(settings.model_copy(update={"learning": frozen})) as engine:
        engine.import_model(model)
        for verdict in engine.run(feed):
            side.add(msgspec.convert(verdict, Opinion))
    return side


def _flags(opinion: Opinion | None) -> bool:
    return opinion is not None and opinion.action == "flag"
