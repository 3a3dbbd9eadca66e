"""An unfinished pretraining on disk, from which it goes on as if it had never stopped."""

from typing import Any

import torch
from safetensors.torch import load_file, save_file

from wordknit.checkpoint import Checkpoint
from wordknit.encoder.optimising import Optimiser

_STATE = "state.safetensors"
_RANDOM = "random"


def save_progress(
    checkpoint: Checkpoint, optimiser: Optimiser, place: torch.device, position: dict[str, Any]
) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in optimiser.state().items()}
    random = torch.cuda.get_rng_state() if place.type == "cuda" else torch.get_rng_state()
    with checkpoint.saving(position) as folder:
        save_file(tensors | {f"{_RANDOM}/{place.type}": random}, folder / _STATE)


def restore_progress(checkpoint: Checkpoint, optimiser: Optimiser, place: torch.device) -> None:
    """On another kind of device, the run goes on with other dropout."""
    with checkpoint.reading() as (folder, _):
        tensors = load_file(folder / _STATE)
        optimiser.restore({key: own for key, own in tensors.items() if not key.startswith(_RANDOM)})
        if (random := tensors.get(f"{_RANDOM}/{place.type}")) is not None:
            (torch.cuda.set_rng_state if place.type == "cuda" else torch.set_rng_state)(random)
