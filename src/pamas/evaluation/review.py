"""Measures a review method on labelled posts, with a journal so that none is paid for twice."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

import msgspec
from sklearn import metrics

from pamas.errors import PamasError, failing_as
from pamas.review.methods.methods import endpoints_of
from pamas.review.methods.records import Brief, Experience, Failure, Method, Opinion, Task
from pamas.settings.review import MethodName, MethodOptions

# With the endpoints, these decide what a model is asked. Keys and waiting times do not.
_DECISIVE = {"reply_tokens", "post_characters", "temperature", "rounds", "whole_tree_share"}
# These are the model's own doing. Any other abstention is tried again by the next run.
_FINAL = {None, Failure.CUT_OFF, Failure.INVALID, Failure.REFUSED, Failure.OVERFLOW}
_FINAL |= {Failure.UNCERTAIN, Failure.NO_MATCH, Failure.NO_WORDS}
_OUTAGES_IN_A_ROW = 5


class _Line(msgspec.Struct):
    brief: str
    opinion: Opinion


class Journal:
    """One file for each method, task and settings. It holds figures, and no post's words."""

    def __init__(
        self, folder: Path, options: MethodOptions, name: MethodName, task: Task, more: object
    ) -> None:
        models = {role: (x.url, x.model) for role, x in endpoints_of(options, name).items()}
        decisive = options.model_dump(include=_DECISIVE)
        run = _digest([version("pamas"), models, decisive, more, _local_parts(options, name)])
        self.path = folder / f"{name}-{task}-{run[:16]}.jsonl"
        self._opinions: dict[str, Opinion] = {}
        # This finds an unwritable folder before anything is paid for.
        self._append(b"")
        for text in self.path.read_bytes().splitlines():
            with suppress(msgspec.DecodeError):
                line = msgspec.json.decode(text, type=_Line)
                self._opinions[line.brief] = line.opinion

    def get(self, brief: Brief) -> Opinion | None:
        return self._opinions.get(_digest(brief))

    def add(self, brief: Brief, opinion: Opinion) -> None:
        bare = msgspec.structs.replace(
            opinion, reason=None, coordinator_summaries=(), transcript=(), evidence=None
        )
        line = _Line(_digest(brief), bare)
        self._opinions[line.brief] = bare
        # The break comes first, to close a line that an interruption left unfinished.
        self._append(b"\n" + msgspec.json.encode(line))

    def _append(self, data: bytes) -> None:
        with failing_as(f"cannot write {self.path}"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(data)


def _local_parts(options: MethodOptions, name: MethodName) -> object:
    """Adding to the index, or promoting a student, starts a new journal."""
    if name not in ("evidence", "student"):
        return None
    evidence = options.evidence
    paths = evidence.index_dir, evidence.domains_file, evidence.student_dir, options.student_dir
    files = [x for path in paths if path for x in (path, *sorted(path.rglob("*.json")))]
    stamps = [(str(file), file.stat().st_mtime_ns) for file in files if file.is_file()]
    return evidence.model_dump(mode="json"), stamps


def _digest(data: object) -> str:
    return sha256(msgspec.json.encode(data, order="deterministic")).hexdigest()


@dataclass(frozen=True)
class ReviewFigures:
    """Accuracy, macro-F1 and recall are of the answered posts; None if there are none."""

    posts: int
    abstentions: int
    accuracy: float | None
    macro_f1: float | None
    recall: float | None
    # An abstention counts as a wrong answer here.
    accuracy_of_all: float
    mean_rounds: float
    requests: int
    tokens: int
    tokens_saved_pct: float | None
    failures: dict[str, int]


class Unlimited:
    async def reserve(self, tokens: int) -> bool:
        return True

    def settle(self, reserved: int, used: int) -> None:
        pass


async def gather_opinions(
    method: Method, briefs: Sequence[Brief], journal: Journal, on_progress: Callable[[int], None]
) -> list[Opinion]:
    """The method learns nothing on the way, so a resumed run gives the same figures."""
    opinions, outages = [], 0
    for brief in briefs:
        if (opinion := journal.get(brief)) is None:
            opinion = await method.review(brief, Experience(), Unlimited())
            outages = 0 if opinion.failure in _FINAL else outages + 1
            if outages == _OUTAGES_IN_A_ROW:
                raise PamasError(
                    f"{outages} reviews in a row failed ({opinion.failure}). Check the server and "
                    "the review settings; the same command then resumes."
                )
            if not outages:
                journal.add(brief, opinion)
        opinions.append(msgspec.structs.replace(opinion, transcript=()))
        on_progress(len(opinions))
    return opinions


def measure_review(opinions: Sequence[Opinion], truths: Sequence[bool]) -> ReviewFigures:
    pairs = [
        (truth, opinion.decision)
        for truth, opinion in zip(truths, opinions, strict=True)
        if opinion.decision is not None
    ]
    right = sum(truth == said for truth, said in pairs)
    found = [said for truth, said in pairs if truth]
    macro_f1 = None
    if pairs:
        macro_f1 = float(metrics.f1_score(*zip(*pairs, strict=True), average="macro"))
    saved = [each.tokens_saved_pct for each in opinions if each.tokens_saved_pct is not None]
    return ReviewFigures(
        posts=len(opinions),
        abstentions=len(opinions) - len(pairs),
        accuracy=right / len(pairs) if pairs else None,
        macro_f1=macro_f1,
        recall=fmean(found) if found else None,
        accuracy_of_all=right / len(opinions),
        mean_rounds=fmean(each.rounds for each in opinions),
        requests=sum(each.requests for each in opinions),
        tokens=sum(each.tokens for each in opinions),
        tokens_saved_pct=fmean(saved) if saved else None,
        failures=dict(Counter(each.failure for each in opinions if each.failure)),
    )
