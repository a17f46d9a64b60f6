"""Keeps the opinions of an evaluation as they come, so that none is paid for twice."""

from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import msgspec

from pamas.errors import PamasError
from pamas.review.methods.methods import endpoints_of
from pamas.review.methods.options import MethodOptions
from pamas.review.methods.records import Brief, MethodName, Opinion, Task

# With the endpoints, these decide what a model is asked. Keys and waiting times do not.
_DECISIVE = {"reply_tokens", "post_characters", "temperature", "rounds", "whole_tree_share"}


class _Line(msgspec.Struct):
    brief: str
    opinion: Opinion


class Journal:
    """One file for each method, task and settings. It holds figures, and no post's words."""

    def __init__(
        self,
        folder: Path,
        options: MethodOptions,
        name: MethodName,
        task: Task,
        more: object = None,
    ) -> None:
        models = {
            role: (each.url, each.model) for role, each in endpoints_of(options, name).items()
        }
        run = _digest(
            [
                version("pamas"),
                models,
                options.model_dump(include=_DECISIVE),
                more,
                _local_parts(options, name),
            ]
        )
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
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(data)
        except OSError as error:
            raise PamasError(f"cannot write {self.path}: {error.strerror}") from None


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
