"""Opening a project's encoder and tasks, each with the linker and the table that it reads with."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordknit.entities.features import features_of
from wordknit.errors import ProjectError, SettingsError, excerpt, suggestion
from wordknit.examples import Examples
from wordknit.formats.readers.examples import read_examples
from wordknit.formats.tables.memory import Rows
from wordknit.linking.entity_table import entity_table
from wordknit.linking.linker import Linker
from wordknit.project.folder import ProjectFolder
from wordknit.project.state import Pointer, task_name, task_part
from wordknit.project.versions import digest_in
from wordknit.vectors import Vectors

if TYPE_CHECKING:
    from wordknit.inference.encoding import Encoder
    from wordknit.tasks.prediction import Task

_NAME = re.compile(r"\w(?:[\w .+-]{0,62}\w)?")


def current_encoder(folder: ProjectFolder, links_anyway: bool = False) -> "Encoder":
    """With `links_anyway`, an encoder that takes no entities still gets the project's linker."""

    def load() -> "Encoder":
        linker, table = knowledge_of(folder, "encoder", pointer := folder.pointer("encoder"))
        if linker is None and links_anyway and folder.has("linker"):
            linker = folder.linker()
        from wordknit.encoder.saving import load_network
        from wordknit.inference.encoding import Encoder

        return folder.read_version(
            pointer.version, lambda place, _: Encoder(*load_network("body", place, linker, table))
        )

    return folder.consistently(load)


def load_task(folder: ProjectFolder, name: str) -> "Task":
    def load() -> "Task":
        part = saved_task(folder, name)
        linker, table = knowledge_of(folder, part, pointer := folder.pointer(part))
        from wordknit.encoder.saving import load_network
        from wordknit.tasks.metrics import TaskEvaluator
        from wordknit.tasks.prediction import Task
        from wordknit.tasks.predictor import TaskPredictor

        def from_files(place: Path, manifest: dict[str, Any]) -> "Task":
            network, processor = load_network("task", place, linker, table)
            predictor = TaskPredictor(network, processor, table)
            evaluator = TaskEvaluator(**manifest["scorer"])
            return Task(
                predictor, evaluator, manifest["settings"]["max_length"], manifest["foreign_ids"]
            )

        return folder.read_version(pointer.version, from_files)

    return folder.consistently(load)


def knowledge_of(
    folder: ProjectFolder, network: str, pointer: Pointer
) -> tuple[Linker | None, Vectors | None]:
    """Return the linker and the entity table, if the encoder or task takes entities."""
    manifest = folder.manifest_of(pointer.version)
    if "entities" not in manifest["inputs"]:
        return None, None
    if not (pointer.entities and pointer.linker):
        name = task_name(network)
        raise ProjectError(
            f"The {f'task {name}' if name else network} of {folder.path} is out of date: "
            "an earlier wordknit replaced the entity vectors that it learned from.\n"
            f"Train the encoder again{', and then run `wordknit finetune`' if name else ''}."
        )
    linker = folder.linker(pointer.linker)
    table = entity_table(folder.entities(pointer.entities), linker, features_of(manifest))
    check_linker_fits(folder.path, linker.entities, table.keys)
    return linker, table


def check_linker_fits(project: Path, linkable: Iterable[str], with_vectors: Iterable[str]) -> None:
    if not set(with_vectors).issuperset(linkable):
        raise ProjectError(
            f"The linker and the entity vectors of {project} come from different graphs.\n"
            "Run `wordknit train` on it without --only."
        )


def encoder_version(folder: ProjectFolder) -> dict[str, str]:
    """Return the digests of the encoder, and of the linker and the table that it reads with."""
    pointer = folder.pointer("encoder")
    digests = {"encoder": digest_in(pointer.version)}
    if pointer.entities and pointer.linker:
        table = folder.manifest_of(pointer.entities)["table"]
        digests |= {"linker": digest_in(pointer.linker), "entities": table}
    return digests


def as_examples(given: Examples | Rows, **reading: Any) -> Examples:
    return given if isinstance(given, Examples) else read_examples(given, **reading)


def saved_task(folder: ProjectFolder, name: str) -> str:
    """Return a task's part, having checked that it is there."""
    if not folder.has(part := checked_task_part(name)):
        names = folder.state.tasks
        known = f" It has: {', '.join(names)}." if names else ""
        raise ProjectError(
            f"{folder.path} has no task {excerpt(name)}.{suggestion(name, names, 1) or known}\n"
            "`wordknit finetune` makes one."
        )
    return part


def checked_task_part(name: str) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise SettingsError(
            f"A task cannot be called {name!r}. "
            "Use up to 64 letters and digits, with - or _ between."
        )
    return task_part(name)
