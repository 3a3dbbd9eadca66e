"""The command that scores a project on a test set."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import click

import wordknit
from wordknit.cli.options import (
    choice_option,
    file_option,
    given_options,
    json_option,
    project_argument,
    reading_options,
    threads_option,
)
from wordknit.cli.output import labelled, show, show_json
from wordknit.cli.tasks import show_figures
from wordknit.progress import counted
from wordknit.runtime.devices import DEVICES

_SHOWN_RELATIONS = 20
_CONFUSED_LABELS = 12


@click.command()
@project_argument
@file_option("--pairs", "Rows of two words and their similarity.")
@file_option("--analogies", "Rows of four words: A B C D.")
@file_option("--triples", "Rows of head, relation and tail.", multiple=True)
@file_option(
    "--known", "True triples to pass over in ranking, beside those given to `train`.", multiple=True
)
@file_option("--links", "JSON Lines of text with gold mentions.")
@click.option("--task", metavar="NAME", help="A fine-tuned task, to score on --test.")
@file_option("--test", "Labelled examples.")
@file_option("--errors", "A .csv or .tsv to write: the task's wrong rows, with their links.")
@click.option("--overwrite", is_flag=True, help="Let --errors replace a file of yours.")
@threads_option
@choice_option(
    "--device",
    DEVICES,
    "auto takes a GPU if there is one.  [default: auto for --triples, cpu for a --task]",
)
@reading_options
@json_option
def evaluate(folder: Path, as_json: bool, **options: Any) -> None:
    """Score the word vectors, the entity vectors, the linker or a task on a test set.

    Example: wordknit evaluate out --pairs wordsim353.tsv
    """
    result = wordknit.load(folder).evaluate(**given_options(options))
    if as_json:
        show_json(result)
    elif "metric" in result:
        show_figures(result, "test example")
        _show_errors(result)
    elif "mrr" in result:
        _show_ranking(result)
    elif "f1" in result:
        _show_linking(result)
    else:
        _show_word_test(result)


def _show_errors(result: Mapping[str, Any]) -> None:
    labels, counts = result["confusion"]["labels"], result["confusion"]["counts"]
    shown = [at for at, label in enumerate(labels) if at < _CONFUSED_LABELS or label is None]
    width = max(len(str(max(map(max, counts), default=0))), 2) + 2
    show("\nConfusion matrix: a row for each gold label, and a column for each predicted one.")
    show("  " + "".join(f"{number + 1:{width}}" for number in range(len(shown))))
    for number, row in enumerate(shown):
        cells = "".join(f"{counts[row][column] or '.':>{width}}" for column in shown)
        show(f"{number + 1:2}{cells}  {'(nothing)' if labels[row] is None else labels[row]}")
    if hidden := len(labels) - len(shown):
        show(f"--json has {counted(hidden, 'more label')}.")
    if errors := result.get("errors"):
        show(f"\nWrote {counted(errors['rows'], 'wrong row')} to {errors['path']}.")
    else:
        show("\n--errors FILE.csv writes the wrong rows, beside their gold labels and links.")


def _show_word_test(result: Mapping[str, Any]) -> None:
    measure, items = ("spearman", "pairs") if "spearman" in result else ("accuracy", "analogies")
    show(f"{measure} {result[measure]:.3f} on {result['scored']:,} of {result['total']:,} {items}")
    show(f"skipped  {result['skipped']:.3f} of them, for a word without a vector")
    if sections := result.get("sections"):
        show("\naccuracy  skipped  scored  section")
        for name, scores in sections.items():
            accuracy = "-" if scores["accuracy"] is None else f"{scores['accuracy']:.3f}"
            show(f"{accuracy:>8}  {scores['skipped']:7.3f}  {scores['scored']:6,}  {name}")


def _show_linking(result: Mapping[str, Any]) -> None:
    show(f"Exact span and entity, on {counted(result['mentions'], 'gold mention')}.")
    show("\n   F1  precision  recall    links")
    for title, scores in [("the linker", result), ("a plain dictionary", result["dictionary"])]:
        rates = f"{scores['f1']:.3f}  {scores['precision']:9.3f}  {scores['recall']:6.3f}"
        show(f"{rates}  {scores['links']:7,}  {title}")
    if missing := result["not_in_graph"]:
        show(f"\nThe graph lacks the entity of {counted(missing, 'mention')}, counted as missed.")


def _show_ranking(result: Mapping[str, Any]) -> None:
    title = f"Filtered ranks of {counted(result['triples'], 'triple')}. Ties get their mean rank."
    show(f"{title} Signals: {', '.join(result['signals'])}.")
    if trained := result["in_training"]:
        show(f"Left out: {counted(trained, 'triple')} that the vectors were trained on.")
    show("\n  MRR  hits@1  hits@3  hits@10  mean rank")
    rows = {"both directions": result, "tails only": result["tails"], "heads only": result["heads"]}
    if "embedding" in result:
        rows["the embedding alone, both directions"] = result["embedding"]
    rows["popularity baseline, both directions"] = result["popularity"]
    for title, scores in rows.items():
        hits = f"{scores['hits@1']:6.3f}  {scores['hits@3']:6.3f}  {scores['hits@10']:7.3f}"
        show(f"{scores['mrr']:.3f}  {hits}  {scores['mean_rank']:9,.1f}  {title}")
    _show_groups("shape", result["shapes"])
    relations = islice(result["relations"].items(), _SHOWN_RELATIONS)
    titled = {f"{row['shape']}  {labelled(key, row['name'])}": row for key, row in relations}
    _show_groups("shape, relation", titled)
    if (hidden := len(result["relations"]) - _SHOWN_RELATIONS) > 0:
        show(f"--json has {counted(hidden, 'more relation')}.")
    remarks = {
        "unseen": "with an id that is not in the graph, counted as misses",
        "reversed_in_training": "with the reversed pair in training, which may give them away",
    }
    if any(result[key] for key in remarks):
        show("\nOf these triples:")
    for key, remark in remarks.items():
        if result[key]:
            show(f"{result[key]:9,}  {remark}")


def _show_groups(title: str, groups: Mapping[str, Any]) -> None:
    show(f"\n  MRR  tails  heads  hits@10  triples  {title}")
    for name, group in groups.items():
        sides = f"{group['tails']['mrr']:.3f}  {group['heads']['mrr']:.3f}"
        show(f"{group['mrr']:.3f}  {sides}  {group['hits@10']:7.3f}  {group['triples']:7,}  {name}")
