"""Gold mentions: JSON Lines of a `text` and the spans in it that name entities."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from wordknit.corpus import Document, LinkedDocument
from wordknit.errors import InputError, excerpt
from wordknit.formats.lines import Paths, existing_paths
from wordknit.formats.tables.jsonl import decode_record
from wordknit.formats.tables.reader import table_lines
from wordknit.progress import warn
from wordknit.text.characters import cuts_a_word, well_formed

_MOST_CUT_WORDS = 0.1  # of the mentions; a few truly are parts of words
_EXAMPLE = '{"text": "Dylan sang", "mentions": [{"start": 0, "end": 5, "entity": "Q392"}]}'


def read_links(paths: Paths, encoding: str) -> list[LinkedDocument]:
    documents = []
    for path in existing_paths(paths):
        own = list(_documents(path, encoding))
        if not any(document.mentions for document in own):
            raise InputError(f"{path} holds no mentions. A line looks like this:\n{_EXAMPLE}")
        check_offsets([(one.text, *span[:2]) for one in own for span in one.mentions], path)
        documents += own
    return documents


def check_offsets(spans: list[tuple[str, int, int]], path: Path) -> None:
    cut = [text[start:end] for text, start, end in spans if cuts_a_word(text, start, end)]
    if len(cut) > _MOST_CUT_WORDS * len(spans):
        warn(
            f"{len(cut):,} of the {len(spans):,} mentions in {path} start or end inside a word, "
            f"such as {excerpt(cut[0])}. Spans count characters from 0, and leave out the end."
        )


def _documents(path: Path, encoding: str) -> Iterator[LinkedDocument]:
    for number, line in enumerate(table_lines(path, encoding), 1):
        if line.strip():
            record = decode_record(line, path, number)
            try:
                yield _document(fields_of(record, "text", "mentions"))
            except ValueError as error:
                raise InputError.at(
                    path, number, f"{error}.\nA line looks like this: {_EXAMPLE}"
                ) from None


def _document(record: dict[str, Any]) -> LinkedDocument:
    text, listed, optional = record["text"], record["mentions"] or [], record.get("unlinked") or []
    if not (isinstance(text, str) and isinstance(listed, list) and isinstance(optional, list)):
        raise ValueError("text must be a string, and mentions a list")
    mentions, unlinked = (
        [],
        [character_span(fields_of(own, "start", "end"), text) for own in optional],
    )
    for mention in (fields_of(own, "start", "end", "entity") for own in listed):
        span, entity = character_span(mention, text), mention["entity"]
        if not isinstance(entity, str | None):
            raise ValueError(f"an entity must be one id, not {excerpt(str(entity))}")
        if entity:
            mentions.append((*span, entity))
        else:
            unlinked.append(span)
    return LinkedDocument(well_formed(text), None, list(dict.fromkeys(mentions)), unlinked)


def annotated(text: str, record: object, remark: Callable[[str], None]) -> Document:
    """Add a corpus record's `entity` and `mentions`, if they are of this kind and not another's."""
    fields = fields_of(record)
    entity, listed, mentions = fields.get("entity"), fields.get("mentions"), []
    for mention in map(fields_of, listed if isinstance(listed, list) else ()):
        if isinstance(mention.get("entity"), str) and mention.keys() >= {"start", "end"}:
            try:
                mentions.append((*character_span(mention, text), mention["entity"]))
            except ValueError:
                remark("some of the corpus's mentions lie outside their text, and are ignored.")
    return Document(text, entity if isinstance(entity, str) else None, tuple(mentions))


def fields_of(record: object, *needed: str) -> dict[str, Any]:
    found = record.items() if isinstance(record, dict) else ()
    fields = {key.strip().lower(): value for key, value in found}
    if missing := [key for key in needed if key not in fields]:
        raise ValueError(f"{excerpt(str(record))} lacks {' and '.join(map(repr, missing))}")
    return fields


def character_span(mention: dict[str, Any], text: str) -> tuple[int, int]:
    edges = [str(mention[key]).removesuffix(".0") for key in ("start", "end")]
    start, end = (int(edge) if edge.isdecimal() and len(edge) < 20 else -1 for edge in edges)
    if not 0 <= start < end <= len(text) or text[start:end].isspace():
        raise ValueError(
            f"{excerpt(' to '.join(edges))} is no span of words in this text of {len(text):,} "
            "characters. Spans count characters from 0, and leave out the end"
        )
    words = text[start:end]
    return end - len(words.lstrip()), start + len(words.rstrip())
