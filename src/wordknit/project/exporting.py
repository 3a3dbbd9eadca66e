"""A project's vectors, encoder and tasks, in the forms that other tools load."""

import shutil
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from wordknit import store
from wordknit.errors import SettingsError
from wordknit.formats.lines import PARQUET_TYPES, file_type
from wordknit.formats.vector_tables import write_csv, write_parquet, write_projector
from wordknit.formats.word2vec import write_word2vec
from wordknit.linking.carried import save_carried
from wordknit.progress import warn
from wordknit.project.folder import ProjectFolder
from wordknit.project.model_card import model_card
from wordknit.project.networks import NETWORK_FILES, check_network_files
from wordknit.project.tasks import knowledge_of, saved_task
from wordknit.vectors import Vectors

TableFormat: TypeAlias = Literal["word2vec", "word2vec-binary", "parquet", "csv", "projector"]

_BY_ENDING = {".csv": "csv", ".bin": "word2vec-binary"} | dict.fromkeys(PARQUET_TYPES, "parquet")


def export_table(
    vectors: Vectors, title: str, path: Path, format: TableFormat, underscores: bool
) -> None:
    if format not in (known := get_args(TableFormat)):
        raise SettingsError(f"format must be one of {', '.join(known)}, not {format!r}.")
    if (likelier := _BY_ENDING.get(file_type(path), format)) != format:
        warn(f"{path} is written as {format}, whatever its ending. Add --format {likelier}?")
    if format == "parquet":
        write_parquet(vectors, path)
    elif format == "csv":
        write_csv(vectors, path)
    elif format == "projector":
        write_projector(vectors, path, title)
    else:
        write_word2vec(vectors, path, binary=format == "word2vec-binary", underscores=underscores)


def export_model(folder: ProjectFolder, task: str | None, path: Path) -> None:
    """The corpus's passages and the linker's audit stay behind: an export is made to be shared."""
    part = "encoder" if task is None else saved_task(folder, task)
    linker, table = knowledge_of(folder, part, folder.pointer(part))

    def copy(place: Path, manifest: dict[str, Any]) -> dict[str, Any]:
        check_network_files(place)
        for name in NETWORK_FILES:
            shutil.copyfile(place / name, draft / name)
        return manifest

    with store.new_folder(path) as draft:
        manifest = folder.read(part, copy)
        reading = {
            "max_length": manifest["settings"]["max_length"] if task else None,
            "foreign_ids": manifest.get("foreign_ids", False),
        }
        save_carried(draft, linker, table, reading)
        card = model_card(store.read_json(draft / "config.json"), manifest, table)
        (draft / "README.md").write_text(card, encoding="utf-8")
