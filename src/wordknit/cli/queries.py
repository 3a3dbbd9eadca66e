"""The commands that use a trained project on text."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wordknit
from wordknit.cli.options import (
    PATH,
    Command,
    json_option,
    project_argument,
    reading_options,
    threads_option,
)
from wordknit.cli.output import labelled, show, with_links
from wordknit.cli.rows import NO_ANSWER, show_json_row, show_row

if TYPE_CHECKING:
    from wordknit.formats.corpora.rows import TextRow
    from wordknit.linking.linker import Mention

_SHOWN_VALUES = 4


def _text_or_file(command: Command) -> Command:
    file_option = click.option(
        "--file",
        type=PATH,
        help="Answer each line or row, with its id. With --json, print JSON Lines.",
    )
    return project_argument(
        click.argument("text", required=False)(file_option(reading_options(json_option(command))))
    )


def _rows(
    text: str | None, file: Path | None, encoding: str, columns: Mapping[str, str]
) -> Iterable["TextRow"]:
    from wordknit.formats.corpora.rows import TextRow, read_texts

    if text is not None and file is None:
        return [TextRow(text)]
    if text is None and file is not None:
        return read_texts(file, encoding, columns)
    raise click.UsageError("Give either TEXT or --file.")


def _linked(text: str, mentions: Sequence["Mention"]) -> dict[str, Any]:
    return {"text": text, "mentions": [mention._asdict() for mention in mentions]}


@click.command()
@_text_or_file
@threads_option
def link(folder: Path, as_json: bool, threads: int | None, **source: Any) -> None:
    """Find the graph's entities in text.

    Example: wordknit link out "Bob Dylan was born in Duluth"
    """
    project = wordknit.load(folder)
    rows, ahead = tee(_rows(**source))
    found = project.link_many((row.text for row in ahead), threads=threads)
    for (text, row_id), mentions in zip(rows, found, strict=True):
        if as_json:
            show_json_row(row_id, _linked(text, mentions))
            continue
        show_row(row_id, with_links(**_linked(text, mentions)))
        for start, end, entity, name, score in mentions:
            show(f"  {f'{start}-{end}':>9}  {score:.2f}  {labelled(entity, name)}")
        if not mentions:
            show("  no entities found")


@click.command()
@_text_or_file
def encode(folder: Path, as_json: bool, **source: Any) -> None:
    """Turn text into token, entity and sentence vectors.

    Example: wordknit encode out --file sentences.txt --json
    """
    project = wordknit.load(folder)
    rows, ahead = tee(_rows(**source))
    encodings = project.encode_many(row.text for row in ahead)
    for (text, row_id), output in zip(rows, encodings, strict=True):
        linked = _linked(text, output.mentions)
        is_blank = source["file"] is not None and not text.strip()
        if as_json:
            vectors = {
                "tokens": output.tokens.tolist(),
                "entities": output.entities.tolist(),
                "sentence": None if is_blank else output.sentence.tolist(),
            }
            show_json_row(
                row_id, linked | {"pieces": output.pieces, "spans": output.spans} | vectors
            )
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
