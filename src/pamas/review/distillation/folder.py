"""Puts a student in its folder, so that a reader finds the old one or the new, never a mixture."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pamas.errors import PamasError
from pamas.review.student.manifest import MANIFEST, Manifest

CANDIDATE = "candidate"

_PART = re.compile(r"student-[0-9a-f]{10}\.(onnx|tokenizer\.json|examples\.jsonl)(\.new)?")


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
    """Parts are named after the weights, so replacing the manifest is the one step that counts."""
    folder.mkdir(exist_ok=True)
    for name, data in [*parts.items(), (MANIFEST, manifest.encode())]:
        transaction = folder / f"{name}.new"
        with transaction.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        transaction.replace(folder / name)
    for path in list(folder.iterdir()):
        if _PART.fullmatch(path.name) and path.name not in parts:
            path.unlink()
