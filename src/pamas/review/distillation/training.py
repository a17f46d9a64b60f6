"""Fine-tunes a pretrained encoder to tell deceptive from truthful, and writes it as ONNX."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from math import ceil
from pathlib import Path
from random import Random
from time import monotonic

import onnx
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from torch.nn.utils.rnn import pad_sequence

from pamas.errors import PamasError
from pamas.review.student import Recipe

# Token ids, and whether the post is deceptive.
Row = tuple[list[int], bool]

_WINDOW = 512
_WARM_UP = 0.1
# Rows are sorted by length within this many batches, so that little of a batch is padding.
_BATCHES_SORTED = 50
_SECONDS_BETWEEN_REPORTS = 10


class Trainee:
    def __init__(self, recipe: Recipe, device: str) -> None:
        self._recipe = recipe
        self.device = _find(device)
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        torch.manual_seed(recipe.seed)
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(recipe.model)
            self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
                recipe.model, num_labels=2, ignore_mismatched_sizes=True, dtype=torch.float32
            )
            self.tokenizer: str = tokenizer.backend_tokenizer.to_str()
            self._padding: int = self.model.config.pad_token_id
            # RoBERTa numbers its positions from 2.
            positions = self.model.config.max_position_embeddings - 2
        except Exception as error:  # each loader has errors of its own
            cause = str(error).partition("\n")[0]
            raise PamasError(f'cannot load the model "{recipe.model}": {cause}') from None
        if self._padding is None or tokenizer.num_special_tokens_to_add() != 2:
            raise PamasError(f'"{recipe.model}" is not an encoder like BERT or RoBERTa')
        self.window: int = min(_WINDOW, positions)

    def train(self, rows: Sequence[Row], say: Callable[[str], None]) -> int:
        """Returns the number of steps."""
        recipe, model = self._recipe, self.model.to(self.device).train()
        steps = max(recipe.min_steps, recipe.epochs * ceil(len(rows) / recipe.batch))
        # They are half of the weights, and a batch touches few of them.
        model.get_input_embeddings().requires_grad_(False)
        weights = [each for each in model.parameters() if each.requires_grad]
        optimiser = torch.optim.AdamW(weights, recipe.rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / (_WARM_UP * steps), _left(step, steps))
        )
        is_fast = _has_bfloat16(self.device)
        precision = "bfloat16" if is_fast else "float32"
        say(f"Training on {self.device} in {precision}: {steps:,} steps.")
        began = reported = monotonic()
        losses: list[float] = []
        for step, batch in enumerate(islice(_batches(rows, recipe), steps), start=1):
            with torch.autocast(self.device.type, torch.bfloat16, enabled=is_fast):
                loss = model(**self._tensors(batch)).loss
            if not loss.isfinite():
                raise PamasError(f"training diverged at step {step}: give a lower --rate")
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            losses.append(loss.item())
            if (now := monotonic()) - reported > _SECONDS_BETWEEN_REPORTS or step == steps:
                left, mean = (now - began) * (steps / step - 1), sum(losses) / len(losses)
                say(f"Step {step:,} of {steps:,}: loss {mean:.3f}, {left:,.0f} s to go.")
                reported, losses = now, []
        model.cpu().eval()
        return steps

    def _tensors(self, batch: list[Row]) -> dict[str, torch.Tensor]:
        ids = [torch.tensor(tokens) for tokens, _ in batch]
        tensors = {
            "input_ids": pad_sequence(ids, True, self._padding),
            "attention_mask": pad_sequence([torch.ones_like(each) for each in ids], True),
            "labels": torch.tensor([int(deceptive) for _, deceptive in batch]),
        }
        return {name: tensor.to(self.device) for name, tensor in tensors.items()}


def _left(step: int, steps: int) -> float:
    return (1 - step / steps) / (1 - _WARM_UP)


def _batches(rows: Sequence[Row], recipe: Recipe) -> Iterator[list[Row]]:
    """Epoch after epoch."""
    random, size = Random(recipe.seed), recipe.batch
    while True:
        order, batches = random.sample(rows, len(rows)), list[list[Row]]()
        for start in range(0, len(order), size * _BATCHES_SORTED):
            pool = sorted(order[start : start + size * _BATCHES_SORTED], key=lambda r: len(r[0]))
            batches += (pool[first : first + size] for first in range(0, len(pool), size))
        yield from random.sample(batches, len(batches))


def _find(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        torch.zeros(1, device=name).item()
    except Exception as error:  # each backend has errors of its own
        cause = str(error).partition("\n")[0]
        raise PamasError(f'cannot train on the device "{name}": {cause}') from None
    return torch.device(name)


def _has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class _Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.model(input_ids=input_ids).logits
        return logits


def export(model: torch.nn.Module, sample: list[int], folder: Path) -> dict[str, Path]:
    """Each file by its precision. The model takes one passage of any length."""
    whole, small = folder / "float32.onnx", folder / "int8.onnx"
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
        onnx.save(graph, whole)
        # Weights of 7 bits cannot overflow on a processor without VNNI.
        quantize_dynamic(whole, small, ["MatMul", "Gather"], per_channel=True, reduce_range=True)
    return {"float32": whole, "int8": small}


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
