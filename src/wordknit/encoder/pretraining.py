"""Pretraining ERNIE on a linked corpus."""

import math
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import get_linear_schedule_with_warmup

from wordknit.compute.devices import torch_run
from wordknit.corpus import Document
from wordknit.encoder.base import Start
from wordknit.encoder.fresh_heads import start_fresh_heads
from wordknit.encoder.heads import WordknitErnieForPreTraining
from wordknit.encoder.inputs import InputMaker
from wordknit.encoder.pairs import Pool, batches, pools
from wordknit.encoder.passages import stored_passages
from wordknit.errors import check_converged
from wordknit.linking.linker import Linker
from wordknit.progress import Bar, counted, duration, note
from wordknit.settings.encoder import EncoderSettings
from wordknit.vectors import Vectors

LOSSES = ("mlm", "nsp", "entity")

_DEFAULT_SECONDS = 600
_MOST_DEFAULT_PASSES = 20  # more would only memorise a small corpus
_TIMED_STEPS = 4
_FRESH_RATE_FACTOR = 10  # new weights have further to go than the base's
_WARMUP_SHARE = 0.1
_WEIGHT_DECAY = 0.01
_SHOWN_STEPS = 20  # the progress bar averages this many


class Pretrained(NamedTuple):
    settings: dict[str, Any]  # with the values chosen for this run filled in
    losses: dict[str, list[float]]  # each of LOSSES at every step


def pretrain(
    start: Start,
    documents: Iterable[Document],
    linker: Linker,
    table: Vectors,
    settings: EncoderSettings,
    *,
    seed: int,
    threads: int,
    device: str,
) -> Pretrained:
    """Train `start.network` in place on masked tokens, next sentences and masked entities."""
    network, config = start.network, start.network.config
    maker = InputMaker(start.tokenizer, linker, table)
    max_length = min(settings.max_length, config.max_position_embeddings)
    generator = np.random.default_rng(seed)
    network.bert.entity_scaler.fit(torch.tensor(table.matrix))
    with stored_passages(documents) as passages, torch_run(device, threads, seed) as place:
        endless_pools = pools(passages, maker, max_length, settings.batch_size, generator)
        first_pool = next(endless_pools)
        start_fresh_heads(start, first_pool)
        network.to(place).train()
        corpus_pairs = len(first_pool.pairs) * passages.characters / first_pool.characters
        corpus_steps = corpus_pairs / settings.batch_size
        steps = settings.steps
        if steps is None:
            seconds = _seconds_per_step(network, first_pool, maker, settings.batch_size)
            steps = _default_steps(seconds, corpus_steps)
            note(f"encoder: chose encoder.steps={steps}, about {duration(steps * seconds)} here")
        note(
            f"encoder: {counted(steps, 'step')} on the {'GPU' if place.type == 'cuda' else 'CPU'}, "
            f"about {steps / max(corpus_steps, 1):.2g} passes over the corpus"
        )
        endless_batches = chain.from_iterable(
            batches(pool, maker, settings.batch_size, generator)
            for pool in chain([first_pool], endless_pools)
        )
        torch.manual_seed(seed)  # so that timing the steps or giving them makes the same run
        losses = _optimise(start, endless_batches, steps, settings.learning_rate)
    network.cpu().eval()
    chosen = {
        "base": start.base,
        "steps": steps,
        "knowledge_layers": config.num_hidden_layers - config.text_layers,
        "max_length": max_length,
    }
    return Pretrained(settings.model_dump() | chosen, losses)


def _backward(network: WordknitErnieForPreTraining, batch: dict[str, Tensor]) -> list[float]:
    output = network(**{name: tensor.to(network.device) for name, tensor in batch.items()})
    output.loss.backward()
    return [output[f"{name}_loss"].item() for name in LOSSES]


def _seconds_per_step(
    network: WordknitErnieForPreTraining, pool: Pool, maker: InputMaker, batch_size: int
) -> float:
    """Time a few passes that change no weight. Scale the least disturbed to the mean batch."""
    rates = []
    for batch in islice(batches(pool, maker, batch_size, np.random.default_rng(0)), _TIMED_STEPS):
        began = time.perf_counter()
        _backward(network, batch)
        rates.append((time.perf_counter() - began) / batch["input_ids"].numel())
        network.zero_grad()
    mean_length = np.mean([pair.length() for pair in pool.pairs])
    return float(min(rates) * mean_length * min(batch_size, len(pool.pairs)))


def _default_steps(seconds_per_step: float, corpus_steps: float) -> int:
    in_time = max(round(_DEFAULT_SECONDS / seconds_per_step), 1)
    return min(in_time, _MOST_DEFAULT_PASSES * math.ceil(corpus_steps))


def _optimise(
    start: Start, endless_batches: Iterator[dict[str, Tensor]], steps: int, learning_rate: float
) -> dict[str, list[float]]:
    network = start.network
    optimiser = _adamw(start, learning_rate)
    schedule = get_linear_schedule_with_warmup(optimiser, int(_WARMUP_SHARE * steps), steps)
    history: list[list[float]] = []
    with Bar("encoder", "steps", total=steps) as bar:
        for step, batch in enumerate(islice(endless_batches, steps), 1):
            losses = _backward(network, batch)
            gradient_norm = torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0).item()
            check_converged(
                math.isfinite(sum(losses) + gradient_norm), "encoder", f"step {step}", learning_rate
            )
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            history.append(losses)
            recent = zip(LOSSES, np.mean(history[-_SHOWN_STEPS:], axis=0), strict=True)
            bar.advance(1, "loss " + " ".join(f"{name} {mean:.2f}" for name, mean in recent))
    return {name: [round(losses[i], 5) for losses in history] for i, name in enumerate(LOSSES)}


def _adamw(start: Start, learning_rate: float) -> torch.optim.AdamW:
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, weight in start.network.named_parameters():
        rate = learning_rate * (_FRESH_RATE_FACTOR if name in start.fresh_weights else 1)
        groups.setdefault((rate, _WEIGHT_DECAY if weight.ndim > 1 else 0.0), []).append(weight)
    return torch.optim.AdamW(
        [
            {"params": weights, "lr": rate, "weight_decay": decay}
            for (rate, decay), weights in groups.items()
        ],
        fused=True,
    )
