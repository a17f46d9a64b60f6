"""Turns a BERT or RoBERTa checkpoint into an ONNX graph with 8-bit weights, without torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Weights = Mapping[str, NDArray[Any]]

ARCHITECTURES = ("bert", "roberta", "xlm-roberta")
# With seven bits, no sum overflows on processors that lack VNNI.
_LARGEST_WEIGHT = 63
_IR_VERSION = 9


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
