"""The command that tells whether the graph helps a task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

import wordknit
from wordknit.cli.options import (
    PATH,
    example_options,
    given_options,
    json_option,
    reading_options,
    training_options,
)
from wordknit.cli.output import encoder_title, show, show_json
from wordknit.progress import counted

_ARMS = {
    "plain": "the base model",
    "shuffled": "ERNIE with its entity vectors shuffled",
    "pretrained": "the base model after the same pretraining",
}
_VERDICTS = {"helps": "helps", "hurts": "hurts", "no clear effect": "has no clear effect"}


@click.command()
@click.argument("folders", metavar="DIR...", type=PATH, nargs=-1, required=True)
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
def compare(
    folders: tuple[Path, ...], settings: dict[str, Any], as_json: bool, **options: Any
) -> None:
    """Tell whether the graph helps a task, against the plain model and shuffled entity vectors.

    Given several projects, it ranks their encoders, each beside its own controls.
    It prints a time estimate first. Finished runs are kept, so the same command goes on.

    Example: wordknit compare out --train train.csv --test test.csv
    """
    result = compared(folders, settings, **options)
    (show_json if as_json else _show_ranking if "ranking" in result else show_comparison)(result)


def compared(folders: tuple[Path, ...], settings: dict[str, Any], **options: Any) -> dict[str, Any]:
    return wordknit.compare(
        folders if len(folders) > 1 else folders[0], **given_options(options) | settings
    )


def show_comparison(result: Mapping[str, Any]) -> None:
    _show_title(result)
    show(f"\n{'':10}   mean  spread     rate")
    show(f"{'majority':10}  {result['majority']:.3f}{'':19}always the commonest label that counts")
    for name, own in result["arms"].items():
        what = _ARMS.get(name) or f"the project's {encoder_title(result['encoder'])}"
        show(f"{name:10}  {_mean(own)}  {own['learning_rate']:7g}  {what}")
    show("\nThe gain of knowledge, with its 95% interval:")
    for name, own in result["gains"].items():
        show(f"  over {name:19}{_gain(own)}")
        if own["with_links"] and own["without_links"]:
            for key in ("with_links", "without_links"):
                some = f"{own[key]['examples']:,} {key.replace('_', ' ')}"
                show(f"    {some:22}{_gain(own[key])}")
    show(f"\nVerdict: {_verdict(result)}. {result['reason']}")
    _show_doubts([result])


def _show_ranking(result: Mapping[str, Any]) -> None:
    ranking = result["ranking"]
    _show_title(ranking[0])
    show(f"\n mean  spread  {'against the first, with 95% interval':38}encoder")
    for own in ranking:
        behind = _gain(own["against_first"]) if own["against_first"] else ""
        what = f"{encoder_title(own['encoder'])}, {counted(own['encoder']['steps'], 'step')}"
        show(f"{_mean(own['arms']['knowledge'])}  {behind:38}{own['project']}: {what}")
    for base, plain in {own["encoder"]["base"]: own["arms"]["plain"] for own in ranking}.items():
        show(f"{_mean(plain)}  {'':38}plain {base}")
    show(f"{ranking[0]['majority']:.3f}{'':48}always the commonest label that counts")
    for own in ranking:
        show(f"\n{own['project']}: {_verdict(own)}. {own['reason']}")
        for name, gain in own["gains"].items():
            show(f"  over {name:12}{_gain(gain)}")
    _show_doubts(ranking)


def _show_title(result: Mapping[str, Any]) -> None:
    title, seeds = "F1" if result["metric"] == "f1" else "Accuracy", len(result["seeds"])
    show(f"\n{title} on {counted(result['examples'], 'test example')}, {counted(seeds, 'seed')}:")


def _show_doubts(results: list[Mapping[str, Any]]) -> None:
    if len(results[0]["seeds"]) == 1:
        show("With one seed, the intervals cover the choice of test examples and not of the seed.")
    for warning in dict.fromkeys(text for own in results for text in own["warnings"]):
        show(f"Bear in mind: {warning}")


def _verdict(result: Mapping[str, Any]) -> str:
    subject = "the graph" if result["encoder"]["architecture"] == "ernie" else "this encoder"
    return f"{subject} {_VERDICTS[result['verdict']]}"


def _mean(arm: Mapping[str, Any]) -> str:
    spread = "-" if arm["std"] is None else f"{arm['std']:.3f}"
    return f"{arm['mean']:.3f}  {spread:>6}"


def _gain(figures: Mapping[str, float]) -> str:
    return f"{figures['gain']:+.3f}  ({figures['low']:+.3f} to {figures['high']:+.3f})"
