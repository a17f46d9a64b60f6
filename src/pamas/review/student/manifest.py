"""The file that says which student a folder holds, and how it came to be there."""

from hashlib import blake2b
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from pamas.errors import PamasError, check_format
from pamas.review.student.reading import Form

STUDENT_FORMAT = 1
MANIFEST = "student.json"

Digest = Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]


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
    def weights_file(self) -> str:
        return f"student-{self.name}.onnx"

    @property
    def tokenizer_file(self) -> str:
        return f"student-{self.name}.tokenizer.json"

    @property
    def examples_file(self) -> str:
        return f"student-{self.name}.examples.jsonl"

    @property
    def files(self) -> tuple[str, ...]:
        return self.weights_file, self.tokenizer_file, self.examples_file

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
    try:
        data = path.read_bytes()
    except OSError as error:
        raise PamasError(f"cannot read {path}: {error.strerror}") from None
    if digest(data) != expected:
        raise PamasError(f"{path} is damaged: its digest is not the one in {MANIFEST}")
    return data
