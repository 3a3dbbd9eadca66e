"""Pretraining an encoder of any architecture."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from wordknit.checkpoint import Checkpoint
from wordknit.encoder.data.inputs import InputMaker
from wordknit.encoder.data.loader import Bookmark, Feed
from wordknit.encoder.data.masking import Units
from wordknit.encoder.data.ngrams import Ngrams, lexicon_of
from wordknit.encoder.data.pairs import Pool, batches, held_out_batches
from wordknit.encoder.data.passages import Passages
from wordknit.encoder.evaluation import held_out_figures
from wordknit.encoder.gradients import Gradients
from wordknit.encoder.models.backbones import Start
from wordknit.encoder.models.ernie import WordknitErnieModel
from wordknit.encoder.models.fresh_heads import held_steps, start_fresh_heads
from wordknit.encoder.models.zen import WordknitZenModel
from wordknit.encoder.optimiser import Optimiser, check_step_fits, chosen_precision, computing_in
from wordknit.encoder.trainer import Steps
from wordknit.linking.linker import Linker
from wordknit.progress import Bar, counted, duration, note
from wordknit.runtime.budget import allowance, share_of_the_rest
from wordknit.runtime.cluster import cluster
from wordknit.runtime.devices import torch_run
from wordknit.settings.encoder import EncoderSettings
from wordknit.vectors import Vectors

_DEFAULT_SECONDS = 600
_MOST_DEFAULT_PASSES = 20  # more would only memorise a small corpus
_TIMED_STEPS = 4
_MOST_WORKERS = 6
_PLANNED_SHARE = 0.8  # of a budget, since the timing leaves out the optimiser and the linking
_TRAINING_SHARE = 0.97  # the rest is for saving
_SHOWN_STEPS = 20  # the progress bar averages this many


class Pretrained(NamedTuple):
    settings: dict[str, Any]  # with the values chosen for this run filled in
    losses: dict[str, list[float]]  # each loss at every step
    held_out: dict[str, Any] | None  # `before` and `after`; None for a tiny corpus


@dataclass
class _Progress:
    steps: int
    before: dict[str, Any] | None
    history: list[list[float]]
    budget: float | None  # the one that shortened `steps`
    bookmark: Sequence[Any] | None = None  # of the last step's pool


def pretrain(
    start: Start,
    passages: Passages,
    linker: Linker | None,
    table: Vectors | None,
    settings: EncoderSettings,
    *,
    seed: int,
    threads: int,
    device: str,
    checkpoint: Checkpoint | None = None,
    phrases: Ngrams | None = None,
) -> Pretrained:
    """Train `start.network` in place. Only ERNIE takes a `table`."""
    network, config = start.network, start.network.config
    maker = InputMaker(start.tokenizer, linker, table, config.pair_separators)
    if table is not None:
        network.bert.entity_scaler.fit(table.matrix)
    with torch_run(device, threads, seed) as place:
        chosen = {
            "base": start.base,
            "knowledge_layers": _knowledge_layers(network.bert),
            "max_length": min(settings.max_length, config.max_position_embeddings),
            "precision": cluster().leaders(
                chosen_precision(settings.precision, place, config.hidden_size)
            ),
        }
        settings = settings.model_copy(update=chosen)
        workers = min(threads - 1, _MOST_WORKERS) if place.type == "cuda" else 0
        feed = Feed(passages, maker, settings, np.random.default_rng(seed), workers)
        pools = feed.pools()
        first_bookmark, first_pool = next(pools)
        start_fresh_heads(start, first_pool)
        network.to(place)
        if settings.steps != 0:
            lengths = [pair.length() for pair in first_pool.pairs]
            size = math.ceil(min(settings.batch_size, len(lengths)) / cluster().size)
            size, length = min(size, settings.micro_batch_size or size), round(np.mean(lengths))
            check_step_fits(network, settings.section, size, length, settings.precision)
        gradients = Gradients(network, settings)
        is_judged = settings.steps != 0 and cluster().is_leader
        unseen = held_out_batches(passages, maker, settings.max_length) if is_judged else []

        def figures() -> dict[str, Any] | None:
            with computing_in(settings.precision, place):
                return held_out_figures(network, unseen) if unseen else None

        corpus_pairs = len(first_pool.pairs) * passages.characters / first_pool.characters
        corpus_steps = corpus_pairs / settings.batch_size
        if progress := _resumed(checkpoint):
            note(f"encoder: resuming a cut-off run at {len(progress.history) / progress.steps:.0%}")
        else:
            before = figures()
            steps = _chosen_steps(gradients, first_pool, maker, settings, corpus_steps)
            progress = _Progress(
                steps, before, [], allowance().whole_budget() if allowance().was_short else None
            )
        note(
            f"encoder: {counted(progress.steps, 'step')} in {settings.precision} on the "
            f"{'GPU' if place.type == 'cuda' else 'CPU'}{_in_processes()}, "
            f"about {progress.steps / max(corpus_steps, 1):.2g} passes over the corpus"
        )
        units = Units(settings.masking, None if phrases is None else lexicon_of(phrases))
        if mark := progress.bookmark and Bookmark(*progress.bookmark):
            pools, drawn = feed.pools(mark), range(mark.steps, progress.steps)
        else:
            pools, drawn = chain([(first_bookmark, first_pool)], pools), range(progress.steps)
        # The pool's finished batches are drawn again, which brings the generator along.
        coming = islice(feed.steps(pools, units, drawn), len(progress.history) - drawn.start, None)
        torch.manual_seed(seed)  # so that timing the steps or giving them makes the same run
        _optimise(start, gradients, coming, progress, settings, seed, checkpoint)
        held_out = {"before": progress.before, "after": figures()} if progress.before else None
    network.cpu().eval()
    losses = {name: [own[at] for own in progress.history] for at, name in enumerate(network.losses)}
    return Pretrained(settings.model_dump() | {"steps": len(progress.history)}, losses, held_out)


def _knowledge_layers(body: Any) -> int | None:
    if isinstance(body, WordknitErnieModel):
        return body.config.num_hidden_layers - body.config.text_layers
    return len(body.ngram_encoder.layer) if isinstance(body, WordknitZenModel) else None


def _resumed(checkpoint: Checkpoint | None) -> _Progress | None:
    """A run that a budget shortened goes on only under a budget that is no larger."""
    if not (checkpoint and (saved := checkpoint.position())):
        return None
    progress = _Progress(**saved)
    if progress.budget is not None:
        if progress.budget < allowance().whole_budget():
            return None
        allowance().mark_short()
    return progress


def _in_processes() -> str:
    return f"s of {cluster().size} processes" if cluster().size > 1 else ""


def _chosen_steps(
    gradients: Gradients,
    pool: Pool,
    maker: InputMaker,
    settings: EncoderSettings,
    corpus_steps: float,
) -> int:
    has_budget = math.isfinite(allowance().seconds)
    if settings.steps == 0 or (settings.steps and not has_budget):
        return settings.steps
    seconds = _seconds_per_step(gradients, pool, maker, settings)
    allowed = _PLANNED_SHARE * allowance().seconds_left() if has_budget else _DEFAULT_SECONDS
    seconds, allowed = cluster().leaders([seconds, allowed])
    most = settings.steps or _MOST_DEFAULT_PASSES * math.ceil(corpus_steps)
    steps = min(max(round(allowed / seconds), 1), most)
    if has_budget and steps < (settings.steps or min(most, _DEFAULT_SECONDS / seconds)):
        allowance().mark_short()
    note(f"encoder: chose encoder.steps={steps}, about {duration(steps * seconds)} here")
    return steps


def _seconds_per_step(
    gradients: Gradients, pool: Pool, maker: InputMaker, settings: EncoderSettings
) -> float:
    """Time a few passes that change no weight. Scale the least disturbed to the mean batch."""
    rates, size = [], settings.batch_size
    for batch in islice(batches(pool, maker, size, np.random.default_rng(0)), _TIMED_STEPS):
        began = time.perf_counter()
        gradients.add(batch).tolist()  # waits for a GPU
        rates.append((time.perf_counter() - began) / batch["input_ids"].numel())
        gradients.network.zero_grad()
    mean_length = np.mean([pair.length() for pair in pool.pairs])
    return float(min(rates) * mean_length * min(size, len(pool.pairs)))


def _optimise(
    start: Start,
    gradients: Gradients,
    coming: Iterator[tuple[Bookmark, dict[str, Tensor]]],
    progress: _Progress,
    settings: EncoderSettings,
    seed: int,
    checkpoint: Checkpoint | None,
) -> None:
    network, steps, history = start.network, progress.steps, progress.history
    optimiser = Optimiser(
        network,
        start.fresh_weights.__contains__,
        section=settings.section,
        learning_rate=settings.learning_rate,
        steps=steps,
        held_steps=held_steps(start, steps),
    )
    state = Steps(network, optimiser, checkpoint, lambda: vars(progress))
    if history:
        state.restore()
    allowed, together, following = share_of_the_rest(_TRAINING_SHARE), cluster(), next(coming, None)
    with Bar("encoder", "steps", steps, len(history)) as bar, state.running():
        while following:
            bookmark, batch = following
            if together.size > 1:  # each has dropout of its own, and only the leader's is saved
                torch.manual_seed(hash((seed, together.rank, len(history))))
            own = gradients.add(batch)
            following = next(coming, None)  # made while a GPU is busy with this one
            *losses, late = together.summed([*own.tolist(), allowed.seconds_left() <= 0]).tolist()
            optimiser.descend(len(history), sum(losses))
            history.append([round(loss, 5) for loss in losses])
            progress.bookmark = bookmark
            recent = zip(network.losses, np.mean(history[-_SHOWN_STEPS:], axis=0), strict=True)
            bar.advance(1, "loss " + " ".join(f"{name} {mean:.2f}" for name, mean in recent))
            state.count_one()
            if following and late:
                allowed.mark_short()
                break
