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
from wordknit.tasks.comparison.verdict import (
    baselines,
    caveats,
    describe_arm,
    describe_verdict,
    gain_rows,
)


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
@click.option(
    "--curve", is_flag=True, help="Compare on an eighth, a quarter and half of --train as well."
)
@training_options
@reading_options
@json_option
def compare(
    folders: tuple[Path, ...], settings: dict[str, Any], as_json: bool, **options: Any
) -> None:
    """Tell whether the graph helps a task, against the plain model and a shuffled graph.

    Given several projects, it ranks their encoders, each beside its own controls.
    It prints a time estimate first. Finished runs are kept, so the same command goes on.

    Example: wordknit compare out --train train.csv --test test.csv
    """
    projects = folders if len(folders) > 1 else folders[0]
    result = wordknit.compare(projects, **given_options(options) | settings)
    (show_json if as_json else show_ranking if "ranking" in result else show_comparison)(result)


def show_comparison(result: Mapping[str, Any]) -> None:
    _show_title(result)
    show(f"\n{'':11}   mean  spread     rate")
    for name, score in baselines(result).items():
        show(f"{name:11}  {score:.3f}{'':19}{describe_arm(name)}")
    for name, arm in result["arms"].items():
        description = describe_arm(name, encoder_title(result["encoder"]))
        show(f"{name:11}  {_mean(arm)}  {arm['learning_rate']:7g}  {description}")
    show("\nThe gain of knowledge, with its 95% interval:")
    for row in gain_rows(result):
        show(f"  {'  ' * row['is_subset'] + row['title']:30}{_gain(row)}")
    _show_curve(result)
    show(f"\nVerdict: {describe_verdict(result)}. {result['reason']}")
    for caveat in caveats([result]):
        show(caveat)


def show_ranking(ranked: Mapping[str, Any]) -> None:
    results = ranked["ranking"]
    _show_title(results[0])
    show(f"\n mean  spread  {'against the first, with 95% interval':38}encoder")
    for result in results:
        encoder, behind = result["encoder"], result["against_first"]
        what = f"{result['project']}: {encoder_title(encoder)}, {counted(encoder['steps'], 'step')}"
        show(f"{_mean(result['arms']['knowledge'])}  {_gain(behind) if behind else '':38}{what}")
    for base, arms in {result["encoder"]["base"]: result["arms"] for result in results}.items():
        show(f"{_mean(arms['plain'])}  {'':38}plain {base}")
    show(f"{results[0]['majority']:.3f}{'':48}{describe_arm('majority')}")
    for result in results:
        show(f"\n{result['project']}: {describe_verdict(result)}. {result['reason']}")
        for name, gain in result["gains"].items():
            show(f"  over {name:12}{_gain(gain)}")
        if graph := result["graph_alone"]:
            show(f"  over graph alone {_gain(graph)}")
        _show_curve(result)
    for caveat in caveats(results):
        show(caveat)


def _show_curve(result: Mapping[str, Any]) -> None:
    if not (points := result.get("curve")):
        return
    show("\nThe learning curve, with the gain over the best control:")
    show("  examples" + "".join(f"  {name}" for name in points[0]["scores"]))
    for point in points:
        scores = "".join(f"  {score:{len(name)}.3f}" for name, score in point["scores"].items())
        show(f"  {point['examples']:8,}{scores}  {_gain(point)}")


def _show_title(result: Mapping[str, Any]) -> None:
    title, seeds = "F1" if result["metric"] == "f1" else "Accuracy", len(result["seeds"])
    show(f"\n{title} on {counted(result['examples'], 'test example')}, {counted(seeds, 'seed')}:")


def _mean(arm: Mapping[str, Any]) -> str:
    spread = "-" if arm["std"] is None else f"{arm['std']:.3f}"
    return f"{arm['mean']:.3f}  {spread:>6}"


def _gain(figures: Mapping[str, float]) -> str:
    return f"{figures['gain']:+.3f}  ({figures['low']:+.3f} to {figures['high']:+.3f})"
