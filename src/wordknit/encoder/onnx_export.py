"""Writing an encoder or a task as ONNX, and checking it against PyTorch."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn
from torch.nn import functional

from wordknit import store
from wordknit.encoder.models.zen import WordknitZenModel
from wordknit.errors import WordknitError, first_line
from wordknit.examples import MARKED_SPANS
from wordknit.inference.inputs import InputProcessor, Segment
from wordknit.inference.network import NGRAM_FILE, ONNX_FILE, Arrays, OnnxNetwork, tensors_of
from wordknit.inference.parts import Part, inputs_of

# Texts, subwords and entities of a batch. No size of the traced one is 0 or 1, or equals another.
_TRACED = 3, 9, 4
_CHECKED = (1, 1, 0), (1, 5, 1), (4, 17, 0), (5, 23, 7), (2, 300, 40)
_MOST_ERROR, _MOST_INT8_ERROR = 1e-3, 0.5  # relative to the outputs' length
_AXES = {"entity": "slots", "ngram": "ngrams", "anchor": "words", "anchors": "words"}


class _Exported(nn.Module):
    """Gives a task's logits and its encoder's outputs, for any number of entities."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        # One more empty slot, since ONNX Runtime cannot reshape a tensor that has none.
        inputs = {
            name: functional.pad(tensor, (0, 0) * (tensor.ndim - 2) + (0, 1))
            if name.startswith("entity_")
            else tensor
            for name, tensor in inputs.items()
        }
        body: dict[str, Tensor] = {}
        with self.network.base_model.register_forward_hook(lambda *call: body.update(call[2])):
            found = self.network(**inputs)
        outputs = {"logits": found["logits"]} if "logits" in found else {}
        outputs["last_hidden_state"] = body["last_hidden_state"]
        if "entity_hidden_state" in body:
            outputs["entity_hidden_state"] = body["entity_hidden_state"][:, :-1]
        return outputs


def write_onnx(network: Any, processor: InputProcessor, folder: Path, int8: bool) -> float:
    """`folder` has the config already. Return the largest error that the check found."""
    exported, path = _Exported(network).eval(), folder / ONNX_FILE
    if isinstance(body := network.base_model, WordknitZenModel):
        store.write_array(folder / NGRAM_FILE, body.ngram_encoder.tokens.numpy())
    inputs = _with_ngrams(body, tensors_of(_probe(network, processor, *_TRACED)))
    try:
        with torch.no_grad(), _quiet():
            program: Any = torch.onnx.export(
                exported,
                kwargs={"inputs": inputs},
                input_names=list(inputs),
                output_names=list(exported(inputs)),
                dynamic_shapes={"inputs": {name: _axes(name, network.config) for name in inputs}},
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise _refusal(first_line(error.__cause__ or error)) from error
    ClearMetadataAndDocStringPass()(program.model)  # tracebacks, with this machine's paths
    program.save(path)
    error_found = _checked(exported, processor, folder, _MOST_ERROR)
    if int8:
        _quantise(path)
        return _checked(exported, processor, folder, _MOST_INT8_ERROR)
    return error_found


def _axes(name: str, config: Any) -> dict[int, str]:
    if name.startswith("anchor") and config.task in MARKED_SPANS:
        return {0: "batch"}
    return {0: "batch", 1: _AXES.get(name.partition("_")[0], "tokens")}


def _quantise(path: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    with _quiet():  # 7 bits for the weights, or sums overflow on a CPU without VNNI
        quantize_dynamic(path, path, ["MatMul"], per_channel=True, reduce_range=True)
    path.with_name(f"{path.name}.data").unlink(missing_ok=True)  # the weights of a large model


@torch.no_grad()
def _checked(exported: _Exported, processor: InputProcessor, folder: Path, most: float) -> float:
    network, session, errors = exported.network, OnnxNetwork(folder, threads=1), []
    for shape in _CHECKED:
        inputs = _probe(network, processor, *shape)
        expected = exported(tensors_of(inputs))
        for (name, tensor), found in zip(
            expected.items(), session.run(inputs, list(expected)), strict=True
        ):
            # What lies in the padding is nobody's answer.
            kept = inputs["attention_mask"] > 0 if name == "last_hidden_state" else ...
            wanted = tensor.numpy()[kept]
            errors.append(np.linalg.norm(found[kept] - wanted) / np.linalg.norm(wanted).clip(1))
    if not (error := float(np.max(errors))) <= most:
        raise _refusal(f"Its outputs differ from PyTorch's by {error:.1%}.")
    return error


def _probe(network: Any, processor: InputProcessor, texts: int, length: int, links: int) -> Arrays:
    """Make a batch of random subwords and entities. Each text has fewer than the one before."""
    noise, table = np.random.default_rng(0), processor.table
    kind: Any = getattr(network.config, "task", None)
    sides, ngrams = 1 + (kind == "pair"), getattr(network.base_model, "ngram_encoder", None)
    length = min(length, (network.config.max_tokens - processor.special_tokens(sides)) // sides)

    def part(size: int, count: int) -> Part:
        ids = noise.choice(processor.ordinary_ids, size).tolist()
        if ngrams is not None:
            ids = [at for at in ngrams.tokens[:size].ravel().tolist() if at >= 0] + ids
        positions = sorted(noise.integers(size, size=count).tolist())
        rows = noise.integers(len(table or "."), size=count).tolist()
        segment = Segment(ids[:size], positions, rows, [1] * count, noise.random(count).tolist())
        spans = size - size // 4 if kind == "tagging" else MARKED_SPANS.get(kind, 0)
        anchors, slots = noise.integers(size, size=spans), noise.integers(-1, count, size=spans)
        return Part((segment,) * sides, (), anchors.tolist(), slots.tolist())

    cut = [[part(max(length - at, 1), max(links - at, 0))] for at in range(texts)]
    return inputs_of(cut, processor, table)


def _with_ngrams(body: Any, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
    """ZEN's lookup stays outside the graph. What is traced needs only their shapes."""
    if not isinstance(body, WordknitZenModel):
        return inputs
    ids = torch.full((len(inputs["input_ids"]), 6), -1)
    return inputs | {"ngram_ids": ids, "ngram_spans": ids.new_zeros(*ids.shape, 2)}


def _refusal(cause: str) -> WordknitError:
    return WordknitError(
        f"This model cannot be written as ONNX. {cause}\n"
        "Export it without --int8, or without --format, as a folder for PyTorch."
    )


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser give advice that is for their own developers."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
