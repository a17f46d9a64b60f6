"""Writes a trained model as ONNX, in float32 and in int8."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic

from pamas.errors import PamasError


class _Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.model(input_ids=input_ids).logits
        return logits


def export(model: torch.nn.Module, sample: list[int], folder: Path) -> dict[str, Path]:
    """Each file by its precision. The model takes one passage of any length."""
    files = {precision: folder / f"{precision}.onnx" for precision in ("float32", "int8")}
    with _quiet():
        try:
            program = torch.onnx.export(
                _Logits(model).eval(),
                (torch.tensor([sample]),),
                input_names=["input_ids"],
                dynamic_shapes=[{1: torch.export.Dim.DYNAMIC}],
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).partition("\n")[0]
            raise PamasError(f"this model cannot be exported to ONNX: {cause}") from None
        assert program
        graph = program.model_proto
        # The quantiser infers shapes afresh, and trips over the exporter's.
        del graph.graph.value_info[:]
        for node in graph.graph.node:
            # Stack traces, with this machine's paths.
            del node.metadata_props[:]
        onnx.save(graph, files["float32"])
        # Weights of 7 bits cannot overflow on a processor without VNNI.
        quantize_dynamic(
            files["float32"],
            files["int8"],
            ["MatMul", "Gather"],
            per_channel=True,
            reduce_range=True,
        )
    return files


@contextmanager
def _quiet() -> Iterator[None]:
    """Both tools give advice that is meant for whoever calls them."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
