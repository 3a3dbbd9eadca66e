"""Wikidata's JSON dumps: an entity on each line. A statement of another item is a triple."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.formats.detection import Format
from wordknit.formats.findings import read_as
from wordknit.formats.graphs.names import Naming, Triple
from wordknit.formats.lines import read_lines
from wordknit.formats.tables.jsonl import decode_record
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
    """Labels in `en-gb` and `en-ca` mostly repeat the one in `en`, so they only stand in for it."""
    labels, key = dict(_items(entity, "labels")), _id(entity["id"])
    names = [(tag, own, naming.add_name) for tag, own in labels.items()]
    aliases = [
        (tag, own, naming.add_alias) for tag, listed in _items(entity, "aliases") for own in listed
    ]
    for tag, own, add in [*names, *aliases]:
        if not (naming.language in labels and tag.startswith(f"{naming.language}-")):
            add(key, well_formed(own["value"]), tag)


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
