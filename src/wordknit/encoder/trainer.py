"""An unfinished pretraining or fine-tuning on disk, which goes on as if it had never stopped."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from wordknit.checkpoint import Checkpoint
from wordknit.encoder.optimiser import Optimiser
from wordknit.runtime.cluster import cluster
from wordknit.runtime.threads import deferred_interrupt

_STATE = "state.safetensors"
_BEST = "best.safetensors"
_RANDOM = "random"


class _AbandonedError(Exception):
    pass


class Steps:
    """A run's state between two steps. `position` returns the part of it that is no tensor."""

    def __init__(
        self,
        network: Any,
        optimiser: Optimiser,
        checkpoint: Checkpoint | None,
        position: Callable[[], dict[str, Any]],
    ) -> None:
        self._network, self._optimiser = network, optimiser
        self._checkpoint, self._position = checkpoint, position
        self._device: str = network.device.type
        self._generator: Any = torch.cuda if self._device == "cuda" else torch
        self._random: Tensor = self._generator.get_rng_state()
        self._was_interrupted: Callable[[], bool] = lambda: False
        self.best: dict[str, Tensor] = {}  # the weights that a fine-tuning will end with

    def restore(self) -> None:
        """On another kind of device, the run goes on with other dropout."""
        assert self._checkpoint, "only that gives a position to go on from"
        with self._checkpoint.reading() as (folder, _):
            tensors = load_file(folder / _STATE)
            self._optimiser.restore(
                {key: own for key, own in tensors.items() if not key.startswith(_RANDOM)}
            )
            self._random = tensors.get(f"{_RANDOM}/{self._device}", self._random).clone()
            self._generator.set_rng_state(self._random)
            if (folder / _BEST).exists():
                self.best = {name: own.clone() for name, own in load_file(folder / _BEST).items()}

    @contextmanager
    def running(self) -> Iterator[None]:
        """Ctrl-C gives up the step under way, which may take many seconds, and saves the last."""
        with deferred_interrupt() as self._was_interrupted:
            if cluster().size > 1:  # the others would be left waiting, so all stop in `count_one`
                yield
                return
            with _stopping_between_layers(self._network, self._was_interrupted):
                yield
            if self._was_interrupted():
                self._save()

    def count_one(self) -> None:
        self._random = self._generator.get_rng_state()
        if cluster().size > 1 and cluster().summed([self._was_interrupted()]).any():
            self._save()
            cluster().wait()
            raise KeyboardInterrupt
        if self._checkpoint and self._checkpoint.is_due():
            self._save()

    def _save(self) -> None:
        if not self._checkpoint or not cluster().is_leader:
            return
        state = self._optimiser.state() | {f"{_RANDOM}/{self._device}": self._random}

        def fill(folder: Path) -> None:
            for name, tensors in ((_STATE, state), (_BEST, self.best)):
                if own := {key: tensor.cpu().contiguous() for key, tensor in tensors.items()}:
                    save_file(own, folder / name)

        self._checkpoint.write(self._position(), fill)


@contextmanager
def _stopping_between_layers(network: nn.Module, is_asked: Callable[[], bool]) -> Iterator[None]:
    """Leave the block from within a pass, forward or back. No weight changes during either."""

    def check(*_: object) -> None:
        if is_asked():
            raise _AbandonedError

    with ExitStack() as hooks, suppress(_AbandonedError):
        for layer in network.modules():
            if isinstance(layer, nn.LayerNorm):
                hooks.enter_context(layer.register_forward_pre_hook(check))
                hooks.enter_context(layer.weight.register_hook(check))
        yield
