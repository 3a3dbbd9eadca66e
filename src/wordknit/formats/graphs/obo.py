"""OBO ontologies: the terms that are not obsolete, with their parents and relationships."""

import re
from collections.abc import Iterator
from pathlib import Path

from wordknit.errors import InputError, excerpt
from wordknit.formats.base import FileFormat, Triple
from wordknit.formats.files import read_lines
from wordknit.formats.findings import findings
from wordknit.formats.names import GraphNames, tidy

_PARENTS = ("is_a", "instance_of")
_SYNONYMS = ("synonym", "exact_synonym", "related_synonym")
_QUOTED_TAGS = ("def", *_SYNONYMS)
_NAMESPACES = ("namespace", "default-namespace")
_EDGES = (*_PARENTS, "relationship", "intersection_of")
_TAGS = {"id", "name", "comment", "is_obsolete", *_NAMESPACES, *_EDGES, *_QUOTED_TAGS}
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"\s*(\w*)')

_Clause = tuple[int, str, str]  # its line, tag and value


def read_obo(path: Path, encoding: str, names: GraphNames) -> Iterator[Triple]:
    skipped, default_namespace = findings().skipped, ""
    triples, obsolete = list[Triple](), set[str]()
    for start, kind, clauses in _stanzas(path, encoding):
        values = {tag: value for _, tag, value in clauses}
        if not kind:  # the header
            default_namespace = values.get("default-namespace", "")
            continue
        if not (key := values.get("id")):
            raise InputError.at(path, start, f"this {kind} has no id. Add a line `id: ...`.")
        if values.get("is_obsolete", "").lower() == "true":
            obsolete.add(key)
            continue
        if namespace := values.get("namespace", default_namespace):
            names.types.append((key, namespace))
        for number, tag, value in clauses:
            if tag == "name":
                names.add_name(key, _unescaped(value))
            elif tag == "def" and (found := _QUOTED.match(value)):
                names.add_description(key, _unescaped(found[1]))
            elif tag == "comment":
                names.add_description(key, _unescaped(value), rank=1)
            elif tag in _SYNONYMS and (found := _QUOTED.match(value)):
                if found[2] in ("BROAD", "NARROW"):
                    skipped["broader or narrower synonyms"] += 1
                else:
                    names.add_alias(key, _unescaped(found[1]))
            elif tag == "intersection_of" and "is_a" in values:
                skipped["other axioms"] += (
                    1  # a released ontology states what its definitions imply
                )
            elif tag in _EDGES and kind != "[typedef]":
                triples.append((key, *_edge(tag, value, path, number)))
    kept = [triple for triple in triples if triple[2] not in obsolete]
    skipped["obsolete terms"] += len(obsolete)
    skipped["edges to obsolete terms"] += len(triples) - len(kept)
    yield from kept


def _edge(tag: str, value: str, path: Path, number: int) -> tuple[str, str]:
    match tag, value.split():
        case "is_a" | "instance_of", [parent]:
            return tag, parent
        case "intersection_of", [genus]:
            return "is_a", genus
        case "relationship" | "intersection_of", [relation, tail]:
            return relation, tail
    wanted = "one id" if tag in _PARENTS else "a relation and an id"
    problem = f"{tag} takes {wanted}, not {excerpt(value)}. Start a comment with !."
    raise InputError.at(path, number, problem)


def _stanzas(path: Path, encoding: str) -> Iterator[tuple[int, str, list[_Clause]]]:
    """obonet's reader holds the whole file, and merges terms with no blank line between."""
    from obonet.read import parse_tag_line

    start, kind, clauses = 0, "", list[_Clause]()
    for number, whole in enumerate(read_lines(path, encoding), 1):
        tag, colon, _ = (line := tidy(" ".join(whole.split()))).partition(":")
        if line.startswith("["):
            yield start, kind, clauses
            start, kind, clauses = number, line.split()[0].lower(), []
        elif colon and (tag := tag.strip().lower()) in _TAGS:
            # Quoted text may hold a "!", which would be taken for a comment's.
            value = line.partition(":")[2] if tag in _QUOTED_TAGS else parse_tag_line(line).value
            clauses.append((number, tag, (value or "").strip()))
    yield start, kind, clauses


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: " " if found[1] in "ntW" else found[1], text)


OBO = FileFormat(
    "OBO",
    endings=(".obo",),
    matches_opening=lambda opening, path: re.match(r"format-version: *\d", opening),
    read_triples=read_obo,
)
