"""Gradient accumulation and data parallelism: a batch's gradient, however it is cut up."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from wordknit.encoder.models.heads import IGNORED, ForPreTraining
from wordknit.encoder.optimiser import computing_in
from wordknit.runtime.cluster import ALONE, Cluster
from wordknit.settings.encoder import EncoderSettings

_LABELS = {"mlm": "labels", "nsp": "next_sentence_label", "entity": "entity_labels"}
_OF_THE_WHOLE_BATCH = "entity_candidates"


class Gradients:
    """Runs the backward passes of a step, over micro-batches and over processes."""

    def __init__(
        self, network: ForPreTraining, settings: EncoderSettings, cluster: Cluster = ALONE
    ) -> None:
        self.network, self._precision, self._cluster = network, settings.precision, cluster
        self._most = settings.micro_batch_size or settings.batch_size
        self._parallel: Any = _data_parallel(network) if cluster.size > 1 else network

    def add(self, batch: dict[str, Tensor]) -> Tensor:
        """Add it to each weight's `grad`, and return this process's part of each loss.

        A loss is a mean over the whole batch's labels, so a micro-batch counts by its share.
        """
        network, cluster = self.network.train(), self._cluster
        labels = [batch[_LABELS[name]] != IGNORED for name in network.losses]
        shard = torch.arange(len(batch["labels"]))[cluster.shard(len(batch["labels"]))]
        # A process without a row must still join in the sum, and takes one that counts for nothing.
        micro_batches = shard.split(self._most) if len(shard) else [shard.new_zeros(1)]
        parts = []
        for rows in micro_batches:
            shares = [
                int(of[rows].sum()) * bool(len(shard)) / max(int(of.sum()), 1) for of in labels
            ]
            with self._summing(rows is micro_batches[-1]):
                with computing_in(self._precision, network.device):
                    output = self._parallel(**self._micro_batch(batch, rows))
                named = zip(network.losses, shares, strict=True)
                losses = torch.stack([share * output[f"{name}_loss"] for name, share in named])
                (cluster.size * losses.sum()).backward()  # the processes' gradients are averaged
            parts.append(losses.detach())
        return torch.stack(parts).sum(0)

    def _micro_batch(self, batch: dict[str, Tensor], rows: Tensor) -> dict[str, Tensor]:
        return {
            name: (tensor if name == _OF_THE_WHOLE_BATCH else tensor[rows]).to(
                self.network.device, non_blocking=True
            )
            for name, tensor in batch.items()
        }

    def _summing(self, is_last: bool) -> AbstractContextManager[Any]:
        """Gradients cross the network once for a batch."""
        if is_last or self._parallel is self.network:
            return nullcontext()
        waiting: AbstractContextManager[Any] = self._parallel.no_sync()
        return waiting


def _data_parallel(network: ForPreTraining) -> DistributedDataParallel:
    # No loss reads the entities that leave the last aggregator, and no buffer ever changes.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        return DistributedDataParallel(
            network, find_unused_parameters="entity" in network.losses, broadcast_buffers=False
        )
