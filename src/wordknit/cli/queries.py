"""The commands that query a project's vectors, its linker and its encoder."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wordknit
from wordknit.cli.options import (
    choice_option,
    file_option,
    json_option,
    project_argument,
    reading_options,
    running_device_option,
    threads_option,
    together,
    top_option,
)
from wordknit.cli.output import (
    NO_ANSWER,
    labelled,
    show,
    show_json,
    show_json_row,
    show_row,
    with_links,
)
from wordknit.progress import warn

if TYPE_CHECKING:
    from wordknit.formats.readers.corpora import TextRow
    from wordknit.linking.mentions.spans import Mention
    from wordknit.vectors import Neighbour

_TABLES = ["words", "entities"]
_QUERIES_AT_ONCE = 4_096

_among_option = choice_option(
    "--in among", _TABLES, "[default: words if they are known words, else entities]"
)
_type_option = click.option(
    "--type",
    "types",
    metavar="T",
    multiple=True,
    help="Keep the entities of this type, or at or below this entity. Repeatable.",
)
_SHOWN_VALUES = 4
_EACH_ROW = "Answer each line or row, with its id. With --json, print JSON Lines."


_text_or_file = together(
    project_argument,
    click.argument("text", required=False),
    file_option("--file", _EACH_ROW, "PATH"),
    reading_options,
    json_option,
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
@file_option("--file", "Take a query from each line. With --json, print JSON Lines.", "PATH")
@_among_option
@choice_option(
    "--from source",
    _TABLES,
    "What QUERY is. With the other for --in: entities near a word, or words near an entity.",
)
@top_option(10)
@reading_options
@json_option
def similar(
    folder: Path, query: str | None, file: Path | None, as_json: bool, **options: Any
) -> None:
    """Show the neighbours of a word or an entity, by cosine.

    An entity can be given by its id, name or alias.

    Example: wordknit similar out guitar
    """
    if (query is None) == (file is None):
        raise click.UsageError("Give either QUERY or --file.")
    project = wordknit.load(folder)
    encoding, columns = options.pop("encoding"), options.pop("columns")
    if file is None:
        _show_neighbours(project.similar(str(query), **options), as_json)
        return
    if source := options.pop("source"):
        if options["among"] not in (None, source):
            raise click.UsageError("With --file, --from and --in must be the same.")
        options["among"] = source
    from wordknit.formats.readers.corpora import read_queries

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
        show_row(row_id, f"{query}: {_in_one_line(neighbours)}")


def _in_one_line(neighbours: Iterable["Neighbour"]) -> str:
    return " | ".join(f"{labelled(key, name)} {score:.3f}" for key, name, score in neighbours)


@click.command()
@project_argument
@click.argument("a")
@click.argument("b")
@click.argument("c")
@_among_option
@top_option(10)
@json_option
def analogy(folder: Path, a: str, b: str, c: str, as_json: bool, **options: Any) -> None:
    """Complete "A is to B as C is to ...".

    Example: wordknit analogy out man king woman
    """
    _show_neighbours(wordknit.load(folder).analogy(a, b, c, **options), as_json)


@click.command()
@project_argument
@click.argument("words", metavar="WORD...", nargs=-1, required=True)
@top_option(10)
@json_option
def context(folder: Path, words: tuple[str, ...], top: int, as_json: bool) -> None:
    """Show the words likeliest to stand near a word, with their probabilities.

    Needs words.objective=hierarchical or softmax. CBOW takes several words.

    Example: wordknit context out guitar
    """
    _show_neighbours(wordknit.load(folder).context(*words, top=top), as_json, digits=5)


def _rows(
    text: str | None, file: Path | None, encoding: str, columns: Mapping[str, str]
) -> Iterable["TextRow"]:
    from wordknit.formats.readers.corpora import TextRow, read_texts

    if text is not None and file is None:
        return [TextRow(text)]
    if text is None and file is not None:
        return read_texts(file, encoding, columns)
    raise click.UsageError("Give either TEXT or --file.")


def _linked(text: str, mentions: Sequence["Mention"]) -> dict[str, Any]:
    return {"text": text, "mentions": [mention._asdict() for mention in mentions]}


@click.command()
@_text_or_file
@_type_option
@threads_option
def link(
    folder: Path, types: tuple[str, ...], as_json: bool, threads: int | None, **source: Any
) -> None:
    """Find the graph's entities in text.

    Example: wordknit link out "Bob Dylan was born in Duluth"
    """
    project = wordknit.load(folder)
    rows, ahead = tee(_rows(**source))
    found = project.link_many((row.text for row in ahead), types=types, threads=threads)
    for (text, row_id), mentions in zip(rows, found, strict=True):
        if as_json:
            show_json_row(row_id, _linked(text, mentions))
            continue
        show_row(row_id, with_links(**_linked(text, mentions)))
        for start, end, entity, name, score, own_types in mentions:
            typed = f"  [{', '.join(project.types[key] for key in own_types)}]" * bool(own_types)
            show(f"  {f'{start}-{end}':>9}  {score:.2f}  {labelled(entity, name)}{typed}")
        if not mentions:
            show("  no entities found")


@click.command()
@project_argument
@click.argument("term", required=False)
@file_option("--file", _EACH_ROW, "PATH")
@click.option("--top", type=int, default=5, show_default=True, help="The most to show.")
@_type_option
@reading_options
@json_option
def lookup(
    folder: Path, term: str | None, file: Path | None, as_json: bool, **options: Any
) -> None:
    """Find the entities that a term may mean, even if it is misspelt or worded otherwise.

    Example: wordknit lookup out "livr failure"
    """
    if (term is None) == (file is None):
        raise click.UsageError("Give either TERM or --file.")
    project = wordknit.load(folder)
    encoding, columns = options.pop("encoding"), options.pop("columns")
    if file is None:
        _show_neighbours(matches := project.lookup(str(term), **options), as_json)
        if not matches and not as_json:
            show("No match.", err=True)
        return
    from wordknit.formats.readers.corpora import read_queries

    rows, ahead = tee(read_queries(file, encoding, columns))
    found = project.lookup_many((row.text for row in ahead), **options)
    for (text, row_id), matches in zip(rows, found, strict=True):
        if as_json:
            show_json_row(row_id, {"term": text, "matches": [one._asdict() for one in matches]})
        else:  # a quoted cell may have several lines, and its answer has one
            shown = f"{' '.join(text.split())}: {_in_one_line(matches) or 'no match'}"
            show_row(row_id, shown if text else "")


@click.command()
@_text_or_file
@running_device_option
def encode(folder: Path, device: Any, as_json: bool, **source: Any) -> None:
    """Turn text into token, entity and sentence vectors.

    Example: wordknit encode out --file sentences.txt --json
    """
    project = wordknit.load(folder, device=device)
    rows, ahead = tee(_rows(**source))
    encodings = project.encode_many(row.text for row in ahead)
    for (text, row_id), output in zip(rows, encodings, strict=True):
        linked = _linked(text, output.mentions)
        is_blank = source["file"] is not None and not text.strip()
        if as_json:
            vectors = {
                "pieces": output.pieces,
                "spans": output.spans,
                "tokens": output.tokens.tolist(),
                "entities": output.entities.tolist(),
                "sentence": None if is_blank else output.sentence.tolist(),
            }
            show_json_row(row_id, linked | vectors)
            continue
        show_row(row_id, with_links(**linked))
        if is_blank:
            show(NO_ANSWER)
            continue
        show(f"  tokens    {len(output.tokens)} × {output.tokens.shape[1]}")
        show(f"  entities  {len(output.entities)} × {output.entities.shape[1]}")
        opening = " ".join(f"{value:.3f}" for value in output.sentence[:_SHOWN_VALUES])
        show(f"  sentence  {len(output.sentence)}: {opening} …")
    if not as_json:
        show("Add --json for all the numbers.", err=True)
