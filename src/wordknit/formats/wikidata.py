"""Wikidata's JSON dumps: an entity on each line. A statement of another item is a triple."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.formats.detection import Format
from wordknit.formats.findings import read_as
from wordknit.formats.jsonl import decode_record
from wordknit.formats.lines import read_lines
from wordknit.formats.naming import Naming, Triple
from wordknit.text.characters import well_formed


def read_wikidata(path: Path, encoding: str, naming: Naming) -> Iterator[Triple]:
    skipped = read_as(Format.WIKIDATA).skipped
    for number, whole in enumerate(read_lines(path, encoding), 1):
        if not (line := whole.strip(" \t\n[],")):
            continue
        record = decode_record(line, path, number)
        try:
            for entity in record.get("entities", {"": record}).values():  # as the API wraps them
                _take_names(entity, naming)
                yield from _triples(entity, skipped)
        except (AttributeError, KeyError, TypeError):
            problem = f"this is no Wikidata entity: {excerpt(line)}."
            raise InputError.at(path, number, f"{problem}\nRemove the line.") from None


def _take_names(entity: dict[str, Any], naming: Naming) -> None:
    for tag, label in _items(entity, "labels"):
        naming.add_name(entity["id"], well_formed(label["value"]), tag)
    for tag, aliases in _items(entity, "aliases"):
        for alias in aliases:
            naming.add_alias(entity["id"], well_formed(alias["value"]), tag)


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
                yield entity["id"], relation, value.get("id") or f"Q{value['numeric-id']}"


def _items(entity: dict[str, Any], key: str) -> Any:
    return (entity.get(key) or {}).items()  # the dumps write an empty one as a list
