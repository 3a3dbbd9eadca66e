"""The commands that train."""

from itertools import islice
from pathlib import Path
from typing import Any

import click

import wordknit
from wordknit.cli.options import (
    PATH,
    json_option,
    project_argument,
    reading_options,
    training_options,
)
from wordknit.cli.output import command_line, show, show_json
from wordknit.cli.summary import show_summary

_DOCUMENTS_FOR_EXAMPLES = 1_000


@click.command()
@project_argument
@click.option(
    "--corpus",
    metavar="PATH",
    type=PATH,
    multiple=True,
    help="Text, JSON Lines, TSV or CSV, or a folder of them. Repeatable.",
)
@click.option(
    "--graph",
    metavar="FILE",
    type=PATH,
    multiple=True,
    help="Rows of head, relation and tail. Repeatable.",
)
@click.option(
    "--names", metavar="FILE", type=PATH, help="Rows of id and name. Without it, ids are names."
)
@click.option("--aliases", metavar="FILE", type=PATH, help="Rows of id and another name.")
@click.option(
    "--valid-triples",
    metavar="FILE",
    type=PATH,
    help="True triples outside the graph, to stop early on.  [default: a few of the graph's own]",
)
@click.option(
    "--links",
    metavar="FILE",
    type=PATH,
    multiple=True,
    help="JSON Lines of text with gold mentions, for the linker to learn from. Repeatable.",
)
@click.option(
    "--overrides",
    metavar="FILE",
    type=PATH,
    help="For the linker: on each line a name to block, or NAME = ENTITY to link.",
)
@click.option("--only", metavar="PARTS", help="Some of words,entities,linker,encoder.")
@click.option(
    "--update", is_flag=True, help="Go on from the saved parts with a new --corpus or --graph."
)
@training_options
@reading_options
@json_option
def train(folder: Path, settings: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Train every part that the inputs allow into DIR.

    Parts that are up to date are skipped, and word and entity vectors that were cut off resume.
    Given a corpus and no graph, it extracts one. Files may be compressed.
    """
    from wordknit.formats.corpora import read_corpus
    from wordknit.project.summary import summarise
    from wordknit.settings.run import gather_settings

    document = gather_settings(options["config"], settings).corpus.document
    if options["corpus"]:
        reading = {name: options[name] for name in ("encoding", "columns")}
        options["corpus"] = read_corpus(options["corpus"], document=document, **reading)
    given = {name: value for name, value in options.items() if value not in (None, ())}
    project = wordknit.train(folder, **given | settings)
    documents = islice(options["corpus"], _DOCUMENTS_FOR_EXAMPLES)
    summary = summarise(project, (document.text for document in documents))
    (show_json if as_json else show_summary)(summary)


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, default="wordknit-demo")
@training_options
@json_option
@click.pass_context
def demo(
    context: click.Context, /, folder: Path, settings: dict[str, str], as_json: bool, **options: Any
) -> None:
    """Train all four parts on the Human Phenotype Ontology, in a few minutes."""
    from wordknit.demo import DEMO_SETTINGS, write_demo_files

    arguments = [str(folder)]
    for flag, value in (write_demo_files(folder) | options).items():
        arguments += [] if value is None else [f"--{flag}", str(value)]
    # The user's own config file takes the place of the demo's settings.
    for name, value in (({} if options["config"] else DEMO_SETTINGS) | settings).items():
        arguments += ["--set", f"{name}={value}"]
    command = command_line("train", *arguments)
    show(f"\nRunning:\n  {command}\n", err=True)
    with train.make_context("train", arguments + ["--json"] * as_json, parent=context) as inner:
        train.invoke(inner)
    if not as_json:
        show("\nTo bring your own text and graph, change the files in the command that ran:")
        show(f"  {command}")
