"""The three small models: BERT or RoBERTa, as ONNX graphs with 8-bit weights, without torch.

They read one text a call: padding is slower, and would make a score depend on its batch.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
import orjson
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from pamas.errors import PamasError

Vector = NDArray[np.float32]

_FILES = ["config.json", "model.safetensors", "tokenizer.json"]
_MOST_TOKENS = 192
# Cutting first keeps the tokenizer from reading a long text only to drop it.
_MOST_CHARACTERS = 10 * _MOST_TOKENS
Weights = Mapping[str, NDArray[Any]]

ARCHITECTURES = ("bert", "roberta", "xlm-roberta")
# With seven bits, no sum overflows on processors that lack VNNI.
_LARGEST_WEIGHT = 63
_IR_VERSION = 9


class Stance(NamedTuple):
    entailment: float
    contradiction: float


class _Encoder:
    """Runs on one thread."""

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


def graph_of(config: Mapping[str, Any], weights: Weights, with_head: bool) -> bytes:
    """From one text's `ids` and `types` to its logits, or else to a vector for each token."""
    graph = _Graph(config, weights)
    states = graph.embed()
    for number in range(config["num_hidden_layers"]):
        states = graph.layer(f"encoder.layer.{number}", states)
    return graph.finish(graph.head(states) if with_head else states)


class _Graph:
    def __init__(self, config: Mapping[str, Any], weights: Weights) -> None:
        self._config = config
        self._is_bert = config["model_type"] == "bert"
        prefix = "bert." if self._is_bert else "roberta."
        self._weights = {name.removeprefix(prefix): each for name, each in weights.items()}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def embed(self) -> str:
        def table(name: str) -> NDArray[Any]:
            return self._weights[f"embeddings.{name}_embeddings.weight"]

        # RoBERTa counts positions from just after its padding token.
        first = 0 if self._is_bert else self._config["pad_token_id"] + 1
        length = self._op("Shape", "ids", start=1)
        positions = self._op("Slice", table("position")[first:], np.array([0]), length)
        kinds = self._op("Gather", table("token_type"), "types")
        words = self._op("Gather", table("word"), "ids")
        return self._normed("embeddings", words, self._op("Add", kinds, positions))

    def layer(self, name: str, states: str) -> str:
        views = [
            self._dense(f"{name}.attention.self.{x}", states) for x in ("query", "key", "value")
        ]
        heads = self._config["num_attention_heads"]
        attended = self._op("MultiHeadAttention", *views, domain="com.microsoft", num_heads=heads)
        attended = self._dense(f"{name}.attention.output.dense", attended)
        states = self._normed(f"{name}.attention.output", attended, states)
        wide = self._op("Gelu", self._dense(f"{name}.intermediate.dense", states))
        return self._normed(f"{name}.output", self._dense(f"{name}.output.dense", wide), states)

    def head(self, states: str) -> str:
        pooler, last = (
            ("pooler.dense", "classifier")
            if self._is_bert
            else ("classifier.dense", "classifier.out_proj")
        )
        first_token = self._op("Gather", states, np.array(0), axis=1)
        pooled = self._op("Tanh", self._dense(pooler, first_token))
        weight, bias = self._weights[f"{last}.weight"], self._weights[f"{last}.bias"]
        return self._op("Gemm", pooled, weight, bias, transB=1)

    def finish(self, result: str) -> bytes:
        declare, kinds = onnx.helper.make_tensor_value_info, onnx.TensorProto
        inputs = [declare(name, kinds.INT64, [1, "tokens"]) for name in ("ids", "types")]
        outputs = [declare(result, kinds.FLOAT, None)]
        graph = onnx.helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        opsets = [onnx.helper.make_opsetid("", 20), onnx.helper.make_opsetid("com.microsoft", 1)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())

    def _dense(self, name: str, states: str) -> str:
        weight = self._weights[f"{name}.weight"].astype(np.float32).T
        scale = np.maximum(abs(weight).max(axis=0), 1e-9) / _LARGEST_WEIGHT
        parts = np.rint(weight / scale).astype(np.int8), scale, "", self._weights[f"{name}.bias"]
        return self._op("DynamicQuantizeMatMul", states, *parts, domain="com.microsoft")

    def _normed(self, name: str, first: str, second: str) -> str:
        gain, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        total, epsilon = self._op("Add", first, second), self._config["layer_norm_eps"]
        return self._op("LayerNormalization", total, gain, bias, epsilon=epsilon)

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"node{len(self._nodes)}"
        self._nodes.append(onnx.helper.make_node(kind, names, [result], **attributes))
        return result

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        self._constants.append(onnx.numpy_helper.from_array(array, name))
        return name
