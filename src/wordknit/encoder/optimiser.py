"""The optimiser, its schedule and the precision, which pretraining and fine-tuning share."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor, nn

from wordknit.encoder.models.backbones import current_name
from wordknit.errors import check_converged
from wordknit.runtime.memory import check_memory
from wordknit.settings.encoder import Precision

_NEW_RATE_FACTOR = 10  # new weights have further to go than the base's
# ZEN's way into the tokens is summed over the n-grams that cover each, and no LayerNorm follows.
# At the rate of other new weights it soon drowns the tokens.
_AT_THE_BASE_RATE = ".ngram_encoder.widen."
_WARMUP_SHARE = 0.1
_WEIGHT_DECAY = 0.01
_NARROWEST_FOR_BFLOAT16 = 256  # under that, converting costs more than it saves


class Optimiser:
    """AdamW, warmed up and then decayed linearly. The base's weights wait for `frozen_steps`."""

    def __init__(
        self,
        network: nn.Module,
        is_new: Callable[[str], bool],
        *,
        section: str,
        learning_rate: float,
        steps: int,
        frozen_steps: int = 0,
    ) -> None:
        self._section, self._rate, self.steps = section, learning_rate, steps
        self._weights = {
            name: weight for name, weight in network.named_parameters() if weight.requires_grad
        }
        groups: dict[tuple[bool, int, bool], list[Tensor]] = {}
        for name, weight in self._weights.items():
            is_quick = is_new(name) and _AT_THE_BASE_RATE not in name
            factor = _NEW_RATE_FACTOR if is_quick else 1
            groups.setdefault((is_new(name), factor, weight.ndim > 1), []).append(weight)
        self._adamw = torch.optim.AdamW(
            [
                {
                    "params": weights,
                    "first": 0 if new else frozen_steps,
                    "factor": factor,
                    "weight_decay": _WEIGHT_DECAY * is_matrix,
                }
                for (new, factor, is_matrix), weights in groups.items()
            ],
            fused=True,
        )

    def descend(self, step: int, loss: float) -> None:
        """Clip the gradients that the weights hold, and take a step. Steps count from 0."""
        norm = nn.utils.clip_grad_norm_(self._weights.values(), 1.0).item()
        is_sound = math.isfinite(loss + norm)
        check_converged(is_sound, self._section, f"step {step + 1}", self._rate)
        for group in self._adamw.param_groups:
            factor, first = group["factor"], group["first"]
            group["lr"] = self._rate * factor * _schedule(step - first, self.steps - first)
        self._adamw.step()
        self._adamw.zero_grad()

    def state(self) -> dict[str, Tensor]:
        """Return the weights and their moments, from which `restore` goes on exactly."""
        return {
            f"{name}/{kind}": tensor.detach()
            for name, weight in self._weights.items()
            for kind, tensor in (self._adamw.state.get(weight, {}) | {"weight": weight}).items()
        }

    @torch.no_grad()
    def restore(self, key: str, tensor: Tensor) -> None:
        """Take back one item of `state`."""
        name, kind = key.split("/")
        weight = self._weights[name if name in self._weights else current_name(name)]
        if kind == "weight":
            weight.copy_(tensor)
        else:
            self._adamw.state[weight][kind] = tensor.to(weight.device)


def _schedule(step: int, steps: int) -> float:
    if step < 0:
        return 0.0
    warmup = int(_WARMUP_SHARE * steps)
    return (step + 1) / (warmup + 1) if step < warmup else (steps - step) / (steps - warmup)


def check_step_fits(
    network: Any, section: str, batch_size: int, length: int, precision: Precision
) -> None:
    """Count each weight's gradient and two moments, and what the layers keep for going back."""
    config, size = network.config, 2 if precision == "bfloat16" else 4
    weights = sum(weight.numel() for weight in network.parameters() if weight.requires_grad)
    inner = getattr(config, "intermediate_size", 4 * config.hidden_size)
    kept = config.num_hidden_layers * (8 * config.hidden_size + 2 * inner)
    if network.device.type == "cpu":
        check_memory(
            3 * 4 * weights + size * batch_size * length * kept,
            f"A step on {batch_size:,} texts of {length:,} subwords",
            f"Lower {section}.batch_size or {section}.max_length."
            + (" Or set encoder.micro_batch_size." if section == "encoder" else ""),
        )


def chosen_precision(asked: Precision, device: torch.device, width: int) -> Precision:
    """Choose by the hardware, not by a timing, so that a run can be repeated."""
    if asked != "auto":
        return asked
    if device.type == "cuda":
        has_it = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_it = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if has_it and width >= _NARROWEST_FOR_BFLOAT16 else "float32"


def computing_in(precision: Precision, device: torch.device) -> AbstractContextManager[Any]:
    """The weights stay in float32 either way."""
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16")
