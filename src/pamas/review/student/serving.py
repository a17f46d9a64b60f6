"""Runs a student on one thread, with onnxruntime. As a reviewer it needs no server or budget."""

import asyncio
import re
from importlib.util import find_spec
from itertools import islice
from math import tanh
from pathlib import Path
from statistics import fmean
from threading import Lock
from typing import Self

import numpy as np

from pamas.errors import PamasError
from pamas.records import Post
from pamas.review.methods.chat import Failure
from pamas.review.methods.records import Brief, Budget, Experience, Method, Opinion
from pamas.review.student.manifest import read_manifest, read_part
from pamas.review.student.reading import Form, Reading, words_of

# A sentence, or as many of its words as make a short quotation.
_PASSAGE = re.compile(r"\S.{10,120}?(?:[.!?](?=\s)|$)|\S.{10,120}(?=\s)", re.MULTILINE)
_PASSAGES_TRIED = 3
_CHARACTERS_SEARCHED = 1000


class Student:
    """Its methods block, and may be called from any thread. Together they use one core."""

    def __init__(self, name: str, weights: bytes, reading: Reading, calibration: float) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self.name = name
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._one_at_a_time = Lock()
        self._reading = reading
        self._calibration = calibration

    @classmethod
    def load(cls, folder: Path, form: Form) -> Self:
        if not (find_spec("onnxruntime") and find_spec("tokenizers")):
            raise PamasError(
                "a student needs the evidence extra: in the checkout, pip install '.[evidence]'"
            )
        manifest = read_manifest(folder)
        if manifest.form != form:
            raise PamasError(
                f"the student in {folder} has the {manifest.form} form, not the {form} form: "
                f"keep one from `pamas distill --form {form}` in a folder of its own"
            )
        weights = read_part(folder / manifest.weights_file, manifest.weights)
        tokenizer = read_part(folder / manifest.tokenizer_file, manifest.tokenizer)
        try:
            reading = Reading(tokenizer.decode(), form, manifest.post_tokens, manifest.window)
            return cls(manifest.name, weights, reading, manifest.calibration)
        except Exception as error:  # neither library raises anything narrower
            raise PamasError(f"cannot run the student in {folder}: {error}") from None

    def chance(
        self, post: Post, image_summary: str | None = None, justification: str | None = None
    ) -> float:
        """That the post is deceptive. The post form reads only the post."""
        return 0.5 + 0.5 * tanh(self.log_odds(post, image_summary, justification) / 2)

    def log_odds(
        self, post: Post, image_summary: str | None = None, justification: str | None = None
    ) -> float:
        passages = self._reading.passages(post, image_summary, justification)
        return self._calibration * fmean(map(self._run, passages))

    def _run(self, ids: list[int]) -> float:
        """One passage a call: a quantised model's output depends on the rest of its batch."""
        with self._one_at_a_time:
            (logits,) = self._session.run(None, {"input_ids": np.array([ids], np.int64)})
        return float(logits[0, 1] - logits[0, 0])


class StudentMethod(Method):
    def __init__(self, student: Student) -> None:
        self.name = f"student/disinformation/{student.name}"
        self._student = student

    async def review(self, brief: Brief, experience: Experience, budget: Budget) -> Opinion:
        return await asyncio.to_thread(self.opinion, brief.post)

    def opinion(self, post: Post) -> Opinion:
        """This blocks."""
        if not words_of(post):
            return Opinion(None, failure=Failure.NO_WORDS.value)
        chance = self._student.chance(post)
        decision = chance > 0.5
        return Opinion(
            decision,
            _of(decision, chance),
            self._reason(post, decision),
            agents_activated=1,
            agents_total=1,
        )

    def _reason(self, post: Post, decision: bool) -> str | None:
        """The opening passage that, read alone, says the same most strongly."""
        said = f"{post.title or ''}\n{post.text or ''}"[:_CHARACTERS_SEARCHED]
        passages = (found[0].rstrip() for found in _PASSAGE.finditer(said))
        scored = [
            (_of(decision, self._student.chance(Post(post.id, text=passage))), passage)
            for passage in islice(passages, _PASSAGES_TRIED)
        ]
        chance, passage = max(scored, default=(0, ""))
        if chance <= 0.5:
            return None
        judgement = "deceptive" if decision else "truthful"
        return f'Read alone, "{passage}" is {chance:.0%} likely to be from a {judgement} post.'


def _of(decision: bool, chance: float) -> float:
    return chance if decision else 1 - chance
