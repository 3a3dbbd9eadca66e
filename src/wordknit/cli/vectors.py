"""The commands that ask about word and entity vectors."""

from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wordknit
from wordknit.cli.options import PATH, json_option, project_argument, reading_options
from wordknit.cli.output import labelled, show, show_json
from wordknit.cli.rows import show_json_row, show_row
from wordknit.progress import warn

if TYPE_CHECKING:
    from wordknit.formats.corpora.rows import TextRow
    from wordknit.vectors import Neighbour

_QUERIES_AT_ONCE = 4_096

_top_option = click.option(
    "--top", type=int, default=10, show_default=True, help="How many to show."
)
_among_option = click.option(
    "--in",
    "among",
    type=click.Choice(["words", "entities"], case_sensitive=False),
    help="[default: words if they are known words, else entities]",
)


def _show_neighbours(neighbours: Iterable["Neighbour"], as_json: bool, digits: int = 3) -> None:
    if as_json:
        show_json([neighbour._asdict() for neighbour in neighbours])
        return
    for key, name, score in neighbours:
        show(f"{score:{digits + 3}.{digits}f}  {labelled(key, name)}")


@click.command()
@project_argument
@click.argument("query", required=False)
@click.option(
    "--file", type=PATH, help="Take a query from each line. With --json, print JSON Lines."
)
@_among_option
@click.option(
    "--from",
    "source",
    type=click.Choice(["words", "entities"], case_sensitive=False),
    help="What QUERY is. With the other for --in: entities near a word, or words near an entity.",
)
@_top_option
@reading_options
@json_option
def similar(
    folder: Path,
    query: str | None,
    file: Path | None,
    encoding: str,
    columns: Mapping[str, str],
    as_json: bool,
    **options: Any,
) -> None:
    """Show the neighbours of a word or an entity, by cosine.

    An entity can be given by its id, name or alias.

    Example: wordknit similar out guitar
    """
    if (query is None) == (file is None):
        raise click.UsageError("Give either QUERY or --file.")
    project = wordknit.load(folder)
    if file is None:
        _show_neighbours(project.similar(str(query), **options), as_json)
        return
    if source := options.pop("source"):
        if options["among"] not in (None, source):
            raise click.UsageError("With --file, --from and --in must be the same.")
        options["among"] = source
    from wordknit.formats.corpora.rows import read_queries

    queries = read_queries(file, encoding, columns)
    asked = unknown = 0
    while batch := list(islice(queries, _QUERIES_AT_ONCE)):
        found = project.similar_many([row.text for row in batch], **options)
        for row, neighbours in zip(batch, found, strict=True):
            if row.text:
                asked, unknown = asked + 1, unknown + (neighbours is None)
            _show_answer(row, neighbours, as_json)
    if unknown:
        warn(f"no vector for {unknown:,} of the {asked:,} queries.")


def _show_answer(row: "TextRow", neighbours: list["Neighbour"] | None, as_json: bool) -> None:
    query, row_id = row
    if as_json:
        listed = None if neighbours is None else [near._asdict() for near in neighbours]
        show_json_row(row_id, {"query": query, "similar": listed})
    elif neighbours is None:
        show_row(row_id, f"{query}: no vector" if query else "")
    else:
        scored = (f"{labelled(key, name)} {score:.3f}" for key, name, score in neighbours)
        show_row(row_id, f"{query}: {' | '.join(scored)}")


@click.command()
@project_argument
@click.argument("a")
@click.argument("b")
@click.argument("c")
@_among_option
@_top_option
@json_option
def analogy(folder: Path, a: str, b: str, c: str, as_json: bool, **options: Any) -> None:
    """Complete "A is to B as C is to ...".

    Example: wordknit analogy out man king woman
    """
    _show_neighbours(wordknit.load(folder).analogy(a, b, c, **options), as_json)


@click.command()
@project_argument
@click.argument("words", metavar="WORD...", nargs=-1, required=True)
@_top_option
@json_option
def context(folder: Path, words: tuple[str, ...], top: int, as_json: bool) -> None:
    """Show the words likeliest to stand near a word, with their probabilities.

    Needs words.objective=hierarchical or softmax. CBOW takes several words.

    Example: wordknit context out guitar
    """
    _show_neighbours(wordknit.load(folder).context(*words, top=top), as_json, digits=5)


@click.command()
@project_argument
@click.argument("head")
@click.argument("relation")
@click.argument("tail")
@_top_option
@json_option
def complete(folder: Path, as_json: bool, **options: Any) -> None:
    """Fill in the part of a triple that is "?". Give the others by id or name.

    Example: wordknit complete out "Bob Dylan" "born in" "?"
    """
    completions = wordknit.load(folder).complete(**options)
    if as_json:
        show_json([completion._asdict() for completion in completions])
        return
    for key, name, score, known in completions:
        show(f"{score:8.3f}  {labelled(key, name)}{'  [known]' if known else ''}")
