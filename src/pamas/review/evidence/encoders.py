"""The three small models, each run by ONNX Runtime on one thread.

They read one text a call: padding is slower, and would make a score depend on its batch.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import orjson
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from pamas.errors import PamasError
from pamas.review.evidence.onnx_graph import ARCHITECTURES, graph_of

Vector = NDArray[np.float32]

_FILES = ["config.json", "model.safetensors", "tokenizer.json"]
_MOST_TOKENS = 192
# Cutting first keeps the tokenizer from reading a long text only to drop it.
_MOST_CHARACTERS = 10 * _MOST_TOKENS


class Stance(NamedTuple):
    entailment: float
    contradiction: float


class _Encoder:
    _has_head = True

    def __init__(self, name: str) -> None:
        try:
            folder = Path(name if Path(name).is_dir() else _download(name))
            self._config = config = orjson.loads((folder / "config.json").read_bytes())
            if config["model_type"] not in ARCHITECTURES or config["hidden_act"] != "gelu":
                raise ValueError(f"only these architectures run here: {', '.join(ARCHITECTURES)}")
            graph = graph_of(config, load_file(folder / "model.safetensors"), self._has_head)
            self._tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text("utf-8"))
        except KeyError as error:
            raise PamasError(f"cannot use the model {name}: it has no {error}") from None
        except (OSError, ValueError, TypeError, SafetensorError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise PamasError(f"cannot load the model {name}: {cause}") from None
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def _run(self, first: str, second: str | None = None) -> NDArray[Any]:
        tokens = self._tokenizer.encode(
            first[:_MOST_CHARACTERS], second and second[:_MOST_CHARACTERS]
        )
        types = np.minimum([tokens.type_ids], self._config["type_vocab_size"] - 1)
        result: NDArray[Any] = self._session.run(None, {"ids": [tokens.ids], "types": types})[0][0]
        return result


class Embedder(_Encoder):
    _has_head = False

    def embed(self, text: str) -> Vector:
        """Of length 1."""
        mean = self._run(text).mean(axis=0)
        unit: Vector = mean / np.linalg.norm(mean)
        return unit


class Reranker(_Encoder):
    def relevance(self, query: str, passage: str) -> float:
        """In log-odds."""
        return float(self._run(query, passage)[-1])


class Entailer(_Encoder):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        places = {word.lower(): int(n) for n, word in self._config.get("id2label", {}).items()}
        if not places.keys() >= set(Stance._fields):
            raise PamasError(f"cannot use the model {name}: it does not judge entailment")
        self._places = [places[word] for word in Stance._fields]

    def stance(self, premise: str, hypothesis: str) -> Stance:
        logits = self._run(premise, hypothesis)
        odds = np.exp(logits - logits.max())
        return Stance(*(odds / odds.sum())[self._places].tolist())


def _download(name: str) -> str:
    """A whole copy is never refreshed: an index's vectors must not change under it."""
    with suppress(OSError):
        folder = snapshot_download(name, allow_patterns=_FILES, local_files_only=True)
        if all(Path(folder, file).is_file() for file in _FILES):
            return folder
    return snapshot_download(name, allow_patterns=_FILES)


# Sessions may be shared between threads, and take a second or so to build.
load_embedder, load_reranker, load_entailer = cache(Embedder), cache(Reranker), cache(Entailer)
