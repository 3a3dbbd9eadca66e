"""Quicker dropout on the CPU, where PyTorch's random draws take a tenth of a training step."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

_LEVELS = 1 << 16


@contextmanager
def quick_dropout(network: nn.Module) -> Iterator[None]:
    layers = [layer for layer in network.modules() if type(layer) is nn.Dropout]
    for layer in layers:
        vars(layer)["forward"] = partial(_forward, layer)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]


def _forward(layer: nn.Dropout, values: Tensor) -> Tensor:
    """One draw of 64 bits decides four values."""
    dropped = round(layer.p * _LEVELS)
    if not (layer.training and values.is_cpu and 0 < dropped < _LEVELS):
        return nn.Dropout.forward(layer, values)
    bits = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[: values.numel()].view(values.shape)
    is_kept = (draws >= dropped - _LEVELS // 2).to(values.dtype)
    return values * is_kept.mul_(_LEVELS / (_LEVELS - dropped))
