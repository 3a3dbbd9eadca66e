"""Wikidata's JSON dumps: an entity on each line. A statement of another item is a triple."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.formats.base import FileFormat, Triple
from wordknit.formats.files import read_lines
from wordknit.formats.findings import findings
from wordknit.formats.names import GraphNames
from wordknit.formats.tables.jsonl import decode_record
from wordknit.text.characters import well_formed

_ENTITY = re.compile(r'"mainsnak":|"labels":\s*\{\s*"[\w-]+":\s*\{\s*"language":')


def read_wikidata(path: Path, encoding: str, names: GraphNames) -> Iterator[Triple]:
    skipped = findings().skipped
    for number, whole in enumerate(read_lines(path, encoding), 1):
        if not (line := whole.strip(" \t\n[],")):
            continue
        record = decode_record(line, path, number)
        try:
            for entity in record.get("entities", {"": record}).values():  # as the API wraps them
                _take_names(entity, names)
                yield from _triples(entity, skipped)
        except (AttributeError, KeyError, TypeError):
            problem = f"this is no Wikidata entity: {excerpt(line)}."
            raise InputError.at(path, number, f"{problem}\nRemove the line.") from None


def _take_names(entity: dict[str, Any], names: GraphNames) -> None:
    key = _id(entity["id"])
    for tag, term in _items(entity, "labels"):
        names.add_name(key, well_formed(term["value"]), tag)
    for tag, terms in _items(entity, "aliases"):
        for term in terms:
            names.add_alias(key, well_formed(term["value"]), tag)
    for tag, term in _items(entity, "descriptions"):
        names.add_description(key, well_formed(term["value"]), tag)


def _triples(entity: dict[str, Any], skipped: Counter[str]) -> Iterator[Triple]:
    for relation, statements in _items(entity, "claims"):
        for statement in statements:
            value = statement["mainsnak"].get("datavalue", {}).get("value")
            if not (isinstance(value, dict) and value.get("entity-type") == "item"):
                skipped["statements whose value is no item"] += 1
            elif statement.get("rank") == "deprecated":
                skipped["deprecated statements"] += 1
            elif entity.get("type", "item") != "item":
                skipped["statements about properties and lexemes"] += 1
            else:
                tail = value.get("id") or f"Q{value['numeric-id']}"
                yield _id(entity["id"]), _id(relation), _id(tail)


def _id(given: object) -> str:
    if not (isinstance(given, str) and given.isprintable() and given):
        raise TypeError
    return given


def _items(entity: dict[str, Any], key: str) -> Any:
    return (entity.get(key) or {}).items()  # the dumps write an empty one as a list


WIKIDATA = FileFormat(
    "Wikidata JSON",
    matches_opening=lambda opening, path: opening[:1] in "[{" and _ENTITY.search(opening),
    read_triples=read_wikidata,
)
