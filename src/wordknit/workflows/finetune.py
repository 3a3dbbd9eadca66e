"""`wordknit finetune`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordknit import store
from wordknit.errors import SettingsError
from wordknit.examples import Examples, examples_fingerprint
from wordknit.formats.lines import PathLike, Paths, existing_paths
from wordknit.progress import duration, note, warn
from wordknit.project.folder import ProjectFolder
from wordknit.project.model_card import hub_base
from wordknit.project.plan import has_earlier_graph, is_saved
from wordknit.project.state import Pointer, State
from wordknit.project.tasks import as_examples, checked_task_part, current_encoder, encoder_version
from wordknit.project.writer import Writer, writing
from wordknit.runtime.devices import Device, check_device, torch_run
from wordknit.runtime.threads import thread_count
from wordknit.settings.finetune import FinetuneSettings
from wordknit.settings.run import gather_settings
from wordknit.settings.section import DEFAULT_SEED, checked_seed

if TYPE_CHECKING:
    import torch

    from wordknit.encoder.model import Encoder
    from wordknit.tasks.dataset import TaskDataset
    from wordknit.tasks.finetuning import Hyperparameters

_REPORTED = ("settings", "best_epoch")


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

    def prepared(
        self, encoder: "Encoder", place: "torch.device"
    ) -> tuple["TaskDataset", "Hyperparameters"]:
        from wordknit.tasks.dataset import task_dataset
        from wordknit.tasks.finetuning import chosen_hyperparameters

        config = encoder.network.config
        max_length = min(self.settings.max_length, config.max_position_embeddings)
        dataset = task_dataset(
            self.train, self.valid, encoder.maker, max_length, self.settings.no_relation
        )
        return dataset, chosen_hyperparameters(
            self.settings, dataset, config.hidden_size, max_length, place
        )


def checked_request(
    folder: ProjectFolder,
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
    held_out = None if valid is None else as_examples(valid, **reading)
    return Request(folder, as_examples(train, **reading), held_out, own)


def with_an_encoder(path: PathLike) -> ProjectFolder:
    folder = ProjectFolder(Path(path).expanduser())
    folder.check_is_project()
    if has_earlier_graph(folder, "encoder") and folder.pointer("encoder").entities:
        warn(
            f"the encoder of {folder.path} keeps earlier entity vectors, and this learns from "
            "those. `wordknit train` brings it up to date."
        )
    return folder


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
    part, seed, workers = checked_task_part(task), checked_seed(seed), thread_count(threads)
    check_device(device)
    request = checked_request(
        with_an_encoder(path), train, valid, config, settings, encoding=encoding, columns=columns
    )
    folder = request.folder
    with writing(folder, f"finetune {task}") as writer:
        recipe = request.recipe() | {"seed": seed}
        if is_saved(folder, part, recipe):
            note(f"task: {task} is up to date")
        else:
            if folder.has(part):
                note(f"task: {task} will be replaced; `wordknit undo` brings it back")
            with torch_run(device, workers, seed) as place:
                _fine_tune(request, writer, part, recipe, place)
    manifest = folder.manifest(part)
    return {"task": task, **manifest["validation"], **{own: manifest[own] for own in _REPORTED}}


def _fine_tune(
    request: Request, writer: Writer, part: str, recipe: dict[str, Any], place: "torch.device"
) -> None:
    from wordknit.checkpoint import Checkpoint
    from wordknit.encoder.models.saving import save_network
    from wordknit.tasks.finetuning import best_epoch, fine_tune, seconds_per_run

    encoder = current_encoder(request.folder)
    dataset, plan = request.prepared(encoder, place)
    seconds = seconds_per_run(encoder.network, dataset, plan, [], place)
    note(f"task: {plan.describe()}; about {duration(seconds)} here")
    table, seed = encoder.maker.table, recipe["seed"]
    run = recipe | plan._asdict()
    unfinished = writer.start_checkpoint(part, store.fingerprint([json.dumps([part, run])]))
    runner, losses, scores, answers = fine_tune(
        encoder.network,
        table,
        dataset,
        plan,
        seed=seed,
        place=place,
        title="task",
        checkpoint=Checkpoint(unfinished, "task", run),
    )
    figures = dataset.scorer.figures(dataset.valid.examples, answers)
    manifest = recipe | {
        **{"settings": plan._asdict(), "losses": losses, "scores": scores},
        **{"best_epoch": best_epoch(scores), "validation": figures},
        **{"scorer": dataset.scorer._asdict(), "foreign_ids": dataset.has_foreign_ids},
        "base": hub_base(request.folder.manifest("encoder")),
    }
    fill = partial(save_network, runner.network.cpu(), encoder.maker.tokenizer)

    def saved() -> State:
        knowledge = writer.state.parts["encoder"].model_dump(include={"entities", "linker"})
        pointer = Pointer(version=writer.write("task", manifest, fill), **knowledge)
        return writer.state.pointing(part, pointer)

    writer.finish(part, saved)
