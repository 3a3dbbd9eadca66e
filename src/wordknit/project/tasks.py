"""Fine-tuning a task into a project, and opening it again."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordknit import store
from wordknit.compute.devices import Device, check_device, torch_run
from wordknit.compute.threads import thread_count
from wordknit.errors import ProjectError, SettingsError, excerpt, suggestion
from wordknit.examples import Examples, examples_fingerprint
from wordknit.formats.examples.reading import read_examples
from wordknit.formats.lines import PathLike, Paths, existing_paths
from wordknit.linking.linker import Linker
from wordknit.progress import duration, note, warn
from wordknit.project.encoders import current_encoder
from wordknit.project.folder import ProjectFolder
from wordknit.project.model_card import hub_base
from wordknit.settings.finetune import FinetuneSettings
from wordknit.settings.run import gather_settings
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.vectors import Vectors

if TYPE_CHECKING:
    import torch

    from wordknit.encoder.model import Encoder
    from wordknit.encoder.tasks.predicting import Task
    from wordknit.encoder.tasks.training import Lesson, Plan

_TASKS = "tasks"
_REPORTED = ("settings", "best_epoch")
_NAME = re.compile(r"\w(?:[\w .+-]{0,62}\w)?")


@dataclass(frozen=True)
class Request:
    """What `finetune` and `compare` are both given, checked and read."""

    folder: ProjectFolder
    train: Examples
    valid: Examples | None
    settings: FinetuneSettings

    def recipe(self) -> dict[str, Any]:
        """Return all that a run depends on, but for its seed."""
        inputs = encoder_version(self.folder)
        given = {"train": self.train, "valid": self.valid}
        inputs |= {name: examples_fingerprint(own) for name, own in given.items() if own}
        return {"inputs": inputs, "asked": self.settings.model_dump(exclude_defaults=True)}

    def prepared(self, encoder: "Encoder", place: "torch.device") -> tuple["Lesson", "Plan"]:
        from wordknit.encoder.tasks.lessons import lesson_of
        from wordknit.encoder.tasks.training import planned

        config = encoder.network.config
        max_length = min(self.settings.max_length, config.max_position_embeddings)
        lesson = lesson_of(
            self.train, self.valid, encoder.maker, max_length, self.settings.no_relation
        )
        return lesson, planned(self.settings, lesson, config.hidden_size, max_length, place)


def checked_request(
    path: PathLike,
    train: Examples | Paths,
    valid: Examples | Paths | None,
    config: PathLike | None,
    settings: Mapping[str, Any],
    **reading: Any,
) -> Request:
    for name in settings:
        if name.partition(".")[0].lower() in ("corpus", "words", "entities", "linker", "encoder"):
            raise SettingsError(
                f"{name} is a setting of `wordknit train`. Here they are: "
                f"{', '.join(FinetuneSettings.names())}."
            )
    own = gather_settings(existing_paths(config)[0] if config else None, settings).finetune
    folder = with_an_encoder(path)
    held_out = None if valid is None else as_examples(valid, **reading)
    return Request(folder, as_examples(train, **reading), held_out, own)


def with_an_encoder(path: PathLike) -> ProjectFolder:
    folder = ProjectFolder(Path(path).expanduser())
    folder.check_is_project()
    folder.manifest("encoder")
    return folder


def as_examples(given: Examples | Paths, **reading: Any) -> Examples:
    return given if isinstance(given, Examples) else read_examples(given, **reading)


def made_from(folder: ProjectFolder, part: str) -> str:
    return store.fingerprint([json.dumps(folder.manifest(part))])


def encoder_version(folder: ProjectFolder) -> dict[str, str]:
    """Return the fingerprints of the encoder, and of the linker and table that it reads with."""
    version = {"encoder": made_from(folder, "encoder")}
    if table := folder.manifest("encoder")["inputs"].get("entities"):
        version |= {"linker": made_from(folder, "linker"), "entities": table}
    return version


def finetune(
    path: PathLike,
    *,
    task: str,
    train: Examples | Paths,
    valid: Examples | Paths | None = None,
    config: PathLike | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Device = "auto",
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Fine-tune the project's encoder on labelled examples, and save it as `task`.

    Return the figures on the validation examples. Other keywords are settings:
    `finetune={"epochs": 5}`.
    """
    part, seed, workers = _part(task), checked_seed(seed), thread_count(threads)
    check_device(device)
    request = checked_request(
        path, train, valid, config, settings, encoding=encoding, columns=columns
    )
    folder, recipe = request.folder, request.recipe() | {"seed": seed}
    with folder.writing():
        folder.tidy(part)
        is_saved = folder.has(part) and recipe.items() <= folder.manifest(part).items()
        if is_saved and folder.is_current("encoder"):
            note(f"task: {task} is up to date")
        else:
            if folder.has(part):
                note(f"task: {task} will be replaced")
            with torch_run(device, workers, seed) as place:
                _fine_tune(request, part, recipe, place)
    manifest = folder.manifest(part)
    return {"task": task, **manifest["validation"], **{own: manifest[own] for own in _REPORTED}}


def _fine_tune(request: Request, part: str, recipe: dict[str, Any], place: "torch.device") -> None:
    from wordknit.checkpoint import Checkpoint
    from wordknit.encoder.saving import save_network
    from wordknit.encoder.tasks.training import best_epoch, fine_tune, seconds_per_run

    encoder = current_encoder(request.folder)
    lesson, plan = request.prepared(encoder, place)
    seconds = seconds_per_run(encoder.network, lesson, plan, [], place)
    note(f"task: {plan.describe()}; about {duration(seconds)} here")
    table, seed = encoder.maker.table, recipe["seed"]
    checkpoint = Checkpoint(request.folder.checkpoint(part), "task", recipe | plan._asdict())
    runner, losses, scores, answers = fine_tune(
        encoder.network,
        table,
        lesson,
        plan,
        seed=seed,
        place=place,
        title="task",
        checkpoint=checkpoint,
    )
    figures = lesson.scorer.figures(lesson.valid.examples, answers)
    manifest = recipe | {
        **{"settings": plan._asdict(), "losses": losses, "scores": scores},
        **{"best_epoch": best_epoch(scores), "validation": figures},
        **{"scorer": lesson.scorer._asdict(), "foreign_ids": lesson.has_foreign_ids},
        "base": hub_base(request.folder.manifest("encoder")),
    }
    with store.replacing_part(request.folder.path / part, manifest) as draft:
        save_network(runner.network.cpu(), encoder.maker.tokenizer, draft)
    request.folder.drop_checkpoint(part)


def task_names(folder: ProjectFolder) -> list[str]:
    return store.part_names(folder.path / _TASKS)


def saved_task(folder: ProjectFolder, name: str) -> str:
    """Return a task's part, having checked that it is there."""
    if not folder.has(part := _part(name)):
        names = task_names(folder)
        known = f" It has: {', '.join(names)}." if names else ""
        raise ProjectError(
            f"{folder.path} has no task {excerpt(name)}.{suggestion(name, names, 1) or known}\n"
            "`wordknit finetune` makes one."
        )
    return part


def load_task(folder: ProjectFolder, name: str) -> "Task":
    linker, table = folder.knowledge_of(part := saved_task(folder, name))

    def load(place: Path, manifest: dict[str, Any]) -> "Task":
        if linker and table:
            _check_knowledge(folder, name, manifest["inputs"], linker, table)
        from wordknit.encoder.saving import load_network
        from wordknit.encoder.tasks.predicting import Task
        from wordknit.encoder.tasks.running import Runner
        from wordknit.encoder.tasks.scoring import Scorer

        network, maker = load_network("task", place, linker, table)
        runner, scorer = Runner(network, maker, table), Scorer(**manifest["scorer"])
        return Task(runner, scorer, manifest["settings"]["max_length"], manifest["foreign_ids"])

    return folder.read(part, load)


def _check_knowledge(
    folder: ProjectFolder, name: str, inputs: dict[str, str], linker: Linker, table: Vectors
) -> None:
    advice = "Train the encoder again, and then run `wordknit finetune`."
    folder.check_knowledge(f"The task {name} of {folder.path}", inputs, linker, table, advice)
    warn_of_a_new_linker(folder, name, inputs)


def warn_of_a_new_linker(folder: ProjectFolder, name: str, inputs: dict[str, str]) -> None:
    if inputs.get("linker") != made_from(folder, "linker"):
        warn(
            f"the linker has changed since the task {name} was trained, and its links may "
            "differ from those that the task learned from. `wordknit finetune` catches up."
        )


def task_version(folder: ProjectFolder, name: str) -> str | None:
    return made_from(folder, part) if folder.has(part := _part(name)) else None


def _part(name: str) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise SettingsError(
            f"A task cannot be called {name!r}. "
            "Use up to 64 letters and digits, with - or _ between."
        )
    return f"{_TASKS}/{name}"
