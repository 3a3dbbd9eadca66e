"""Fine-tuning, keeping the epoch that does best on the validation examples."""

import time
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from wordknit.checkpoint import Checkpoint
from wordknit.encoder.models.architectures import architecture_of
from wordknit.encoder.models.backbones import current_name
from wordknit.encoder.models.task_heads import SUBWORDS_IN_A_PASS
from wordknit.encoder.optimiser import Optimiser, check_step_fits, chosen_precision, computing_in
from wordknit.encoder.trainer import Trainer, TrainingModule
from wordknit.entities.features.table import FeatureTable
from wordknit.inference.network import tensors_of
from wordknit.inference.parts import inputs_of, learned_lengths, parts_of
from wordknit.inference.pooling import sure_evidence
from wordknit.inference.windows import Window
from wordknit.settings.encoder import FinetuneSettings, Precision
from wordknit.tasks.augmentation import Shown, garbled, masked, shown_links
from wordknit.tasks.dataset import Split, TaskDataset
from wordknit.tasks.predictor import TaskPredictor
from wordknit.tasks.relevance import GraphUse
from wordknit.vectors import Vectors

_STEPS_IN_ALL = 500  # what the default epochs aim at
_STEPS_OF_A_SHORT_RUN = 100
_PATIENCE = 3  # epochs, counted in the second half alone, when the rate has come down
_LENGTH_JITTER = 0.1
_TIMED_STEPS = 4
_LINEAR_SHARE = 2 / 3  # of its logits; the network has read the same features
_MASTERED = 0.9  # the validation score from which texts are garbled and parts vote

_Batch = tuple[list[int], list[Shown]]  # the windows' numbers, and which of their links are shown


class Hyperparameters(NamedTuple):
    """The settings, with every default filled in."""

    epochs: int
    learning_rate: float
    batch_size: int
    max_length: int
    precision: Precision

    def describe(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self._asdict().items())


class Tuned(NamedTuple):
    predictor: TaskPredictor
    losses: list[float]  # of each epoch
    scores: list[float]  # on the validation examples, after each epoch
    answers: list[tuple[str, ...]]  # to those, from the epoch that was kept


@dataclass
class _Progress:
    losses: list[float] = field(default_factory=list)  # of each step
    scores: list[float] = field(default_factory=list)
    answers: Sequence[Sequence[str]] = ()
    sure_evidence: Sequence[float] = ()


def chosen_hyperparameters(
    settings: FinetuneSettings,
    dataset: TaskDataset,
    width: int,
    max_length: int,
    device: torch.device,
) -> Hyperparameters:
    size = len(dataset.train.windows)
    batch_size = settings.batch_size or (32 if size >= 2_000 else 16)
    return Hyperparameters(
        settings.epochs or int(np.clip(round(_STEPS_IN_ALL * batch_size / size), 3, 30)),
        settings.learning_rate or default_rate(width),
        batch_size,
        max_length,
        chosen_precision(settings.precision, device, width),
    )


def default_rate(width: int) -> float:
    """A wider model takes smaller steps: 0.00015 for MiniLM, and a third of it for BERT-base."""
    return float(f"{min(1.5e-4 * (384 / width) ** 1.5, 1e-3):.2g}")


def fine_tune(
    encoder: Any,
    table: Vectors | None,
    use: GraphUse,
    dataset: TaskDataset,
    hparams: Hyperparameters,
    *,
    seed: int,
    device: torch.device,
    title: str,
    checkpoint: Checkpoint | None = None,
) -> Tuned:
    """Train a copy of `encoder`. Only ERNIE takes a table."""
    predictor = trained = _new_predictor(encoder, table, dataset, seed, device, use)
    if use.is_plain:
        trained = _new_predictor(encoder.without_entities(), None, dataset, seed, device)
    progress = _Progress(**(checkpoint and checkpoint.position()) or {})
    module = _Finetuning(trained, dataset, hparams, seed, progress)
    Trainer(module, title, checkpoint).fit()
    best = module.best_weights
    if best.keys() != trained.network.state_dict().keys():  # from a checkpoint of format 1
        best = {current_name(name): weight for name, weight in best.items()}
    trained.network.load_state_dict(best)
    if use.is_plain:
        predictor.network.copy_plain(trained.network)
    predictor.network.config.sure_evidence = list(progress.sure_evidence)
    means = np.reshape(progress.losses, (len(progress.scores), -1)).mean(axis=1).tolist()
    return Tuned(predictor, means, progress.scores, list(map(tuple, progress.answers)))


class _Finetuning(TrainingModule[_Batch]):
    def __init__(
        self,
        predictor: TaskPredictor,
        dataset: TaskDataset,
        hparams: Hyperparameters,
        seed: int,
        progress: _Progress,
    ) -> None:
        self._predictor, self._dataset = predictor, dataset
        self._hparams, self._seed = hparams, seed
        is_tagging = dataset.evaluator.kind == "tagging"
        rows = [len(window.anchors) if is_tagging else 1 for window in dataset.train.windows]
        self._targets = torch.from_numpy(dataset.targets(dataset.train)).split(rows)  # by window
        self._steps_per_epoch = -(-len(dataset.train.windows) // hparams.batch_size)
        self.network, self.progress, self.best_weights = predictor.network, progress, {}
        # Beside the features, aggregators at the rate of new weights only memorise the entities.
        # A very short run needs that rate, or they would hardly leave zero.
        steps = hparams.epochs * self._steps_per_epoch
        self._reads_facts = (
            isinstance(predictor.table, FeatureTable) and self.network.config.reads_facts
        )
        is_slow = self._reads_facts and steps >= _STEPS_OF_A_SHORT_RUN
        fusion = ".entity_embedding." if is_slow else ".entity_"
        quick = "task_head.", fusion, ".ngram_"
        self.optimiser = Optimiser(
            self.network,
            lambda name: any(part in name for part in quick),
            section="finetune",
            learning_rate=hparams.learning_rate,
            steps=steps,
        )

    @property
    def step(self) -> int:
        return len(self.progress.losses)

    def batches(self) -> Iterator[_Batch]:
        # Those of the finished steps are drawn again, which brings the generators along.
        return islice(_draws(self._dataset, self._hparams, self._seed), self.step, None)

    def backward(self, batch: _Batch) -> Tensor:
        (group, shown), dataset, network = batch, self._dataset, self.network.train()
        noise, processor = np.random.default_rng([self._seed, self.step]), dataset.processor
        windows = [dataset.train.windows[at] for at in group]
        if self._reads_facts:
            mask_id = processor.tokenizer.mask_token_id
            windows = [masked(*pair, mask_id, noise) for pair in zip(windows, shown, strict=True)]
        if (
            max(self.progress.scores, default=0) >= _MASTERED
            and self._predictor.pooling.is_forced_choice
        ):
            windows = [garbled(window, processor.ordinary_ids, noise) for window in windows]
        with computing_in(self._hparams.precision, network.device):
            logits = _logits(self._predictor, windows, shown)
        targets = torch.cat([self._targets[at] for at in group])
        loss: Tensor = network.loss(logits, targets.to(logits))
        loss.backward()
        return loss.detach()[None]

    def record(self, batch: _Batch, losses: list[float]) -> None:
        self.progress.losses += losses

    def status(self) -> str:
        losses, scores = self.progress.losses, self.progress.scores
        this_epoch = losses[(self.step - 1) // self._steps_per_epoch * self._steps_per_epoch :]
        best = f", {self._dataset.evaluator.metric} {max(scores):.3f}" if scores else ""
        return f"loss {np.mean(this_epoch):.3f}{best}"

    def should_stop(self) -> bool:
        progress, dataset = self.progress, self._dataset
        if self.step == (len(progress.scores) + 1) * self._steps_per_epoch:
            answers = _validate(dataset, self._predictor, self._hparams)
            progress.scores.append(dataset.evaluator.score(dataset.valid.examples, answers))
            if progress.scores[-1] == max(progress.scores):
                self.best_weights, progress.answers = deepcopy(self.network.state_dict()), answers
                progress.sure_evidence = self.network.config.sure_evidence
        return _has_stalled(progress.scores, self._hparams)


def _logits(predictor: TaskPredictor, windows: Sequence[Window], shown: Sequence[Shown]) -> Any:
    """The forward pass of training. A text that fits in a pass stays whole, however long."""
    network, config = predictor.network, predictor.network.config
    cut = [parts_of(one if one.overflow else one._replace(texts=()), config) for one in windows]
    links = [mask[part.links] for mask, parts in zip(shown, cut, strict=True) for part in parts]
    inputs = tensors_of(inputs_of(cut, predictor.processor, predictor.table, links), network.device)
    logits = network(**inputs).logits
    return logits[inputs["anchors"] >= 0] if config.task == "tagging" else logits


def _validate(
    dataset: TaskDataset, predictor: TaskPredictor, hparams: Hyperparameters
) -> list[tuple[str, ...]]:
    """Answer the validation examples. A task that has mastered them records how sure it is."""
    (examples, windows), network = dataset.valid, predictor.network
    with computing_in(hparams.precision, network.device):
        outputs = predictor.run(windows)
    network.config.sure_evidence = []
    answers = predictor.predict_labels(windows, len(examples), outputs)
    is_mastered = dataset.evaluator.score(examples, answers) >= _MASTERED
    if not (is_mastered and predictor.pooling.is_forced_choice) or examples.kind == "tagging":
        return answers
    numbers = {label: at for at, label in enumerate(dataset.labels)}
    gold = np.array([numbers.get(example.labels[0], -1) for example in examples])
    best = [predictor.pooling.evidence(output.logits).max(axis=0) for output in outputs]
    network.config.sure_evidence = sure_evidence(np.stack(best), gold)
    return predictor.predict_labels(windows, len(examples), outputs)


def _has_stalled(scores: Sequence[float], hparams: Hyperparameters) -> bool:
    last_hope = max(best_epoch(scores), hparams.epochs // 2 + 1) if scores else 0
    return len(scores) - last_hope >= _PATIENCE


def best_epoch(scores: Sequence[float]) -> int:
    """Count from 1. Of equals, the last has settled most."""
    return len(scores) - int(np.argmax(scores[::-1]))


def answers_to(
    split: Split, predictor: TaskPredictor, hparams: Hyperparameters
) -> list[tuple[str, ...]]:
    with computing_in(hparams.precision, predictor.network.device):
        return predictor.predict_labels(split.windows, len(split.examples))


def seconds_per_run(
    encoder: PreTrainedModel,
    dataset: TaskDataset,
    hparams: Hyperparameters,
    tested: Sequence[Window],
    device: torch.device,
) -> float:
    """Time a few steps on a copy. Reading a text without learning costs about a third."""
    predictor = _new_predictor(encoder, dataset.processor.table, dataset, 0, device)
    module = _Finetuning(predictor, dataset, hparams, 0, _Progress())
    generator, windows, rates = np.random.default_rng(0), dataset.train.windows, []
    groups = sorted(
        _batches(windows, hparams.batch_size, generator), key=lambda ids: windows[ids[0]].length()
    )
    group, rows = groups[len(groups) // 2], len(groups[-1])
    longest = min(max(window.length() for window in windows), hparams.max_length)
    if any(window.overflow for window in windows):
        rows = max(rows, SUBWORDS_IN_A_PASS // longest)
    check_step_fits(predictor.network, "finetune", rows, longest, hparams.precision)
    shown = shown_links([windows[at] for at in group], generator)
    for _ in range(_TIMED_STEPS):
        began = time.perf_counter()
        module.optimiser.descend(0, module.backward((group, shown)).item())
        rates.append((time.perf_counter() - began) / _subwords([windows[at] for at in group]))
    read = hparams.epochs * _subwords(dataset.valid.windows) + _subwords(tested)
    return float(np.median(rates)) * (hparams.epochs * _subwords(windows) + read / 3)


def _subwords(windows: Sequence[Window]) -> int:
    return sum(window.length() + 2 for window in windows)


def _new_predictor(
    encoder: PreTrainedModel,
    table: Vectors | None,
    dataset: TaskDataset,
    seed: int,
    device: torch.device,
    use: GraphUse | None = None,
) -> TaskPredictor:
    torch.manual_seed(seed)
    evaluator = dataset.evaluator
    kind = architecture_of(encoder.config.model_type).task
    network = kind.on(
        encoder,
        evaluator.kind,
        dataset.labels,
        evaluator.has_several,
        background=dataset.background,
        sure_evidence=[],
        strict_tags=dataset.has_strict_tags,
        **learned_lengths(dataset.train.windows),
    )
    if use and not use.reads_facts:
        network.config.reads_facts = False
    if use and use.linear_model:  # without its biases: the network has the labels' frequencies
        weights = _LINEAR_SHARE * torch.tensor(use.linear_model.weights)
        network.get_parameter("linear_model.weight").copy_(weights)
    # Half of a small model's weights, of which a task's examples touch few.
    network.get_input_embeddings().requires_grad_(False)
    return TaskPredictor(network.to(device), dataset.processor, table)


def _draws(dataset: TaskDataset, hparams: Hyperparameters, seed: int) -> Iterator[_Batch]:
    # Apart, so that arms with and without links get the same batches.
    generator, hiding = np.random.default_rng(seed).spawn(2)
    windows = dataset.train.windows
    for _ in range(hparams.epochs):
        for group in _batches(windows, hparams.batch_size, generator):
            yield group, shown_links([windows[at] for at in group], hiding)


def _batches(
    windows: Sequence[Window], batch_size: int, generator: np.random.Generator
) -> Iterator[list[int]]:
    """Group windows of about one length, and not the same ones in every epoch."""
    lengths = np.array([window.length() for window in windows], float)
    order = np.argsort(lengths * generator.uniform(1, 1 + _LENGTH_JITTER, len(lengths)))
    groups = np.array_split(order, -(-len(order) // batch_size))
    return (groups[at].tolist() for at in generator.permutation(len(groups)))
