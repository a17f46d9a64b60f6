"""A small model, distilled from reviews and labels. As a reviewer it needs no server or budget."""

import asyncio
import re
from hashlib import blake2b
from importlib.util import find_spec
from itertools import islice
from math import tanh
from pathlib import Path
from statistics import fmean
from threading import Lock
from typing import Annotated, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct

from pamas.errors import PamasError, check_format, failing_as
from pamas.records import Post
from pamas.review.methods.records import Brief, Budget, Experience, Failure, Method, Opinion

STUDENT_FORMAT = 1
MANIFEST = "student.json"

Digest = Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]
Form = Literal["post", "paper"]

_LINK = re.compile(r"https?://([^\s/?#]*)\S*")
# More than a token ever holds in practice, so the rest of a long text need not be tokenised.
_CHARACTERS_A_TOKEN = 20
# A sentence, or as many of its words as make a short quotation.
_PASSAGE = re.compile(r"\S.{10,120}?(?:[.!?](?=\s)|$)|\S.{10,120}(?=\s)", re.MULTILINE)
_PASSAGES_TRIED = 3
_CHARACTERS_SEARCHED = 1000


class Recipe(Struct, frozen=True):
    """How a student is trained."""

    form: Form = "post"
    # A name on the Hugging Face hub, or a folder.
    model: str = "distilbert/distilroberta-base"
    epochs: int = 2
    # A small archive is gone through more often, until it has had this many.
    min_steps: int = 60
    rate: float = 1e-4
    post_tokens: int = 128
    batch: int = 32
    seed: int = 0


class Score(Struct, frozen=True):
    accuracy: float
    macro_f1: float


class Bout(Struct, frozen=True):
    """The student and one rival, on the same held-back human labels."""

    rival: str
    labels: int
    ours: Score
    theirs: Score

    @property
    def is_won(self) -> bool:
        return self.ours.macro_f1 > self.theirs.macro_f1


class Counts(Struct, frozen=True):
    human_labelled: int
    model_labelled: int
    held_back: int


class Manifest(Struct, frozen=True, kw_only=True):
    """Says which student a folder holds, and how it came to be there."""

    format: int = STUDENT_FORMAT
    form: Form
    base_model: str
    weights: Digest
    tokenizer: Digest
    post_tokens: Annotated[int, Meta(gt=0)]
    window: Annotated[int, Meta(ge=16)]
    # Multiplies the model's log-odds.
    calibration: Annotated[float, Meta(gt=0)]
    precision: str
    # Of each export that was tried, by its precision.
    held_back: dict[str, Score]
    bouts: list[Bout]
    examples: Counts
    training: dict[str, int | float | str]

    @property
    def name(self) -> str:
        return self.weights[:10]

    @property
    def files(self) -> list[str]:
        """Those of the weights, the tokenizer and the examples."""
        return [f"student-{self.name}.{x}" for x in ("onnx", "tokenizer.json", "examples.jsonl")]

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


class _Version(Struct):
    format: int


def digest(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        text = path.read_text("utf-8-sig")
        check_format(str(path), msgspec.json.decode(text, type=_Version).format, STUDENT_FORMAT)
        return msgspec.json.decode(text, type=Manifest)
    except FileNotFoundError:
        raise PamasError(
            f"there is no student in {folder}: `pamas distill --out {folder}` trains one"
        ) from None
    except OSError as error:
        raise PamasError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise PamasError(f"{path} is damaged: {error}") from None


def read_part(path: Path, expected: str) -> bytes:
    with failing_as(f"cannot read {path}"):
        data = path.read_bytes()
    if digest(data) != expected:
        raise PamasError(f"{path} is damaged: its digest is not the one in {MANIFEST}")
    return data


def words_of(post: Post) -> str:
    r"""Headline and text. A link is cut to its host: its path costs many tokens and says little.

    >>> words_of(Post("p", title="Cure  found", text="See https://t.co/x1Yz now"))
    'Cure found\nSee t.co now'
    """
    parts = (" ".join(_LINK.sub(r"\1", part or "").split()) for part in (post.title, post.text))
    return "\n".join(filter(None, parts))


class Reading:
    """What a student reads. Training and serving share this, so both see the same tokens.

    `tokenizer` is a tokenizer.json. The model takes `window` tokens, `post_tokens` of a post.
    """

    def __init__(self, tokenizer: str, form: Form, post_tokens: int, window: int) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A post that spells out a separator does not get one.
        self._tokenizer.encode_special_tokens = True
        self._form = form
        self._post_tokens = post_tokens
        marks: list[int] = self._tokenizer.encode("").ids
        self._opening, self._closing = marks[:-1], marks[-1:]
        self._room = window - len(marks) - 2 * (form == "paper")

    def passages(
        self, post: Post, image_summary: str | None, justification: str | None
    ) -> list[list[int]]:
        """Token ids. The post and the image summary make room for the justification.

        There is one passage, unless the justification is too long for one: then each has a part.
        """
        if self._form == "post":
            said = self._start(words_of(post), min(self._post_tokens, self._room))
            return [self._opening + said + self._closing]
        reasons = self._ids(justification or "")
        share = self._room * 3 // 4
        left = self._room - min(len(reasons), share)
        image = self._start(image_summary or "", left // 4)
        said = self._start(words_of(post), min(self._post_tokens, left - len(image)))
        head = self._opening + said + self._closing + image + self._closing
        starts = range(0, len(reasons) or 1, share)
        return [head + reasons[start : start + share] + self._closing for start in starts]

    def _start(self, text: str, tokens: int) -> list[int]:
        return self._ids(text[: tokens * _CHARACTERS_A_TOKEN])[:tokens]

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)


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
        weights = read_part(folder / manifest.files[0], manifest.weights)
        tokenizer = read_part(folder / manifest.files[1], manifest.tokenizer)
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
        confidence, reason = _of(decision, chance), self._reason(post, decision)
        return Opinion(decision, confidence, reason, agents_activated=1, agents_total=1)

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
