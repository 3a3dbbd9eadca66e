"""`wordknit demo`: write an ontology as plain files, train on them, and test whether it helps."""

import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from wordknit.errors import ProjectError
from wordknit.progress import note
from wordknit.project.folder import ProjectFolder
from wordknit.project.summary import summarise
from wordknit.project.writer import writing
from wordknit.settings.run import given_settings
from wordknit.workflows.compare import compare
from wordknit.workflows.demo_data import CREDIT, pyhpo_folder, read_phenotypes
from wordknit.workflows.stages import all_sections
from wordknit.workflows.train import train

_QUICK = {"finetune.epochs": "4"}


def run_demo(
    path: Path,
    settings: Mapping[str, str],
    options: Mapping[str, Any],
    on_trained: Callable[[dict[str, Any]], None],
) -> tuple[dict[str, Any], list[str]]:
    """Return the project's summary with its `comparison`, and the commands that it stood for."""
    # The user's config file takes the place of the demo's settings.
    defaults = {} if "config" in options else _QUICK
    chosen = defaults | given_settings(None, settings, all_sections())
    for_task = {name: value for name, value in chosen.items() if name.startswith("finetune.")}
    for_training = {name: value for name, value in chosen.items() if name not in for_task}
    commands = []

    def run(workflow: Callable[..., Any], flags: dict[str, Any], values: dict[str, str]) -> Any:
        """Print the command that does the same, and call the workflow."""
        flags, words = {**flags, **options}, ["wordknit", workflow.__name__, str(path)]
        for flag, value in flags.items():
            words += [f"--{flag}", str(value)]
        for name, value in values.items():
            words += ["--set", f"{name}={value}"]
        commands.append(shlex.join(words))
        note(f"\nRunning:\n  {commands[-1]}\n")
        return workflow(path, **flags, **values)

    training_files, task_files = _write_files(path.expanduser())
    on_trained(summary := summarise(run(train, training_files, for_training)))
    return summary | {"comparison": run(compare, task_files | {"seeds": 1}, for_task)}, commands


def _write_files(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Make `path` a project with a `data` folder. Return the flags of `train` and of `compare`."""
    source, project, data = pyhpo_folder(), ProjectFolder(path), path / "data"
    credit = data / "CREDIT.txt"
    if not credit.exists() and (project.state.parts or (data.exists() and any(data.iterdir()))):
        raise ProjectError(
            f"{path} holds other work, which the demo would replace. Give a new folder."
        )
    with writing(project, "demo"):
        phenotypes = read_phenotypes(source)
        data.mkdir(exist_ok=True)
        credit.write_text(CREDIT + "\n", encoding="utf-8")
        files = phenotypes.write_corpus_and_graph(data), phenotypes.write_task(data)
    note(f"{CREDIT}\nWrote its definitions, its graph and a task as plain files into {data}")
    return files
