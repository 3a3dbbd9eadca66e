"""Gold mentions: records of a `text` and the spans in it that name entities."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wordknit.corpus import Document, LinkedDocument
from wordknit.errors import InputError, excerpt
from wordknit.formats.examples import pubtator
from wordknit.formats.examples.spans import character_span, fields_of
from wordknit.formats.registry import detect_format, open_table
from wordknit.formats.tables.columns import Remark
from wordknit.formats.tables.jsonl import json_lines
from wordknit.formats.tables.memory import Rows, Source, path_of, sources_of
from wordknit.progress import warn
from wordknit.text.characters import cuts_a_word, well_formed

_MOST_CUT_WORDS = 0.1  # of the mentions; a few truly are parts of words
_EXAMPLE = '{"text": "Dylan sang", "mentions": [{"start": 0, "end": 5, "entity": "Q392"}]}'


def read_links(paths: Rows, encoding: str) -> list[LinkedDocument]:
    documents = []
    for source in sources_of(paths):
        path, read = path_of(source), list(_documents(source, encoding))
        if not any(document.mentions for document in read):
            raise InputError(f"{path} holds no mentions. A line looks like this:\n{_EXAMPLE}")
        check_offsets([(doc.text, *span[:2]) for doc in read for span in doc.mentions], path)
        documents += read
    return documents


def check_offsets(spans: list[tuple[str, int, int]], path: Path) -> None:
    cut = [text[start:end] for text, start, end in spans if cuts_a_word(text, start, end)]
    if len(cut) > _MOST_CUT_WORDS * len(spans):
        warn(
            f"{len(cut):,} of the {len(spans):,} mentions in {path} start or end inside a word, "
            f"such as {excerpt(cut[0])}. Spans count characters from 0, and leave out the end."
        )


def _documents(source: Source, encoding: str) -> Iterator[LinkedDocument]:
    path = path_of(source)
    if detect_format(source, encoding) is pubtator.PUBTATOR:
        yield from pubtator.read_documents(path, encoding)
        return
    table = open_table(source, encoding)
    for number, line, record in table.typed or json_lines(table.lines(), path):
        try:
            if line != "":
                yield _document(_fields(record, "text", "mentions"))
        except ValueError as error:
            problem = f"{error}.\nA line looks like this: {_EXAMPLE}"
            raise InputError.at(path, number, problem) from None


def _fields(given: object, *names: str) -> dict[str, Any]:
    """A program may give a row or a mention as a tuple, in the order of `names`."""
    named = dict(zip(names, given, strict=False)) if isinstance(given, list) else given
    return fields_of(named, *names)


def _document(record: dict[str, Any]) -> LinkedDocument:
    text, listed, optional = record["text"], record["mentions"] or [], record.get("unlinked") or []
    if not (isinstance(text, str) and isinstance(listed, list) and isinstance(optional, list)):
        raise ValueError("text must be a string, and mentions a list")
    unlinked = [character_span(_fields(span, "start", "end"), text) for span in optional]
    mentions = []
    for mention in (_fields(item, "start", "end", "entity") for item in listed):
        span, entity = character_span(mention, text), mention["entity"]
        if not isinstance(entity, str | None):
            raise ValueError(f"an entity must be one id, not {excerpt(str(entity))}")
        if entity:
            mentions.append((*span, str(entity)))
        else:
            unlinked.append(span)
    return LinkedDocument(well_formed(text), None, list(dict.fromkeys(mentions)), unlinked)


def annotated(text: str, record: object, remark: Remark) -> Document:
    """Add a corpus record's `entity` and `mentions`, if they are of this kind and not another's."""
    fields = fields_of(record)
    entity, listed, mentions = fields.get("entity"), fields.get("mentions"), []
    for mention in map(fields_of, listed if isinstance(listed, list) else ()):
        if isinstance(mention.get("entity"), str) and mention.keys() >= {"start", "end"}:
            try:
                mentions.append((*character_span(mention, text), str(mention["entity"])))
            except ValueError:
                remark("some of the corpus's mentions lie outside their text, and are ignored.")
    return Document(text, str(entity) if isinstance(entity, str) else None, tuple(mentions))
