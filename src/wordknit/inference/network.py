"""Running a network on arrays: a PyTorch module, or its export in ONNX Runtime."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.errors import SettingsError
from wordknit.examples import MARKED_SPANS
from wordknit.inference.ngrams import lexicon_of, matched_ngrams
from wordknit.runtime.devices import check_device
from wordknit.runtime.threads import thread_count

if TYPE_CHECKING:
    from torch import Tensor

Arrays: TypeAlias = dict[str, NDArray[Any]]

ONNX_FILE, NGRAM_FILE = "model.onnx", "ngrams.npy"

_CPU, _GPU = "CPUExecutionProvider", "CUDAExecutionProvider"

# Unless this is set before it starts, ONNX Runtime reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class OnnxNetwork:
    def __init__(self, folder: Path, device: str = "cpu", threads: int | None = None) -> None:
        import onnxruntime

        self.config = plain_config(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count(threads)  # its default ignores `taskset`
        # Threads that wait by spinning would take the linker's core between two passes.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = providers_for(device)
        self._session = onnxruntime.InferenceSession(folder / ONNX_FILE, options, providers)
        self._inputs = [given.name for given in self._session.get_inputs()]
        if "ngram_ids" in self._inputs:
            self._lexicon = lexicon_of(store.read_array(folder / NGRAM_FILE))

    def run(self, inputs: Mapping[str, NDArray[Any]], outputs: Sequence[str]) -> Any:
        ids = inputs["input_ids"]
        # A task's tokens can be had without marking a span.
        unmarked = np.full(
            (len(ids), MARKED_SPANS.get(vars(self.config).get("task", "text"), 1)), -1
        )
        given = {"anchors": unmarked, "anchor_slots": unmarked, **inputs}
        if "ngram_ids" in self._inputs:
            unpadded = np.where(inputs["attention_mask"], ids, -1)
            given["ngram_ids"], given["ngram_spans"] = matched_ngrams(self._lexicon, unpadded)
        return self._session.run(list(outputs), {name: given[name] for name in self._inputs})


def providers_for(device: str) -> list[str]:
    import onnxruntime

    has_gpu = _GPU in onnxruntime.get_available_providers()
    if device != "cuda":
        check_device(device)
    elif not has_gpu:
        raise SettingsError(
            "This ONNX Runtime has no CUDA support. Install onnxruntime-gpu in place of "
            "onnxruntime, or use --device cpu."
        )
    return [_GPU] * (has_gpu and device in ("auto", "cuda")) + [_CPU]


def plain_config(folder: Path) -> Any:
    """Read a `transformers` config without that library, which would import torch."""
    values = store.read_json(folder / "config.json")
    values.setdefault("max_tokens", values["max_position_embeddings"])  # in format 1
    values["id2label"] = {int(at): label for at, label in values.get("id2label", {}).items()}
    return SimpleNamespace(**values)


def run_network(network: Any, inputs: Arrays, *outputs: str) -> list[NDArray[np.float32]]:
    """Return the outputs of these names."""
    if isinstance(network, OnnxNetwork):
        return list(network.run(inputs, outputs))
    import torch

    with torch.inference_mode():
        found = network.eval()(**tensors_of(inputs, network.device))
    return [found[name].float().cpu().numpy() for name in outputs]


def tensors_of(arrays: Arrays, device: Any = "cpu") -> dict[str, "Tensor"]:
    import torch

    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def groups_by_length(lengths: Sequence[int], most: int) -> Iterator[list[int]]:
    """Group the indices, shortest first, so that no group is padded to over `most` subwords."""
    group: list[int] = []
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[at] > most:
            yield group
            group = []
        group.append(at)
    if group:
        yield group
