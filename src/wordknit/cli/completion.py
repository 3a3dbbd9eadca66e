"""The commands that predict missing facts."""

import csv
import io
from pathlib import Path
from typing import Any

import click

import wordknit
from wordknit.cli.options import file_option, json_option, project_argument, top_option
from wordknit.cli.output import labelled, show, show_json
from wordknit.progress import counted, note


@click.command()
@project_argument
@click.argument("head")
@click.argument("relation")
@click.argument("tail")
@click.option("--new", is_flag=True, help="Leave out the triples that the graph has.")
@top_option(10)
@json_option
def complete(folder: Path, as_json: bool, **options: Any) -> None:
    """Fill in the part of a triple that is "?", or score a whole triple.

    Give the other parts by id or name. Each answer has its probability and its reasons.

    Example: wordknit complete out "Bob Dylan" "born in" "?"
    """
    project = wordknit.load(folder)
    completions = project.complete(**options)
    if as_json:
        show_json([completion._asdict() for completion in completions])
        return
    for one in completions:
        show(f"{one.probability:6.3f}  {labelled(one.key, one.name)}{'  [known]' * one.known}")
        for reason in () if one.known else one.reasons:
            show(f"          {reason['text']}")
    _note_if_uncalibrated(project)


@click.command()
@project_argument
@click.option("--relation", metavar="R", help="Only this relation, by id or name.")
@top_option(20)
@file_option("--output", "Write the table to an .xlsx, .csv or .tsv file.")
@click.option("--overwrite", is_flag=True, help="Let --output replace a file of yours.")
@json_option
def suggest(
    folder: Path, output: Path | None, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """List the likeliest facts that the graph lacks, as a table with tabs.

    Example: wordknit suggest out --top 200 --output review.xlsx
    """
    from wordknit.cli import review

    project = wordknit.load(folder)
    if output:
        review.check_table(output := output.expanduser(), overwrite)
    suggestions = project.suggest(**options)
    if output:
        review.write_table(suggestions, output, overwrite)
        note(f"Wrote {counted(len(suggestions), 'suggestion')} to {output}.")
    if as_json:
        show_json([suggestion._asdict() for suggestion in suggestions])
    elif not output:
        table = io.StringIO()
        csv.writer(table, delimiter="\t", lineterminator="\n").writerows(
            review.text_rows(suggestions)
        )
        show(table.getvalue().removesuffix("\n"))
    _note_if_uncalibrated(project)


def _note_if_uncalibrated(project: "wordknit.Project") -> None:
    if project.entities.calibration is None:
        note(
            "These probabilities are rough, since they were not calibrated on held-out triples. "
            "Training the entities anew does that, if the graph can spare some."
        )
