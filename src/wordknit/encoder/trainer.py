"""The one trainer, for pretraining and fine-tuning. A resumed run equals an unbroken one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from wordknit.checkpoint import Checkpoint
from wordknit.encoder.dropout import quick_dropout
from wordknit.encoder.optimiser import Optimiser
from wordknit.progress import Bar, note
from wordknit.runtime.budget import share_of_the_rest
from wordknit.runtime.cluster import ALONE, Cluster
from wordknit.runtime.threads import deferred_interrupt

Batch = TypeVar("Batch")

_BUDGET_SHARE = 0.97  # the rest is for saving
_BEST, _RANDOM = "best/", "random/"


class TrainingModule(ABC, Generic[Batch]):
    """What is trained and how, as in Lightning. `Trainer` does the rest."""

    network: Any
    optimiser: Optimiser
    #: A dataclass of JSON's types. With the weights, it is all that a run needs to go on.
    progress: Any
    #: The weights that the run will end with, if those may be other than the last.
    best_weights: dict[str, Tensor]

    @property
    @abstractmethod
    def step(self) -> int:
        """The number of finished steps."""

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """Yield the batches from `step` on."""

    @abstractmethod
    def backward(self, batch: Batch) -> Tensor:
        """Leave the batch's gradients on the weights. Return this process's part of each loss."""

    @abstractmethod
    def record(self, batch: Batch, losses: list[float]) -> None:
        """Count a step in `progress`."""

    @abstractmethod
    def status(self) -> str:
        """Return the figures for the progress bar."""

    def should_stop(self) -> bool:
        """Asked between steps, and after the last: the place to validate."""
        return False


class Trainer:
    """Takes the steps, within the budget, and keeps a checkpoint, also at Ctrl-C."""

    def __init__(
        self,
        module: TrainingModule[Any],
        title: str,
        checkpoint: Checkpoint | None = None,
        cluster: Cluster = ALONE,
    ) -> None:
        self._module, self._title, self._cluster = module, title, cluster
        self._checkpoint = checkpoint
        device = module.network.device.type
        self._generator: Any = torch if device == "cpu" else torch.get_device_module(device)
        # As it was after the last finished step. A run on another kind of device has other dropout.
        self._random_key, self._random = _RANDOM + device, self._generator.get_rng_state()

    def fit(self) -> None:
        """`module.progress` must be the checkpoint's position, if that has one."""
        module, cluster = self._module, self._cluster
        steps, allowed = module.optimiser.steps, share_of_the_rest(_BUDGET_SHARE)
        if module.step:
            note(f"{self._title}: resuming a cut-off run at {module.step / steps:.0%}")
            self._restore()
        batches = module.batches()
        following = next(batches, None)
        with (
            Bar(self._title, "steps", steps, module.step) as bar,
            self._interruptible() as pressed,
            quick_dropout(module.network),
        ):
            while not module.should_stop() and following is not None:
                batch, local_losses = following, module.backward(following)
                following = next(batches, None)  # made while a GPU is busy with this one
                signals = [*local_losses.tolist(), allowed.seconds_left() <= 0]
                *losses, is_late = cluster.all_reduce(signals).tolist()
                module.optimiser.descend(module.step, sum(losses))
                module.record(batch, losses)
                self._random = self._generator.get_rng_state()
                bar.advance(1, module.status())
                if cluster.all_reduce([pressed()]).any():
                    self._save()
                    cluster.barrier()
                    raise KeyboardInterrupt
                if self._checkpoint and self._checkpoint.is_due():
                    self._save()
                if is_late and following is not None:
                    allowed.mark_short()
                    break
            bar.advance(0, module.status())

    @contextmanager
    def _interruptible(self) -> Iterator[Callable[[], bool]]:
        """Ctrl-C gives up the step under way, which may take many seconds, and saves the last."""
        with deferred_interrupt() as pressed:
            if self._cluster.size > 1:  # the others would be left waiting, so all finish the step
                yield pressed
                return
            with _stopping_between_layers(self._module.network, pressed):
                yield pressed
            if pressed():
                self._save()

    def _save(self) -> None:
        if not (self._checkpoint and self._cluster.is_leader):
            return
        module = self._module
        best = {_BEST + name: weight for name, weight in module.best_weights.items()}
        state = module.optimiser.state() | best | {self._random_key: self._random}
        arrays = {name: tensor.cpu().numpy() for name, tensor in state.items()}
        self._checkpoint.save(vars(module.progress), arrays)

    def _restore(self) -> None:
        assert self._checkpoint, "only that gives a position to go on from"
        with self._checkpoint.arrays() as saved:
            for name in saved.offset_keys():
                tensor = torch.tensor(saved.get_tensor(name))
                if name.startswith(_BEST):
                    self._module.best_weights[name.removeprefix(_BEST)] = tensor
                elif name == self._random_key:
                    self._random = tensor
                elif not name.startswith(_RANDOM):
                    self._module.optimiser.restore(name, tensor)
            self._generator.set_rng_state(self._random)


class _AbandonedError(Exception):
    pass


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
                if layer.weight.requires_grad:
                    hooks.enter_context(layer.weight.register_hook(check))
        yield
