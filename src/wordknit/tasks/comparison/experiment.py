"""Running a comparison: fine-tune every arm, measure the gains, and give the verdict."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.examples import Examples
from wordknit.inference.windows import NO_SLOT
from wordknit.progress import counted, duration, note, warn
from wordknit.tasks.comparison import bootstrap
from wordknit.tasks.comparison.arms import Answers, Arm, ArmResult, ArmTrainer
from wordknit.tasks.comparison.controls import Controls
from wordknit.tasks.comparison.subsets import Subset, subsets_of
from wordknit.tasks.comparison.verdict import verdict
from wordknit.tasks.dataset import Split, TaskDataset, linked_examples
from wordknit.tasks.finetuning import seconds_per_run
from wordknit.tasks.relevance import IRRELEVANT

_FEWEST_TEST_TEXTS = 200
_FEWEST_LINKED = 0.1


class Experiment(NamedTuple):
    """One encoder against its controls, on one task."""

    name: str
    controls: Controls
    trainer: ArmTrainer
    cautions: list[str]

    @property
    def size(self) -> int:
        return len(self.trainer.dataset.train.examples)

    @property
    def plain_key(self) -> object:
        """Experiments with the same key have the same plain arm."""
        return self.controls.base, self.trainer.hyperparameters, self.size

    def equals_plain(self, arm: Arm) -> bool:
        """An ERNIE that is not pretrained and reads nothing would repeat the plain arm's runs."""
        is_new_ernie = self.controls.settings.steps == 0 and arm.table is not None
        return is_new_ernie and self.trainer.graph_use(arm).is_plain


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
        others = list(filterfalse(experiment.equals_plain, others))
        is_shared = any(earlier.plain_key == experiment.plain_key for earlier, _ in schedule)
        schedule.append((experiment, others if is_shared else [plain, *others]))
    _announce(schedule)
    plain_results: dict[object, ArmResult] = {}
    for experiment, arms in schedule:
        if len(experiments) > 1:
            note(f"compare: {experiment.name}, {counted(experiment.size, 'training example')}")
        results = {arm.name: experiment.trainer.train(arm) for arm in arms}
        if "plain" in results:
            plain_results[experiment.plain_key] = results["plain"]
        names = (arm.name for arm in experiment.controls.arms(has_pretrained_arm))
        yield _conclude(
            experiment, dict.fromkeys(names, plain_results[experiment.plain_key]) | results
        )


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
    runs, finetuning, pretraining = 0, 0.0, dict[tuple[str, str], float]()
    for (name, controls, trainer, _), arms in schedule:
        if left := sum(map(trainer.runs_left, arms)):
            run = trainer.dataset, trainer.hyperparameters, trainer.test.windows, trainer.device
            runs += left
            finetuning += left * seconds_per_run(controls.encoder.network, *run)
            for arm in filter(trainer.runs_left, arms):  # a curve's points share the controls
                pretraining[name, arm.name] = controls.seconds_to_pretrain(arm)
    if not runs:
        note("compare: using the runs that were kept")
        return
    for hyperparameters in dict.fromkeys(each.trainer.hyperparameters for each, _ in schedule):
        note(f"compare: {hyperparameters.describe()}")
    seconds = sum(pretraining.values())
    note(
        f"compare: {counted(runs, 'run')} to go{', and pretraining' if seconds else ''}: "
        f"about {duration(finetuning + seconds)} here. Finished runs are kept if you stop it."
    )


def _conclude(experiment: Experiment, arms: Mapping[str, ArmResult]) -> Outcome:
    trainer, knowledge = experiment.trainer, arms["knowledge"].answers
    dataset, test = trainer.dataset, trainer.test.examples
    subsets, steps = subsets_of(dataset, trainer.test), experiment.controls.settings.steps
    gains = {
        name: _gain(trainer, knowledge, control.answers, subsets)
        for name, control in arms.items()
        if name != "knowledge"
    }
    graph, warnings = None, experiment.cautions
    if (table := dataset.processor.table) is not None:
        if not trainer.graph_use(experiment.controls.knowledge).reads_facts:
            warnings = [*warnings, f"{IRRELEVANT}."]
        answers = trainer.graph_alone(experiment.controls.knowledge, table)
        score = dataset.evaluator.score(test, answers[0])
        graph = {"score": score} | _gain(trainer, knowledge, answers, {})
    shown_settings = {"architecture", "masking", "base", "steps"}
    result = {
        "encoder": experiment.controls.settings.model_dump(include=shown_settings),
        **{"kind": dataset.evaluator.kind, "metric": dataset.evaluator.metric},
        **{"seeds": list(trainer.seeds), "examples": len(test)},
        "majority": _majority_baseline(dataset, test),
        "graph_alone": graph,
        "arms": {name: arm.summary for name, arm in arms.items()},
        "gains": gains,
        **dict(zip(("verdict", "reason"), verdict(gains, bool(steps), graph), strict=True)),
        "warnings": warnings,
        "settings": trainer.hyperparameters._asdict(),
    }
    return Outcome(experiment.name, result, trainer.counts(knowledge))


def _gain(
    trainer: ArmTrainer, arm: Answers, control: Answers, subsets: Mapping[str, Subset | None]
) -> dict[str, Any]:
    """Return the gain on all test examples, and apart on each subset."""
    texts = bootstrap.text_numbers(trainer.test.examples)
    whole = [trainer.counts(side) for side in (arm, control)]

    def gain_on(subset: Subset) -> dict[str, float]:
        by_words = (trainer.counts(side, subset.words) for side in (arm, control))
        first, second = by_words if subset.words else whole
        kept = subset.examples
        return bootstrap.paired_bootstrap(first[:, kept], second[:, kept], texts[kept])

    return gain_on(Subset(np.ones(len(texts), bool))) | {
        name: subset and gain_on(subset) | {"examples": int(subset.examples.sum())}
        for name, subset in subsets.items()
    }


def curve_point(experiment: Experiment, result: Mapping[str, Any]) -> dict[str, Any]:
    """Sum up one comparison of a learning curve. The gain is over the best control."""
    scores = {name: arm["mean"] for name, arm in result["arms"].items()}
    control = max(result["gains"], key=scores.__getitem__)
    scores |= {"graph alone": result["graph_alone"]["score"]} if result["graph_alone"] else {}
    gain = {key: result["gains"][control][key] for key in ("gain", "low", "high")}
    point = {"examples": experiment.size, "scores": scores, "control": control}
    return point | gain | {"verdict": result["verdict"]}


def _majority_baseline(dataset: TaskDataset, test: Examples) -> float:
    """Score always giving the commonest label, of those that count as a hit."""
    counts = Counter(label for example in dataset.train.examples for label in example.labels)
    negatives = dataset.evaluator.no_relation
    hits = (label for label, _ in counts.most_common() if label not in negatives)
    label = next(hits, dataset.labels[0])
    lengths = (len(example.spans) if test.kind == "tagging" else 1 for example in test)
    return dataset.evaluator.score(test, ([label] * length for length in lengths))


def cautions(dataset: TaskDataset, test: Split, triples: NDArray[np.int32] | None) -> Iterator[str]:
    """`triples` are the graph's, or None if the encoder takes no entities."""
    of_all = f"of the {len(test.examples):,} test examples"
    seen = {example.question() for example in (*dataset.train.examples, *dataset.valid.examples)}
    if repeats := sum(example.question() in seen for example in test.examples):
        yield (
            f"{repeats:,} {of_all} repeat a training or validation example, "
            "which flatters every arm."
        )
    if triples is not None:
        if test.examples.kind == "relation" and (joined := _pairs_in_graph(test, triples)):
            yield (
                f"the graph joins the head and tail of {joined:,} {of_all} directly, "
                "and may give their labels away."
            )
        if (has_link := linked_examples(test)).mean() < _FEWEST_LINKED:
            yield f"only {has_link.sum():,} {of_all} have a link."
    if (texts := len({example.texts() for example in test.examples})) < _FEWEST_TEST_TEXTS:
        yield f"with {counted(texts, 'test text')}, only a large gain can stand out from the noise."


def _pairs_in_graph(test: Split, triples: NDArray[np.int32]) -> int:
    """Count the examples whose head and tail share a triple, in either direction."""
    pairs = [
        [window.segments[0].entities[slot] for slot in window.slots]
        for window in test.windows
        if NO_SLOT not in window.slots
    ]

    def keys(ends: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.asarray(ends.min(axis=1) << 32 | ends.max(axis=1))

    wanted = keys(np.array(pairs, np.int64).reshape(-1, 2))
    return int(np.isin(wanted, keys(triples[:, ::2].astype(np.int64))).sum())
