"""`wordknit compare`."""

import json
from collections import Counter
from collections.abc import Mapping
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from wordknit import store
from wordknit.compute.devices import check_device, torch_run
from wordknit.compute.threads import thread_count
from wordknit.errors import SettingsError
from wordknit.examples import Examples, examples_fingerprint
from wordknit.formats.lines import PathLike, Paths
from wordknit.progress import counted, duration, note, warn
from wordknit.project.encoders import Controls, current_encoder, shuffled
from wordknit.project.tasks import Request, as_examples, checked_request, made_from
from wordknit.settings.section import DEFAULT_SEED, checked_seed

if TYPE_CHECKING:
    from wordknit.encoder.comparison.arms import Arm, Trial
    from wordknit.encoder.model import Encoder
    from wordknit.encoder.tasks.training import Lesson

_COMPARISONS = "comparisons"
_MOST_SEEDS = 100


def compare(
    path: PathLike,
    *,
    train: Examples | Paths,
    test: Examples | Paths,
    valid: Examples | Paths | None = None,
    seeds: int = 3,
    pretrained_arm: bool = False,
    config: PathLike | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Tell whether the project's graph helps a task, against the plain and the shuffled model.

    `pretrained_arm` adds the plain model after the same pretraining. Finished runs are kept.
    """
    if not (isinstance(seeds, Integral) and 1 <= seeds <= _MOST_SEEDS):
        raise SettingsError(f"--seeds must be from 1 to {_MOST_SEEDS}, not {seeds!r}.")
    first, workers = checked_seed(seed), thread_count(threads)
    check_device(device)
    reading: dict[str, Any] = {"encoding": encoding, "columns": columns}
    request = checked_request(path, train, valid, config, settings, **reading)
    tested = as_examples(test, **reading)
    with request.folder.writing(), torch_run(device, workers, first) as place:
        encoder = current_encoder(request.folder)
        from wordknit.encoder.comparison.arms import Trial
        from wordknit.encoder.tasks.lessons import check_fits, split_of

        lesson, plan = request.prepared(encoder, place)
        check_fits(tested, lesson.scorer, lesson.labels, "test")
        inputs = request.recipe()["inputs"] | {"test": examples_fingerprint(tested)}
        recipe = json.dumps([inputs, plan, lesson.scorer])
        trial = Trial(
            request.folder.path / _COMPARISONS / store.fingerprint([recipe])[:12],
            lesson,
            split_of(tested, encoder.maker, plan.max_length, lesson.has_foreign_ids),
            plan,
            range(first, first + seeds),
            request.settings.learning_rate is None,
            place,
        )
        controls = Controls(request.folder, encoder, made_from(request.folder, "encoder"))
        arms = _arms(encoder, controls, pretrained_arm, workers, device)
        return _compare(request, trial, arms, encoder, controls)


def _arms(
    encoder: "Encoder", controls: Controls, has_fourth: bool, threads: int, device: str
) -> list["Arm"]:
    from wordknit.encoder.comparison.arms import Arm

    table = encoder.maker.table
    tables = {"shuffled": shuffled(table)} | ({"pretrained": None} if has_fourth else {})
    return [
        Arm("plain", controls.plain, None),
        Arm("knowledge", lambda: encoder.network, table),
        *(
            Arm(name, partial(controls.pretrained, name, own, threads, device), own)
            for name, own in tables.items()
        ),
    ]


def _compare(
    request: Request, trial: "Trial", arms: list["Arm"], encoder: "Encoder", controls: Controls
) -> dict[str, Any]:
    from wordknit.encoder.comparison.cautions import cautions
    from wordknit.encoder.comparison.evidence import gains_over_controls, verdict
    from wordknit.encoder.tasks.lessons import linked_examples

    lesson, test, is_linked = trial.lesson, trial.test, linked_examples(trial.test)
    seen = [lesson.train.examples, lesson.valid.examples]
    warnings = list(cautions(seen, test, is_linked, request.folder.entities().triples))
    for warning in warnings:
        warn(warning)
    _announce(trial, arms, encoder, controls)
    trial.folder.mkdir(parents=True, exist_ok=True)
    results = {arm.name: trial.results(arm) for arm in arms}
    numbers: dict[object, int] = {}
    texts = np.array([numbers.setdefault(own.texts(), len(numbers)) for own in test.examples])
    gains = gains_over_controls({name: own for name, (_, own) in results.items()}, texts, is_linked)
    result = {
        **{"kind": lesson.scorer.kind, "metric": lesson.scorer.metric, "seeds": list(trial.seeds)},
        **{"examples": len(test.examples), "majority": _majority(lesson, test.examples)},
        "arms": {name: figures for name, (figures, _) in results.items()},
        "gains": gains,
        **dict(zip(("verdict", "reason"), verdict(gains), strict=True)),
        "warnings": warnings,
        "settings": trial.plan._asdict(),
    }
    with store.replacing_file(trial.folder / "result.json") as draft:
        store.write_json(draft, {"format": store.FORMAT_VERSION} | result, indent=2)
    return result


def _announce(trial: "Trial", arms: list["Arm"], encoder: "Encoder", controls: Controls) -> None:
    from wordknit.encoder.tasks.training import seconds_per_run

    left = {arm.name: trial.runs_left(arm.name) for arm in arms}
    if not (runs := sum(left.values())):
        note("compare: using the runs that were kept")
        return
    each = seconds_per_run(
        encoder.network, trial.lesson, trial.plan, trial.test.windows, trial.place
    )
    pretraining = sum(controls.seconds_to_pretrain(arm.name) for arm in arms[2:] if left[arm.name])
    note(f"compare: {trial.plan.describe()}")
    note(
        f"compare: {counted(runs, 'run')} to go{', and pretraining' if pretraining else ''}: about "
        f"{duration(runs * each + pretraining)} here. Finished runs are kept if you stop it."
    )


def _majority(lesson: "Lesson", test: Examples) -> float:
    """Score always giving the commonest label, of those that count as a hit."""
    from wordknit.encoder.tasks.scoring import micro_f1

    counts = Counter(label for own in lesson.train.examples for label in own.labels)
    hits = (label for label, _ in counts.most_common() if label not in lesson.scorer.no_relation)
    label = next(hits, lesson.labels[0])
    answers = ([label] * (len(own.spans) if test.kind == "tagging" else 1) for own in test)
    return float(micro_f1(lesson.scorer.tallies(test, answers).sum(axis=0)))
