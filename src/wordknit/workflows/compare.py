"""`wordknit compare`: gather what an experiment needs from each project, run it, save the result.

The method is in `wordknit.tasks.comparison`. It needs torch, so it is imported after the checks.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from wordknit import store
from wordknit.entities.features import features_of
from wordknit.errors import SettingsError
from wordknit.examples import Examples, examples_fingerprint
from wordknit.formats.files import PathLike
from wordknit.formats.readers.choices import columns_by_input
from wordknit.formats.tables.memory import Rows
from wordknit.project.folder import ProjectFolder
from wordknit.project.tasks import as_examples, current_encoder, encoder_version
from wordknit.project.writer import writing
from wordknit.runtime.context import Runtime
from wordknit.runtime.devices import Device, torch_run
from wordknit.settings.encoder import EncoderSettings
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.tasks.comparison.result import Comparison, Ranking
from wordknit.workflows.finetune import (
    TaskInputs,
    example_files,
    open_for_finetuning,
    read_task_inputs,
)

if TYPE_CHECKING:
    import torch

    from wordknit.tasks.comparison.controls import Controls
    from wordknit.tasks.comparison.experiment import Experiment

_MOST_SEEDS = 100
_CURVE_DIVISORS, _FEWEST_ON_A_CURVE = (8, 4, 2), 16


@overload
def compare(path: PathLike, *, train: Any, test: Any, **flags: Any) -> Comparison: ...
@overload
def compare(path: Sequence[PathLike], *, train: Any, test: Any, **flags: Any) -> Ranking: ...
def compare(
    path: PathLike | Sequence[PathLike],
    *,
    train: Examples | Rows,
    test: Examples | Rows,
    valid: Examples | Rows | None = None,
    seeds: int = 3,
    pretrained_arm: bool = False,
    curve: bool = False,
    config: PathLike | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Device = "auto",
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> Comparison | Ranking:
    """Tell whether a project's knowledge helps a task, against controls that lack it.

    Given a list of projects, rank their encoders. `pretrained_arm` holds ERNIE against the plain
    model after the same pretraining too, and `curve` repeats it with fewer examples.
    Finished runs are kept.
    """
    if not (isinstance(seeds, Integral) and 1 <= seeds <= _MOST_SEEDS):
        raise SettingsError(f"--seeds must be from 1 to {_MOST_SEEDS}, not {seeds!r}.")
    seed, runtime = checked_seed(seed), Runtime.checked(threads, device)
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths or len({Path(given).expanduser().resolve() for given in paths}) < len(paths):
        raise SettingsError("Give one project folder or several, each of them once.")
    folders = list(map(open_for_finetuning, paths))
    own = columns_by_input(columns, {"train": train, "valid": valid, "test": test}, encoding)
    inputs = read_task_inputs(train, valid, config, settings, encoding, own)
    task = {
        "example_files": example_files(train=train, valid=valid, test=test),
        **{"train": examples_fingerprint(inputs.train), "labels": inputs.train.labels},
    }
    test = as_examples(test, encoding=encoding, columns=own["test"])
    with ExitStack() as stack:
        for folder in folders:
            stack.enter_context(writing(folder, "compare"))
        torch_device = stack.enter_context(torch_run(runtime.device, runtime.threads, seed))
        from wordknit.tasks.comparison.experiment import curve_point, rank_outcomes, run_experiments

        all_seeds = range(seed, seed + seeds)
        by_project = [
            list(_experiments(folder, inputs, test, all_seeds, curve, runtime, torch_device))
            for folder in folders
        ]
        running, outcomes = run_experiments(list(chain(*by_project)), pretrained_arm), []
        for folder, experiments in zip(folders, by_project, strict=True):
            *_, outcome = points = [next(running) for _ in experiments]
            if curve:
                results = (point.result for point in points)
                outcome.result["curve"] = list(map(curve_point, experiments, results))
            saved = outcome.result | task | {"inputs": encoder_version(folder)}
            store.replace_versioned(experiments[-1].trainer.folder / "result.json", saved, indent=2)
            outcomes.append(outcome)
    if isinstance(path, str | os.PathLike):
        return Comparison(outcomes[0].result)
    return Ranking(ranking=list(map(Comparison, rank_outcomes(outcomes, test))))


def _experiments(
    folder: ProjectFolder,
    inputs: TaskInputs,
    test: Examples,
    seeds: range,
    has_curve: bool,
    runtime: Runtime,
    device: "torch.device",
) -> Iterator["Experiment"]:
    """Yield the points of any learning curve, and last the one with all training examples."""
    from wordknit.tasks.comparison.arms import ArmTrainer
    from wordknit.tasks.comparison.experiment import Experiment, cautions
    from wordknit.tasks.dataset import check_matches_task, prepare_split, sample_of
    from wordknit.tasks.finetuning import chosen_hyperparameters

    controls = _controls(folder, runtime)
    dataset, chosen = inputs.prepare(controls.encoder, device)
    check_matches_task(test, dataset.evaluator, dataset.labels, "test")
    split = prepare_split(test, dataset.processor, chosen.max_length, dataset.has_foreign_ids)

    # The runs are kept in a folder that is named after all that they depend on.
    splits = dataset.train, dataset.valid, split
    digests = inputs.digests(folder) | {"test": examples_fingerprint(test)}
    if any(window.overflow for _, windows in splits for window in windows):
        digests["long texts"] = "whole"  # runs kept in format 1 had cut them
    if dataset.has_strict_tags:
        digests["tags"] = "valid"  # and had taken each word's likeliest tag
    name = store.fingerprint([json.dumps([digests, chosen, dataset.evaluator])])[:12]
    runs, tunes_rate = folder.path / "comparisons" / name, inputs.settings.learning_rate is None
    entities = folder.pointer("encoder").entities
    triples = None if dataset.processor.table is None else folder.entities(entities).triples
    warnings = list(cautions(dataset, split, triples))

    width = controls.encoder.network.config.hidden_size
    sizes = [len(dataset.train.examples) // divisor for divisor in _CURVE_DIVISORS if has_curve]
    for size in filter(_FEWEST_ON_A_CURVE.__le__, sizes):
        fewer = dataset._replace(train=sample_of(dataset.train, size))
        adapted = chosen_hyperparameters(inputs.settings, fewer, width, chosen.max_length, device)
        trainer = ArmTrainer(runs / str(size), fewer, split, adapted, seeds, tunes_rate, device)
        yield Experiment(str(folder.path), controls, trainer, warnings)
    trainer = ArmTrainer(runs, dataset, split, chosen, seeds, tunes_rate, device)
    yield Experiment(str(folder.path), controls, trainer, warnings)


def _controls(folder: ProjectFolder, runtime: Runtime) -> "Controls":
    from wordknit.encoder.data.ngrams import saved_phrases
    from wordknit.encoder.data.passages import saved_passages
    from wordknit.tasks.comparison.controls import Controls

    encoder, manifest = current_encoder(folder), folder.manifest("encoder")
    settings = EncoderSettings.parse(manifest["settings"] | {"features": features_of(manifest)})
    version = encoder_version(folder)
    inputs = {"encoder": version["encoder"]}
    if version.get("entities") != manifest["inputs"].get("entities"):
        inputs["entities"] = version["entities"]  # an updated table shuffles otherwise
    base_folder = manifest.get("base_folder")

    def corpus_in(saved: Path, _: object) -> Any:
        return saved_passages(saved), saved_phrases(saved) if settings.masks_phrases() else None

    return Controls(
        encoder,
        base=str(base_folder if base_folder and Path(base_folder).is_dir() else settings.base),
        settings=settings,
        seed=manifest["seed"],
        seconds=manifest.get("seconds", 0.0),
        read_corpus=lambda: folder.read("encoder", corpus_in),
        folder=folder.path / "controls",
        inputs=inputs,
        runtime=runtime,
    )
