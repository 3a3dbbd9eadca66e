"""The demo's data, written out as the plain files that a user would bring."""

import random
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from wordknit.demo.phenotypes import CREDIT, Phenotypes, read_phenotypes
from wordknit.errors import ProjectError
from wordknit.progress import note
from wordknit.project.folder import ProjectFolder
from wordknit.project.writer import writing

DEMO_SETTINGS = {"encoder.steps": "200", "finetune.epochs": "4"}

_TASK_SIZES = {"train": 800, "valid": 300, "test": 1_000}


def task_files(path: Path) -> dict[str, Path]:
    """Return the file for each flag of `compare`: terms, labelled with their body system."""
    return {flag: path.expanduser() / f"data/systems-{flag}.tsv" for flag in _TASK_SIZES}


def write_demo_files(path: Path) -> dict[str, Path]:
    """Make `path` a project with a `data` folder. Return the file for each flag of `train`."""
    project, data = ProjectFolder(path.expanduser()), path.expanduser() / "data"
    credit = data / "CREDIT.txt"
    if not credit.exists() and (project.state.parts or (data.exists() and any(data.iterdir()))):
        raise ProjectError(
            f"{path} holds other work, which the demo would replace. Give a new folder."
        )
    files = {"corpus": data / "corpus.txt"} | {
        flag: data / f"{flag}.tsv" for flag in ("graph", "names", "aliases")
    }
    with writing(project, "demo"):
        phenotypes = read_phenotypes()
        data.mkdir(exist_ok=True)
        _write_rows(credit, [[CREDIT]])
        _write_rows(files["corpus"], ([text] for text in phenotypes.definitions))
        _write_rows(files["graph"], [("head", "relation", "tail"), *phenotypes.triples])
        _write_rows(files["names"], [("id", "name"), *phenotypes.names.items()])
        _write_rows(files["aliases"], [("id", "alias"), *phenotypes.aliases])
        _write_task(phenotypes, task_files(path))
    note(f"{CREDIT}\nWrote its definitions, its graph and a task as plain files into {data}")
    return files


def _write_task(phenotypes: Phenotypes, files: dict[str, Path]) -> None:
    """No term is in two of the files."""
    names, systems = phenotypes.names, phenotypes.systems
    terms = iter(random.Random(0).sample(list(systems), sum(_TASK_SIZES.values())))
    for flag, size in _TASK_SIZES.items():
        rows = [(names[term], names[systems[term]]) for term in islice(terms, size)]
        _write_rows(files[flag], [("text", "label"), *rows])


def _write_rows(path: Path, rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines("\t".join(row) + "\n" for row in rows)
