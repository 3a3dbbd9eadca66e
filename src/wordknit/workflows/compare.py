"""`wordknit compare`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordknit.errors import SettingsError
from wordknit.examples import Examples
from wordknit.formats.lines import PathLike, Paths
from wordknit.progress import counted, duration, note, warn
from wordknit.project.tasks import as_examples
from wordknit.project.writer import writing
from wordknit.runtime.devices import Device, check_device, torch_run
from wordknit.runtime.threads import thread_count
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.workflows.finetune import checked_request, with_an_encoder

if TYPE_CHECKING:
    from wordknit.tasks.comparison.bootstrap import Tallies
    from wordknit.workflows.comparison import Comparison

_MOST_SEEDS = 100

_Outcome = tuple[dict[str, Any], "Tallies"]


def compare(
    path: PathLike | Sequence[PathLike],
    *,
    train: Examples | Paths,
    test: Examples | Paths,
    valid: Examples | Paths | None = None,
    seeds: int = 3,
    pretrained_arm: bool = False,
    config: PathLike | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Device = "auto",
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Tell whether a project's knowledge helps a task, against controls that lack it.

    Given a list of projects, rank their encoders. `pretrained_arm` holds ERNIE against the plain
    model after the same pretraining too. Finished runs are kept.
    """
    if not (isinstance(seeds, Integral) and 1 <= seeds <= _MOST_SEEDS):
        raise SettingsError(f"--seeds must be from 1 to {_MOST_SEEDS}, not {seeds!r}.")
    first, workers = checked_seed(seed), thread_count(threads)
    check_device(device)
    reading: dict[str, Any] = {"encoding": encoding, "columns": columns}
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths or len({Path(own).expanduser().resolve() for own in paths}) < len(paths):
        raise SettingsError("Give one project folder or several, each of them once.")
    folders = list(map(with_an_encoder, paths))
    request = checked_request(folders[0], train, valid, config, settings, **reading)
    tested = as_examples(test, **reading)
    with ExitStack() as stack:
        for folder in folders:
            stack.enter_context(writing(folder, "compare"))
        place = stack.enter_context(torch_run(device, workers, first))
        from wordknit.workflows.comparison import Comparison

        comparisons = [
            Comparison(replace(request, folder=folder), tested, range(first, first + seeds), place)
            for folder in folders
        ]
        for warning in dict.fromkeys(text for own in comparisons for text in own.warnings):
            warn(warning)
        outcomes = _outcomes(comparisons, pretrained_arm)
    if isinstance(path, str | os.PathLike):
        return outcomes[0][0]
    return _ranked([str(folder.path) for folder in folders], outcomes, tested)


def _outcomes(comparisons: list["Comparison"], has_pretrained_arm: bool) -> list[_Outcome]:
    """Projects of one base share the plain arm, which the first of them trains and keeps."""
    bases = [(own.controls.base, own.trial.plan) for own in comparisons]
    waiting = [
        [
            arm
            for arm in own.arms(has_pretrained_arm)
            if arm.name != "plain" or base not in bases[:at]
        ]
        for at, (own, base) in enumerate(zip(comparisons, bases, strict=True))
    ]
    costs = [own.seconds_for(arms) for own, arms in zip(comparisons, waiting, strict=True)]
    runs, tuning, pretraining = map(sum, zip(*costs, strict=True))
    if runs:
        for plan in dict.fromkeys(plan for _, plan in bases):
            note(f"compare: {plan.describe()}")
        note(
            f"compare: {counted(runs, 'run')} to go{', and pretraining' if pretraining else ''}: "
            f"about {duration(tuning + pretraining)} here. Finished runs are kept if you stop it."
        )
    else:
        note("compare: using the runs that were kept")
    plain, outcomes = dict[object, _Outcome](), []
    for comparison, base, arms in zip(comparisons, bases, waiting, strict=True):
        if len(comparisons) > 1:
            note(f"compare: {comparison.trial.folder.parent.parent}")
        results = {arm.name: comparison.trial.results(arm) for arm in arms}
        if "plain" in results:
            plain[base] = results["plain"]
        result = comparison.concluded({"plain": plain[base]} | results)
        outcomes.append((result, results["knowledge"][1]))
    return outcomes


def _ranked(names: list[str], outcomes: list[_Outcome], test: Examples) -> dict[str, Any]:
    from wordknit.tasks.comparison.bootstrap import gain
    from wordknit.workflows.comparison import text_numbers

    order = sorted(range(len(names)), key=lambda at: -outcomes[at][0]["arms"]["knowledge"]["mean"])
    best, texts = outcomes[order[0]][1], text_numbers(test)
    return {
        "ranking": [
            {"project": names[at], **outcomes[at][0]}
            | {"against_first": gain(outcomes[at][1], best, texts) if rank else None}
            for rank, at in enumerate(order)
        ]
    }
