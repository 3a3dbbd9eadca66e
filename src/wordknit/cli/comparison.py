"""The command that tells whether the graph helps a task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

import wordknit
from wordknit.cli.options import (
    PATH,
    example_options,
    json_option,
    project_argument,
    reading_options,
    training_options,
)
from wordknit.cli.output import show, show_json
from wordknit.progress import counted

_ARMS = {
    "plain": "the base model",
    "knowledge": "ERNIE with your graph",
    "shuffled": "ERNIE with its entity vectors shuffled",
    "pretrained": "the base model after the same pretraining",
}
_VERDICTS = {"helps": "helps", "hurts": "hurts", "no clear effect": "has no clear effect"}


@click.command()
@project_argument
@example_options
@click.option("--test", metavar="FILE", type=PATH, required=True, help="Examples to score on.")
@click.option("--seeds", type=int, help="Runs of each arm.  [default: 3]")
@click.option(
    "--pretrained-arm",
    is_flag=True,
    help="Add the plain model after the same pretraining, to tell the graph from the corpus.",
)
@training_options
@reading_options
@json_option
def compare(folder: Path, settings: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Tell whether the graph helps a task, against the plain model and shuffled entity vectors.

    It prints a time estimate first. Finished runs are kept, so the same command goes on.

    Example: wordknit compare out --train train.csv --test test.csv
    """
    (show_json if as_json else show_comparison)(compared(folder, settings, **options))


def compared(folder: Path, settings: dict[str, Any], **options: Any) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value not in (None, ())}
    return wordknit.compare(folder, **given | settings)


def show_comparison(result: Mapping[str, Any]) -> None:
    title, seeds = "F1" if result["metric"] == "f1" else "Accuracy", len(result["seeds"])
    show(f"\n{title} on {counted(result['examples'], 'test example')}, {counted(seeds, 'seed')}:")
    show(f"\n{'':10}   mean  spread     rate")
    show(f"{'majority':10}  {result['majority']:.3f}{'':19}always the commonest label that counts")
    for name, own in result["arms"].items():
        spread = "-" if own["std"] is None else f"{own['std']:.3f}"
        show(f"{name:10}  {own['mean']:.3f}  {spread:>6}  {own['learning_rate']:7g}  {_ARMS[name]}")
    show("\nThe gain of knowledge, with its 95% interval:")
    for name, own in result["gains"].items():
        show(f"  over {name:19}{_gain(own)}")
        if own["with_links"] and own["without_links"]:
            for key in ("with_links", "without_links"):
                some = f"{own[key]['examples']:,} {key.replace('_', ' ')}"
                show(f"    {some:22}{_gain(own[key])}")
    show(f"\nVerdict: the graph {_VERDICTS[result['verdict']]}. {result['reason']}")
    if seeds == 1:
        show("With one seed, the intervals cover the choice of test examples and not of the seed.")
    for warning in result["warnings"]:
        show(f"Bear in mind: {warning}")


def _gain(figures: Mapping[str, float]) -> str:
    return f"{figures['gain']:+.3f}  ({figures['low']:+.3f} to {figures['high']:+.3f})"
