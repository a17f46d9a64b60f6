"""Trains a student, measures it and its rivals on held-back labels, and promotes it if it wins."""

import fcntl
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np
import orjson
from msgspec.structs import asdict
from sklearn.metrics import accuracy_score, f1_score

from pamas.errors import PamasError
from pamas.review.distillation.examples import Archived, Example, Split, split
from pamas.review.student import (
    MANIFEST,
    Bout,
    Counts,
    Form,
    Manifest,
    Reading,
    Recipe,
    Score,
    Student,
    digest,
)

_PACKAGES = "torch", "transformers", "onnx", "onnxscript", "onnxruntime", "tokenizers"
# The macro-F1 that int8 may cost.
_INT8_ALLOWANCE = 0.005
CANDIDATE = "candidate"

_PART = re.compile(r"student-[0-9a-f]{10}\.(onnx|tokenizer\.json|examples\.jsonl)(\.new)?")
FEWEST_HELD_BACK = 30
FEWEST_OF_A_CLASS = 5

_CALIBRATIONS = np.geomspace(0.05, 20, 241)


class Outcome(NamedTuple):
    manifest: Manifest
    is_promoted: bool
    folder: Path


def distill(
    archive: Iterable[Archived], out: Path, recipe: Recipe, device: str, say: Callable[[str], None]
) -> Outcome:
    """All that can be refused is refused before any training."""
    if missing := ", ".join(name for name in _PACKAGES if not find_spec(name)):
        raise PamasError(f"distilling needs {missing}: in the checkout, pip install '.[distill]'")
    taught, held_back = examples = split(archive, recipe.form)
    check_enough(examples, recipe.form)
    human = sum(each.is_human for each in taught)
    counts = Counts(human, len(taught) - human, len(held_back))
    say(
        f"Learning from {human:,} human-labelled and {counts.model_labelled:,} model-labelled "
        f"posts; {len(held_back):,} human labels are held back."
    )
    from pamas.review.distillation.training import Trainee, export

    with workshop(out) as scratch:
        incumbent = Student.load(out, recipe.form) if (out / MANIFEST).exists() else None
        trainee = Trainee(recipe, device)
        reading = Reading(trainee.tokenizer, recipe.form, recipe.post_tokens, trainee.window)
        rows = [(ids, each.deceptive) for each in taught for ids in reading.passages(*each.inputs)]
        began = monotonic()
        steps = trainee.train(rows, say)
        seconds = round(monotonic() - began, 1)

        say("Exporting to ONNX, and testing the exports on the held-back labels.")
        files = export(trainee.model, max((ids for ids, _ in rows), key=len), scratch)
        truth = [each.deceptive for each in held_back]
        log_odds = {
            precision: answers_of(Student(precision, path.read_bytes(), reading, 1), held_back)
            for precision, path in files.items()
        }
        answers = {precision: [x > 0 for x in each] for precision, each in log_odds.items()}
        scores = {precision: score(truth, each) for precision, each in answers.items()}
        cost = scores["float32"].macro_f1 - scores["int8"].macro_f1
        precision = "int8" if cost <= _INT8_ALLOWANCE else "float32"

        weights, tokenizer = files[precision].read_bytes(), trainee.tokenizer.encode()
        settings = {name: asdict(recipe)[name] for name in ("epochs", "rate", "batch", "seed")}
        manifest = Manifest(
            form=recipe.form,
            base_model=recipe.model,
            weights=digest(weights),
            tokenizer=digest(tokenizer),
            post_tokens=recipe.post_tokens,
            window=trainee.window,
            calibration=calibrate(truth, log_odds[precision]),
            precision=precision,
            held_back=scores,
            bouts=contest(answers[precision], examples, recipe.form, incumbent),
            examples=counts,
            training=settings | {"steps": steps, "device": str(trainee.device), "seconds": seconds},
        )
        is_promoted = all(bout.is_won for bout in manifest.bouts)
        folder = out if is_promoted else out / CANDIDATE
        parts = weights, tokenizer, _provenance(taught)
        install(folder, manifest, dict(zip(manifest.files, parts, strict=True)))
    return Outcome(manifest, is_promoted, folder)


def _provenance(taught: Sequence[Example]) -> bytes:
    """Who labelled each text. It holds no texts."""
    lines = []
    for each in taught:
        line = {"digest": each.digest, "label": "deceptive" if each.deceptive else "truthful"}
        if each.review and not each.is_human:
            line |= {"origin": "model-labelled", "reviewer": each.review.reviewer}
        else:
            line |= {"origin": "human-labelled"}
        lines.append(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
    return b"".join(lines)


@contextmanager
def workshop(out: Path) -> Iterator[Path]:
    """Keeps other runs out of `out`, and lends a scratch folder on the same disk."""
    scratch = out / ".distilling"
    try:
        out.mkdir(parents=True, exist_ok=True)
        with (out / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            scratch.mkdir(exist_ok=True)
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch)
    except BlockingIOError:
        raise PamasError(f"another `pamas distill` is writing to {out}") from None
    except OSError as error:
        raise PamasError(f"cannot write to {out}: {error.strerror}") from None


def install(folder: Path, manifest: Manifest, parts: Mapping[str, bytes]) -> None:
    """Parts are named after the weights, so a reader finds the old student or the new, whole."""
    folder.mkdir(exist_ok=True)
    for name, data in [*parts.items(), (MANIFEST, manifest.encode())]:
        draft = folder / f"{name}.new"
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / name)
    for path in list(folder.iterdir()):
        if _PART.fullmatch(path.name) and path.name not in parts:
            path.unlink()


def check_enough(examples: Split, form: Form) -> None:
    truth = [each.deceptive for each in examples.held_back]
    if not _is_enough(truth):
        which = "that have a review's justification" if form == "paper" else "with words"
        raise PamasError(
            f"too few human labels to test a student: {sum(truth)} deceptive and "
            f"{len(truth) - sum(truth)} truthful are held back, and it takes {FEWEST_HELD_BACK}, "
            f"with {FEWEST_OF_A_CLASS} of each. One text in ten is held back, so label about "
            f"{10 * FEWEST_HELD_BACK} different posts {which}"
        )
    if len({each.deceptive for each in examples.taught}) < 2:
        raise PamasError("a student needs both deceptive and truthful posts to learn from")


def answers_of(student: Student, examples: Sequence[Example]) -> list[float]:
    return [student.log_odds(*each.inputs) for each in examples]


def score(truth: Sequence[bool], answers: Sequence[bool]) -> Score:
    macro_f1 = f1_score(truth, answers, average="macro", zero_division=0)
    return Score(float(accuracy_score(truth, answers)), float(macro_f1))


def calibrate(truth: Sequence[bool], log_odds: Sequence[float]) -> float:
    """The factor on the log-odds with the least log loss. It changes no decision.

    Platt's softened targets keep a perfect score from being read as certainty.
    """
    yes, no = sum(truth), len(truth) - sum(truth)
    targets = np.where(truth, (yes + 1) / (yes + 2), 1 / (no + 2))
    scaled = np.outer(_CALIBRATIONS, log_odds)
    return float(_CALIBRATIONS[(np.logaddexp(0, scaled) - targets * scaled).sum(axis=1).argmin()])


def contest(
    answers: Sequence[bool], examples: Split, form: Form, incumbent: Student | None
) -> list[Bout]:
    held_back = examples.held_back
    commoner = 2 * sum(each.deceptive for each in examples.taught) > len(examples.taught)
    rivals: dict[str, Sequence[bool | None]] = {"the commoner class": [commoner] * len(held_back)}
    if form == "paper":
        rivals["the reviews"] = [_outcome_of_review(each, commoner) for each in held_back]
    else:
        rivals["the fast path"] = [each.flagged for each in held_back]
    if incumbent:
        rivals[f"student {incumbent.name}"] = [x > 0 for x in answers_of(incumbent, held_back)]
    bouts = []
    for rival, theirs in rivals.items():
        rows = [row for row, answer in enumerate(theirs) if answer is not None]
        if _is_enough(truth := [held_back[row].deceptive for row in rows]):
            scores = (score(truth, [bool(side[row]) for row in rows]) for side in (answers, theirs))
            bouts.append(Bout(rival, len(rows), *scores))
    return bouts


def _outcome_of_review(example: Example, commoner: bool) -> bool:
    """An uncertain review leaves the fast path's verdict."""
    known = example.review and example.review.deceptive, example.flagged, commoner
    return next(bool(answer) for answer in known if answer is not None)


def _is_enough(truth: Sequence[bool]) -> bool:
    rarer = min(sum(truth), len(truth) - sum(truth))
    return len(truth) >= FEWEST_HELD_BACK and rarer >= FEWEST_OF_A_CLASS
