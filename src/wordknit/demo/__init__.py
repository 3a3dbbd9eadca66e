"""The demo's data, written out as the plain files that a user would bring."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from wordknit.demo.phenotypes import CREDIT, read_phenotypes
from wordknit.errors import ProjectError
from wordknit.progress import note
from wordknit.project.folder import PARTS, ProjectFolder

DEMO_SETTINGS = {"encoder.steps": "300"}


def write_demo_files(path: Path) -> dict[str, Path]:
    """Make `path` a project with a `data` folder. Return the file for each flag of `train`."""
    project, data = ProjectFolder(path.expanduser()), path.expanduser() / "data"
    credit = data / "CREDIT.txt"
    if not credit.exists() and (
        any(map(project.has, PARTS)) or (data.exists() and any(data.iterdir()))
    ):
        raise ProjectError(
            f"{path} holds other work, which the demo would replace. Give a new folder."
        )
    files = {"corpus": data / "corpus.txt"} | {
        flag: data / f"{flag}.tsv" for flag in ("graph", "names", "aliases")
    }
    with project.writing():
        phenotypes = read_phenotypes()
        data.mkdir(exist_ok=True)
        _write_rows(credit, [[CREDIT]])
        _write_rows(files["corpus"], ([text] for text in phenotypes.definitions))
        _write_rows(files["graph"], [("head", "relation", "tail"), *phenotypes.triples])
        _write_rows(files["names"], [("id", "name"), *phenotypes.names.items()])
        _write_rows(files["aliases"], [("id", "alias"), *phenotypes.aliases])
    note(f"{CREDIT}\nWrote its definitions and its graph as plain files into {data}")
    return files


def _write_rows(path: Path, rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines("\t".join(row) + "\n" for row in rows)
