"""`wordknit finetune`: read the examples, fine-tune the project's encoder, and save the task."""

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from wordknit import store
from wordknit.entities.features import features_of
from wordknit.errors import SettingsError
from wordknit.examples import Examples, examples_fingerprint
from wordknit.formats.files import PathLike, existing_paths
from wordknit.formats.readers.choices import columns_by_input
from wordknit.formats.tables.memory import Rows
from wordknit.progress import duration, note, warn
from wordknit.project.folder import ProjectFolder
from wordknit.project.model_card import hub_base
from wordknit.project.plan import has_earlier_graph, is_saved
from wordknit.project.state import Pointer, State
from wordknit.project.tasks import as_examples, checked_task_part, current_encoder, encoder_version
from wordknit.project.writer import Writer, writing
from wordknit.results.scores import TunedTask
from wordknit.runtime.context import Runtime
from wordknit.runtime.devices import Device, torch_run
from wordknit.settings.encoder import FinetuneSettings
from wordknit.settings.run import gather_settings
from wordknit.settings.section import DEFAULT_SEED, checked_seed

if TYPE_CHECKING:
    import torch

    from wordknit.inference.encoding import Encoder
    from wordknit.tasks.dataset import TaskDataset
    from wordknit.tasks.finetuning import Hyperparameters


def finetune(
    path: PathLike,
    *,
    task: str,
    train: Examples | Rows,
    valid: Examples | Rows | None = None,
    config: PathLike | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Device = "auto",
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> TunedTask:
    """Fine-tune the project's encoder on labelled examples, and save it as `task`.

    Return the figures on the validation examples. Other keywords are settings:
    `finetune={"epochs": 5}`.
    """
    part, seed = checked_task_part(task), checked_seed(seed)
    runtime = Runtime.checked(threads, device)
    folder = open_for_finetuning(path)
    own = columns_by_input(columns, {"train": train, "valid": valid}, encoding)
    inputs = read_task_inputs(train, valid, config, settings, encoding, own)
    with writing(folder, f"finetune {task}") as writer:
        asked = inputs.settings.model_dump(exclude_defaults=True)
        recipe = {"inputs": inputs.digests(folder), "asked": asked, "seed": seed}
        if is_saved(folder, part, recipe):
            note(f"task: {task} is up to date")
        else:
            if folder.has(part):
                note(f"task: {task} will be replaced; `wordknit undo` brings it back")
            with torch_run(runtime.device, runtime.threads, seed) as torch_device:
                files = example_files(train=train, valid=valid)
                _train_and_save(folder, writer, part, inputs, recipe, files, torch_device)
    manifest = folder.manifest(part)
    training = {key: manifest[key] for key in ("settings", "best_epoch")}
    return TunedTask(task=task, **manifest["validation"], **training)


def open_for_finetuning(path: PathLike) -> ProjectFolder:
    folder = ProjectFolder(Path(path).expanduser())
    folder.check_is_project()
    if has_earlier_graph(folder, "encoder") and folder.pointer("encoder").entities:
        warn(
            f"the encoder of {folder.path} keeps earlier entity vectors, and this learns from "
            "those. `wordknit train` brings it up to date."
        )
    return folder


class TaskInputs(NamedTuple):
    """The examples and settings that `finetune` and `compare` are given."""

    train: Examples
    valid: Examples | None
    settings: FinetuneSettings

    def digests(self, folder: ProjectFolder) -> dict[str, str]:
        """Identify the encoder and the examples that a run learns from."""
        splits = {"train": self.train, "valid": self.valid}
        return encoder_version(folder) | {
            name: examples_fingerprint(examples) for name, examples in splits.items() if examples
        }

    def prepare(
        self, encoder: "Encoder", device: "torch.device"
    ) -> tuple["TaskDataset", "Hyperparameters"]:
        from wordknit.tasks.dataset import task_dataset
        from wordknit.tasks.finetuning import chosen_hyperparameters

        (train, valid, settings), config = self, encoder.network.config
        max_length = min(settings.max_length, config.max_tokens)
        dataset = task_dataset(train, valid, encoder.processor, max_length, settings.no_relation)
        chosen = chosen_hyperparameters(settings, dataset, config.hidden_size, max_length, device)
        return dataset, chosen


def read_task_inputs(
    train: Examples | Rows,
    valid: Examples | Rows | None,
    config: PathLike | None,
    settings: Mapping[str, Any],
    encoding: str,
    columns: Mapping[str, Mapping[str, str]],  # for each flag
) -> TaskInputs:
    for name in settings:
        if name.partition(".")[0].lower() in ("corpus", "words", "entities", "linker", "encoder"):
            raise SettingsError(
                f"{name} is a setting of `wordknit train`. Here they are: "
                f"{', '.join(FinetuneSettings.names())}."
            )
    gathered = gather_settings(existing_paths(config)[0] if config else None, settings)
    valid = (
        None if valid is None else as_examples(valid, encoding=encoding, columns=columns["valid"])
    )
    train = as_examples(train, encoding=encoding, columns=columns["train"])
    return TaskInputs(train, valid, gathered.finetune)


def example_files(**given: Any) -> dict[str, list[str]]:
    """Return the names of each flag's files, for the report. Data in memory has none."""
    lists = {flag: one if isinstance(one, list | tuple) else [one] for flag, one in given.items()}
    return {
        flag: [Path(path).name for path in paths]
        for flag, paths in lists.items()
        if all(isinstance(path, str | os.PathLike) for path in paths)
    }


def _train_and_save(
    folder: ProjectFolder,
    writer: Writer,
    part: str,
    inputs: TaskInputs,
    recipe: dict[str, Any],
    files: dict[str, list[str]],
    device: "torch.device",
) -> None:
    from wordknit.checkpoint import Checkpoint
    from wordknit.encoder.saving import save_network
    from wordknit.tasks.finetuning import best_epoch, fine_tune, seconds_per_run
    from wordknit.tasks.relevance import IRRELEVANT, graph_use

    encoder = current_encoder(folder)
    dataset, hyperparameters = inputs.prepare(encoder, device)
    seconds = seconds_per_run(encoder.network, dataset, hyperparameters, [], device)
    note(f"task: {hyperparameters.describe()}; about {duration(seconds)} here")
    use = graph_use(encoder.network, encoder.processor.table, dataset)
    if not use.reads_facts:
        note(f"task: {IRRELEVANT}")

    run = recipe | hyperparameters._asdict()
    unfinished = writer.start_checkpoint(part, store.fingerprint([json.dumps([part, run])]))
    predictor, losses, scores, predictions = fine_tune(
        encoder.network,
        encoder.processor.table,
        use,
        dataset,
        hyperparameters,
        seed=recipe["seed"],
        device=device,
        title="task",
        checkpoint=Checkpoint(unfinished, "task", run),
    )

    validation = dataset.evaluator.report(dataset.valid.examples, predictions)
    manifest = recipe | {
        **{"settings": hyperparameters._asdict(), "losses": losses, "scores": scores},
        **{"best_epoch": best_epoch(scores), "validation": validation},
        **{"scorer": dataset.evaluator._asdict(), "foreign_ids": dataset.has_foreign_ids},
        "example_files": files,
        "base": hub_base(folder.manifest("encoder")),
        "entity_features": features_of(folder.manifest("encoder")),
    }
    fill = partial(save_network, predictor.network.cpu(), encoder.processor.tokenizer)

    def save() -> State:
        knowledge = writer.state.parts["encoder"].model_dump(include={"entities", "linker"})
        pointer = Pointer(version=writer.write("task", manifest, fill), **knowledge)
        return writer.state.pointing(part, pointer)

    writer.finish(part, save)
