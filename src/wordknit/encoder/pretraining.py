"""Pretraining an encoder of any architecture: MLM, next sentence prediction and ERNIE's dEA."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from wordknit.checkpoint import Checkpoint
from wordknit.encoder.data.loader import Bookmark, PretrainingLoader
from wordknit.encoder.data.masking import Units
from wordknit.encoder.data.pairs import Pool, batches, held_out_batches
from wordknit.encoder.data.passages import Passages
from wordknit.encoder.gradients import Gradients
from wordknit.encoder.interpolation import Interpolation
from wordknit.encoder.loading import InitialModel
from wordknit.encoder.models.backbones import current_name
from wordknit.encoder.models.heads import IGNORED, ForPreTraining
from wordknit.encoder.optimiser import Optimiser, check_step_fits, chosen_precision, computing_in
from wordknit.encoder.trainer import Trainer, TrainingModule
from wordknit.inference.inputs import InputProcessor
from wordknit.inference.ngrams import Ngrams, lexicon_of
from wordknit.linking.linker import Linker
from wordknit.progress import counted, duration, note
from wordknit.runtime.budget import allowance
from wordknit.runtime.cluster import Cluster
from wordknit.runtime.context import Runtime
from wordknit.runtime.devices import torch_run
from wordknit.settings.encoder import EncoderSettings
from wordknit.vectors import Vectors

_DEFAULT_SECONDS = 600
_MOST_DEFAULT_PASSES = 20  # more would only memorise a small corpus
_TIMED_STEPS = 4
_MOST_WORKERS = 6
_PLANNED_SHARE = 0.8  # of a budget, since the timing leaves out the optimiser and the linking
_SHOWN_STEPS = 20  # the progress bar averages this many
_FROZEN_SHARE, _MOST_FROZEN_STEPS = 0.3, 300  # the base's weights wait for a new MLM head
_POOLER_SPREAD = 0.05
_PROBES, _PROBE_SIZE = 4, 8

_Batch: TypeAlias = tuple[Bookmark, dict[str, Tensor]]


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


@dataclass
class _Pretraining(TrainingModule[_Batch]):
    network: Any
    optimiser: Optimiser
    progress: _Progress
    gradients: Gradients
    remaining: Iterator[_Batch]
    cluster: Cluster
    seed: int
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def step(self) -> int:
        return len(self.progress.history)

    def batches(self) -> Iterator[_Batch]:
        return self.remaining

    def backward(self, batch: _Batch) -> Tensor:
        if self.cluster.size > 1:  # each has dropout of its own, and only the leader's is saved
            torch.manual_seed(hash((self.seed, self.cluster.rank, self.step)))
        return self.gradients.add(batch[1])

    def record(self, batch: _Batch, losses: list[float]) -> None:
        self.progress.history.append([round(loss, 5) for loss in losses])
        self.progress.bookmark = batch[0]

    def status(self) -> str:
        recent = zip(self.network.losses, *self.progress.history[-_SHOWN_STEPS:], strict=True)
        means = [f"{name} {np.mean(losses):.2f}" for name, *losses in recent if losses]
        return " ".join(["loss", *means]) if means else ""


def pretrain(
    initial: InitialModel,
    passages: Passages,
    linker: Linker | None,
    table: Vectors | None,
    settings: EncoderSettings,
    *,
    seed: int,
    runtime: Runtime,
    checkpoint: Checkpoint | None = None,
    phrases: Ngrams | None = None,
) -> Pretrained:
    """Train `initial.network` in place. Only ERNIE takes a `table`."""
    network, config = initial.network, initial.network.config
    threads, cluster = runtime.threads, runtime.cluster
    processor = InputProcessor(initial.tokenizer, linker, table, config)
    if table is not None:
        network.base_model.entity_scaler.fit(table.matrix)
        if config.has_features:  # only tasks learn to read them: pretraining that gained nothing
            network.base_model.entity_embedding.requires_grad_(False)
    # Apple's GPU cannot share its gradients among processes.
    asked = runtime.device if cluster.size == 1 else runtime.gpu or "cpu"
    with torch_run(asked, threads, seed) as device:
        progress, is_timed = _resumed(checkpoint, network), settings.asked_steps() is None
        chosen = {
            "base": initial.base,
            "steps": progress.steps if progress else settings.asked_steps(),
            "knowledge_layers": getattr(config, "knowledge_depth", None),
            "max_length": min(settings.max_length, config.max_tokens),
            "precision": cluster.broadcast(
                chosen_precision(settings.precision, device, config.hidden_size)
            ),
        }
        settings = settings.model_copy(update=chosen)
        workers = min(threads - 1, _MOST_WORKERS) if device.type == "cuda" else 0
        loader = PretrainingLoader(
            passages, processor, settings, np.random.default_rng(seed), workers, cluster
        )
        pools = loader.pools()
        first_bookmark, first_pool = next(pools)
        has_new_head = _init_new_heads(initial, first_pool)
        network.to(device)
        if settings.interpolate is None:  # the paper's fusion starts far from the base anyway
            is_harmful = has_new_head and is_timed and settings.fusion == "residual"
            settings = settings.model_copy(update={"interpolate": is_harmful})
        if settings.steps != 0:
            size = math.ceil(min(settings.batch_size, len(first_pool.pairs)) / cluster.size)
            size = min(size, settings.micro_batch_size or size)
            length = round(_mean_length(first_pool, processor))
            check_step_fits(network, settings.section, size, length, settings.precision)
        gradients = Gradients(network, settings, cluster)
        is_judged = settings.steps != 0 and cluster.is_leader
        unseen = held_out_batches(passages, processor, settings.max_length) if is_judged else []

        def figures() -> dict[str, Any] | None:
            with computing_in(settings.precision, device):
                return held_out_figures(network, unseen) if unseen else None

        corpus_pairs = len(first_pool.pairs) * passages.characters / first_pool.characters
        corpus_steps = corpus_pairs / settings.batch_size
        if not progress:
            before = figures()
            steps = _chosen_steps(gradients, first_pool, processor, settings, corpus_steps, cluster)
            progress = _Progress(
                steps, before, [], allowance().whole_budget() if allowance().was_short else None
            )
        note(
            "encoder: no pretraining; encoder.steps asks for some"
            if not progress.steps
            else f"encoder: {counted(progress.steps, 'step')} in {settings.precision} on the "
            f"{'CPU' if device.type == 'cpu' else 'GPU'}{_in_processes(cluster)}, "
            f"about {progress.steps / max(corpus_steps, 1):.2g} passes over the corpus"
        )
        units = Units(settings.masking, None if phrases is None else lexicon_of(phrases))
        if mark := progress.bookmark and Bookmark(*progress.bookmark):
            pools, drawn = loader.pools(mark), range(mark.steps, progress.steps)
        else:
            pools, drawn = chain([(first_bookmark, first_pool)], pools), range(progress.steps)
        # The pool's finished batches are drawn again, which brings the generator along.
        coming = islice(
            loader.steps(pools, units, drawn), len(progress.history) - drawn.start, None
        )
        torch.manual_seed(seed)  # so that timing the steps or giving them makes the same run
        frozen_steps = min(int(_FROZEN_SHARE * progress.steps), _MOST_FROZEN_STEPS)
        optimiser = Optimiser(
            network,
            initial.new_weights.__contains__,
            section=settings.section,
            learning_rate=settings.learning_rate,
            steps=progress.steps,
            frozen_steps=frozen_steps if has_new_head else 0,
        )
        module = _Pretraining(network, optimiser, progress, gradients, coming, cluster, seed)
        interpolation = None
        if settings.interpolate:
            probes = batches(first_pool, processor, _PROBE_SIZE, np.random.default_rng(0))
            interpolation = Interpolation(network, initial.new_weights, islice(probes, _PROBES))
        Trainer(module, settings.section, checkpoint, cluster).fit()
        if interpolation:
            note(f"encoder: keeping {interpolation.apply():.0%} of the change, to spare the base")
        held_out = {"before": progress.before, "after": figures()} if progress.before else None
    network.cpu().eval()
    losses = {
        name: [step[at] for step in progress.history] for at, name in enumerate(network.losses)
    }
    return Pretrained(settings.model_dump() | {"steps": len(progress.history)}, losses, held_out)


@torch.no_grad()
def _init_new_heads(initial: InitialModel, pool: Pool) -> bool:
    """Start the heads that the base lacks so that its layers need not bend to fit random numbers.

    Sentence-embedding models lack both. Return whether the MLM head is new.
    """
    network = initial.network
    names: dict[Tensor, str] = {weight: name for name, weight in network.named_parameters()}
    maps = [module for module in network.mlm_head.modules() if isinstance(module, nn.Linear)]
    transform, decoder = maps[0], network.get_output_embeddings()
    if has_new_head := names[transform.weight] in initial.new_weights:
        # Score a token by its frequency, and by how its embedding matches the hidden state.
        ids = [token for pair in pool.pairs for token in pair.first.ids + pair.second.ids]
        counts = torch.tensor(ids).bincount(minlength=decoder.out_features) + 0.5
        if decoder.bias is not None:
            decoder.bias.copy_((counts / counts.sum()).log())
        if transform is not decoder:
            nn.init.eye_(transform.weight)
        # The head scores with the embeddings, and would drag all of them along at every step.
        network.get_input_embeddings().requires_grad_(False)
    pooler, nsp_head = network.nsp_modules
    if names[nsp_head.weight] in initial.new_weights:
        # Nothing has used such a model's pooler, and little gets through it to learn from.
        next(pooler.parameters()).normal_(std=_POOLER_SPREAD)
        initial.new_weights.update(names[weight] for weight in pooler.parameters())
    return has_new_head


def _resumed(checkpoint: Checkpoint | None, network: nn.Module) -> _Progress | None:
    """A run that a budget shortened goes on only under a budget that is no larger."""
    if not (checkpoint and (saved := checkpoint.position())):
        return None
    with checkpoint.arrays() as arrays:
        names = [key.removesuffix("/weight") for key in arrays.offset_keys() if "/weight" in key]
    weights = dict(network.named_parameters())
    if not all(name in weights or current_name(name) in weights for name in names):
        # Format 1 trained a RoBERTa as a BERT, which has other weights.
        note("encoder: the cut-off run's network differs from this one; starting anew")
        return None
    progress = _Progress(**saved)
    if progress.budget is not None:
        if progress.budget < allowance().whole_budget():
            return None
        allowance().mark_short()
    return progress


def _in_processes(cluster: Cluster) -> str:
    return f"s of {cluster.size} processes" if cluster.size > 1 else ""


def _chosen_steps(
    gradients: Gradients,
    pool: Pool,
    processor: InputProcessor,
    settings: EncoderSettings,
    corpus_steps: float,
    cluster: Cluster,
) -> int:
    has_budget = allowance().is_limited
    if settings.steps == 0 or (settings.steps and not has_budget):
        return settings.steps
    seconds = _seconds_per_step(gradients, pool, processor, settings)
    allowed = _PLANNED_SHARE * allowance().seconds_left() if has_budget else _DEFAULT_SECONDS
    seconds, allowed = cluster.broadcast([seconds, allowed])
    most = settings.steps or _MOST_DEFAULT_PASSES * math.ceil(corpus_steps)
    steps = min(max(round(allowed / seconds), 1), most)
    if has_budget and steps < (settings.steps or min(most, _DEFAULT_SECONDS / seconds)):
        allowance().mark_short()
    note(f"encoder: chose encoder.steps={steps}, about {duration(steps * seconds)} here")
    return steps


def _seconds_per_step(
    gradients: Gradients, pool: Pool, processor: InputProcessor, settings: EncoderSettings
) -> float:
    """Time a few passes that change no weight. Scale the least disturbed to the mean batch."""
    rates, size = [], settings.batch_size
    timed = list(islice(batches(pool, processor, size, np.random.default_rng(0)), _TIMED_STEPS))
    # A GPU loads its kernels, and plans for a shape, the first time that it meets them.
    for batch in timed * (1 if gradients.network.device.type == "cpu" else 2):
        began = time.perf_counter()
        gradients.add(batch).tolist()  # waits for a GPU
        rates.append((time.perf_counter() - began) / batch["input_ids"].numel())
        gradients.network.zero_grad()
    return min(rates) * _mean_length(pool, processor) * min(size, len(pool.pairs))


def _mean_length(pool: Pool, processor: InputProcessor) -> float:
    return float(np.mean([pair.length() for pair in pool.pairs])) + processor.special_tokens(2)


@torch.no_grad()
def held_out_figures(
    network: ForPreTraining, batches: Iterable[dict[str, Tensor]]
) -> dict[str, Any]:
    """A kept entity can be copied, so the removed and the replaced ones are counted apart."""
    sums: dict[str, float] = dict.fromkeys([*network.losses, "chance"], 0.0)
    counts, hits = Counter[str](), Counter[str]()
    network.eval()
    for tensors in batches:
        batch = {name: tensor.to(network.device) for name, tensor in tensors.items()}
        output, labels = network(**batch), batch.get("entity_labels", torch.empty(0))
        is_entity, masked = labels != IGNORED, int((batch["labels"] != IGNORED).sum())
        sizes = (masked, len(batch["labels"]), int(is_entity.sum()))
        for name, size in zip(network.losses, sizes, strict=False):
            sums[name] += output[f"{name}_loss"].item() * size
            counts[name] += size
        if is_entity.any():
            candidates = batch["entity_candidates"]
            is_right = output.entity_logits[is_entity].argmax(dim=-1) == labels[is_entity]
            is_shown = batch["entity_mask"][is_entity]
            true_vectors = candidates[labels[is_entity]]
            is_true = (batch["entity_vectors"][is_entity] == true_vectors).all(dim=-1)
            fates = {"kept": is_shown & is_true, "removed": ~is_shown}
            for name, mask in (fates | {"replaced": is_shown & ~is_true}).items():
                counts[name] += int(mask.sum())
                hits[name] += int(is_right[mask].sum())
            sums["chance"] += len(is_right) / len(candidates)

    def mean(total: float, name: str) -> float | None:
        return round(total / counts[name], 5) if counts[name] else None

    figures: dict[str, Any] = {name: mean(sums[name], name) for name in network.losses}
    if "entity" in figures:
        rates = {name: mean(hits[name], name) for name in ("kept", "removed", "replaced")}
        figures["entity_accuracy"] = rates | {"chance": mean(sums["chance"], "entity")}
    return figures
