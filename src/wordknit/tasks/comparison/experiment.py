"""Running a comparison: fine-tune every arm, measure the gains, and give the verdict."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from wordknit.examples import Examples
from wordknit.progress import counted, duration, note, warn
from wordknit.tasks.comparison import bootstrap
from wordknit.tasks.comparison.arms import Arm, ArmResult, ArmTrainer
from wordknit.tasks.comparison.controls import Controls
from wordknit.tasks.comparison.verdict import verdict
from wordknit.tasks.dataset import TaskDataset, linked_examples
from wordknit.tasks.finetuning import seconds_per_run


class Experiment(NamedTuple):
    """One encoder against its controls, on one task."""

    name: str
    controls: Controls
    trainer: ArmTrainer
    cautions: list[str]

    @property
    def plain_key(self) -> object:
        """Experiments with the same key have the same plain arm."""
        return self.controls.base, self.trainer.hyperparameters


class Outcome(NamedTuple):
    name: str
    result: dict[str, Any]  # as --json shows it
    counts: bootstrap.Counts  # of the knowledge arm


def run_experiments(
    experiments: Sequence[Experiment], has_pretrained_arm: bool
) -> Iterator[Outcome]:
    """Of the experiments that share a plain arm, the first trains it and keeps its runs."""
    for caution in dict.fromkeys(text for each in experiments for text in each.cautions):
        warn(caution)
    schedule: list[tuple[Experiment, list[Arm]]] = []
    for experiment in experiments:
        plain, *others = experiment.controls.arms(has_pretrained_arm)
        is_shared = any(earlier.plain_key == experiment.plain_key for earlier, _ in schedule)
        schedule.append((experiment, others if is_shared else [plain, *others]))
    _announce(schedule)
    plain_results: dict[object, ArmResult] = {}
    for experiment, arms in schedule:
        if len(experiments) > 1:
            note(f"compare: {experiment.name}")
        results = {arm.name: experiment.trainer.train(arm) for arm in arms}
        if "plain" in results:
            plain_results[experiment.plain_key] = results["plain"]
        yield _conclude(experiment, {"plain": plain_results[experiment.plain_key]} | results)


def rank_outcomes(outcomes: Sequence[Outcome], test: Examples) -> list[dict[str, Any]]:
    ranked = sorted(outcomes, key=lambda outcome: -outcome.result["arms"]["knowledge"]["mean"])
    first, texts = ranked[0].counts, bootstrap.text_numbers(test)
    return [
        {"project": name, **result}
        | {"against_first": bootstrap.paired_bootstrap(counts, first, texts) if rank else None}
        for rank, (name, result, counts) in enumerate(ranked)
    ]


def _announce(schedule: Sequence[tuple[Experiment, list[Arm]]]) -> None:
    """Tell the fewest runs that are left, and how long they will take."""
    runs, finetuning, pretraining = 0, 0.0, 0.0
    for (_, controls, trainer, _), arms in schedule:
        if left := sum(map(trainer.runs_left, arms)):
            run = trainer.dataset, trainer.hyperparameters, trainer.test.windows, trainer.device
            runs += left
            finetuning += left * seconds_per_run(controls.encoder.network, *run)
            pretraining += sum(map(controls.seconds_to_pretrain, filter(trainer.runs_left, arms)))
    if not runs:
        note("compare: using the runs that were kept")
        return
    for hyperparameters in dict.fromkeys(each.trainer.hyperparameters for each, _ in schedule):
        note(f"compare: {hyperparameters.describe()}")
    note(
        f"compare: {counted(runs, 'run')} to go{', and pretraining' if pretraining else ''}: "
        f"about {duration(finetuning + pretraining)} here. Finished runs are kept if you stop it."
    )


def _conclude(experiment: Experiment, arms: Mapping[str, ArmResult]) -> Outcome:
    trainer, knowledge = experiment.trainer, arms["knowledge"].counts
    dataset, test = trainer.dataset, trainer.test.examples
    has_link = None if dataset.processor.table is None else linked_examples(trainer.test)
    texts = bootstrap.text_numbers(test)
    gains = {
        name: bootstrap.gain_by_links(knowledge, control.counts, texts, has_link)
        for name, control in arms.items()
        if name != "knowledge"
    }
    shown_settings = {"architecture", "masking", "base", "steps"}
    result = {
        "encoder": experiment.controls.settings.model_dump(include=shown_settings),
        **{"kind": dataset.evaluator.kind, "metric": dataset.evaluator.metric},
        **{"seeds": list(trainer.seeds), "examples": len(test)},
        "majority": _majority_baseline(dataset, test),
        "arms": {name: arm.summary for name, arm in arms.items()},
        "gains": gains,
        **dict(zip(("verdict", "reason"), verdict(gains), strict=True)),
        "warnings": experiment.cautions,
        "settings": trainer.hyperparameters._asdict(),
    }
    return Outcome(experiment.name, result, knowledge)


def _majority_baseline(dataset: TaskDataset, test: Examples) -> float:
    """Score always giving the commonest label, of those that count as a hit."""
    counts = Counter(label for example in dataset.train.examples for label in example.labels)
    negatives = dataset.evaluator.no_relation
    hits = (label for label, _ in counts.most_common() if label not in negatives)
    label = next(hits, dataset.labels[0])
    lengths = (len(example.spans) if test.kind == "tagging" else 1 for example in test)
    return dataset.evaluator.score(test, ([label] * length for length in lengths))
