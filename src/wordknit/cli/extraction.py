"""The command that makes a graph from text."""

from itertools import islice
from pathlib import Path
from typing import Any

import click

import wordknit
from wordknit.cli.options import (
    PATH,
    device_option,
    given_options,
    json_option,
    reading_options,
    threads_option,
)
from wordknit.cli.output import command_line, show, show_json

_SHOWN_EDGES = 5


@click.command()
@click.argument("out", type=PATH)
@click.option(
    "--corpus",
    metavar="PATH",
    type=PATH,
    multiple=True,
    required=True,
    help="Text, JSON Lines, TSV or CSV, or a folder of them. Repeatable.",
)
@click.option("--model", metavar="NAME", help="A Hugging Face NER model, or a folder with one.")
@click.option(
    "--sample", metavar="N", type=int, help="Characters that --model reads.  [default: all]"
)
@click.option(
    "--names", metavar="FILE", type=PATH, help="Your own entities, one name on each line."
)
@click.option("--min-count", type=int, help="Of a name and of an edge.  [default: by size]")
@click.option("--overwrite", is_flag=True, help="Replace files that are yours, or that you edited.")
@threads_option
@device_option
@reading_options
@json_option
def extract(out: Path, corpus: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Write a graph of the names that occur together in a corpus.

    Example: wordknit extract --corpus docs/ graph.tsv
    """
    from wordknit.formats.graphs.extracted import aliases_path
    from wordknit.linking.extraction.cooccurrence import UNLABELLED

    graph = wordknit.extract(corpus, out, **given_options(options))
    aliases = str(aliases_path(out)) if graph.aliases else None
    if as_json:
        sizes = {"entities": len(graph.entities), "relations": len(graph.relations)}
        show_json({"path": str(out), "aliases": aliases, "triples": len(graph), **sizes})
        return
    show(f"Wrote {out}" + (f", and the names' variants to {aliases}" if aliases else ""))
    labelled = (triple for triple in graph.triples() if triple[1] != UNLABELLED)
    for triple in [*islice(labelled, _SHOWN_EDGES)] or islice(graph.triples(), _SHOWN_EDGES):
        show(f"  {' | '.join(triple)}")
    flags = [*(word for path in corpus for word in ("--corpus", path)), "--graph", out]
    show("\nRead and edit it, then:")
    show(f"  {command_line('train', 'out', *flags, *(['--aliases', aliases] if aliases else []))}")
