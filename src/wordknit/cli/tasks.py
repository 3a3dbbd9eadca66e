"""The commands that fine-tune a task and predict with it."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wordknit
from wordknit.cli.options import (
    PATH,
    example_options,
    given_options,
    json_option,
    project_argument,
    reading_options,
    running_device_option,
    training_options,
)
from wordknit.cli.output import (
    NO_ANSWER,
    command_line,
    labelled,
    show,
    show_json,
    show_json_row,
    show_row,
)
from wordknit.progress import counted

if TYPE_CHECKING:
    from wordknit.tasks.prediction import Prediction

_SHOWN_LABELS = 20
_SHOWN_SCORES = 3
_TEXTS_TO_TRY = {
    "pair": ["TEXT", "TEXT2"],
    "typing": ["TEXT with a [[mention]]"],
    "relation": ["TEXT with a [[head]] and a [[tail]]"],
}

_task_option = click.option(
    "--task", metavar="NAME", required=True, help="Its name in the project."
)


@click.command()
@project_argument
@_task_option
@example_options
@training_options
@reading_options
@json_option
def finetune(folder: Path, settings: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Fine-tune the encoder on labelled examples, and save it as a task.

    The file tells the kind: classifying texts or pairs, typing a mention, classifying a relation,
    or tagging.

    Example: wordknit finetune out --task topics --train topics.csv
    """
    result = wordknit.finetune(folder, **given_options(options) | settings)
    if as_json:
        show_json(result)
        return
    epoch = result["best_epoch"]
    show(f"\nSaved the task {result['task']} in {folder}, as it was after epoch {epoch}.")
    show_figures(result, "validation example")
    texts, task = _TEXTS_TO_TRY.get(result["kind"], ["TEXT"]), ["--task", result["task"]]
    show("\nThese examples chose the epoch, so a test file gives a fairer figure. Try next:")
    show(f"  {command_line('predict', folder, *task, *texts)}")
    show(f"  {command_line('evaluate', folder, *task, '--test', 'FILE')}")
    flags = [word for path in options["train"] for word in ("--train", path)]
    flags += ["--valid", options["valid"]] if options["valid"] else []
    for role, name in (options["columns"] or {}).items():
        flags += ["--columns", f"{role}={name}"]
    flags += [] if options["encoding"] == "utf-8" else ["--encoding", options["encoding"]]
    show(f"  {command_line('compare', folder, *flags, '--test', 'FILE')}")


def show_figures(result: Mapping[str, Any], noun: str) -> None:
    title = "F1" if result["metric"] == "f1" else "Accuracy"
    show(f"{title} {result[result['metric']]:.3f} on {counted(result['examples'], noun)}.")
    if result["metric"] == "f1":
        show(f"Precision {result['precision']:.3f}, recall {result['recall']:.3f}.")
    if result["no_relation"]:
        show(f"{' and '.join(result['no_relation'])} means no relation, and counts as no hit.")
    show("\n   F1  precision  recall  support  label")
    for label, row in islice(result["labels"].items(), _SHOWN_LABELS):
        rates = f"{row['f1']:.3f}  {row['precision']:9.3f}  {row['recall']:6.3f}"
        show(f"{rates}  {row['support']:7,}  {label}")
    show(f"{result['macro_f1']:.3f}  the mean over all labels")
    if (hidden := len(result["labels"]) - _SHOWN_LABELS) > 0:
        show(f"--json has {counted(hidden, 'more label')}.")


@click.command()
@project_argument
@_task_option
@click.argument("text", required=False)
@click.argument("text2", required=False)
@click.option(
    "--file",
    type=PATH,
    help="Examples as in training, or texts as for `link`. With --json, print JSON Lines.",
)
@click.option(
    "--explain/--no-explain",
    default=True,
    help="Score the answer without each entity, at one more pass for each.  [default: explain]",
)
@running_device_option
@reading_options
@json_option
def predict(
    folder: Path, task: str, text: str | None, text2: str | None, as_json: bool, **options: Any
) -> None:
    """Label a text with a fine-tuned task. Mark a mention, or a head and a tail, as [[Bob Dylan]].

    Example: wordknit predict out --task relations "[[Bob Dylan]] was born in [[Duluth]]"
    """
    if (text is None) == (options["file"] is None):
        raise click.UsageError("Give either TEXT or --file.")
    project = wordknit.load(folder, device=options.pop("device"))
    predictions: Iterable[Prediction]
    if text is None:
        predictions = project.predict_many(task, **options)
    else:
        predictions = [project.predict(task, text, text2, explain=options["explain"])]
    for prediction in predictions:
        if as_json:
            answer = asdict(prediction)
            show_json_row(answer.pop("id"), answer)
        else:
            _show_prediction(prediction)


def _show_prediction(prediction: "Prediction") -> None:
    show_row(prediction.id, prediction.text)
    if prediction.label is None and not prediction.labels:
        show(NO_ANSWER)
        return
    for at, (label, score) in enumerate(prediction.scores.items()):
        if label in prediction.labels or at < _SHOWN_SCORES:
            show(f"{'>' if label in prediction.labels else ' '} {score:.3f}  {label}")
    for span in prediction.spans:
        show(f"> {span.score:.3f}  {span.label}: {prediction.text[span.start : span.end]}")
    if prediction.label is None and not prediction.spans:
        show("  nothing to tag")
    for links, doubt in ((prediction.entities, ""), (prediction.doubtful, ", a doubtful link")):
        for used in {used.entity: used for used in links}.values():
            line, without = f"  uses {labelled(used.entity, used.name)}{doubt}", used.score_without
            if without is not None:
                line += f": {prediction.score:.3f} with it, {without:.3f} without"
            show(line)
    if not (prediction.entities or prediction.doubtful):
        show("  uses no entity")
