"""Telling the formats that are no tables, by a file's name or else by how it opens."""

import re
from enum import StrEnum
from itertools import islice
from pathlib import Path

from wordknit.errors import InputError
from wordknit.formats.lines import BINARY_TABLES, file_type, read_lines


class Format(StrEnum):
    N_TRIPLES = "N-Triples"
    N_QUADS = "N-Quads"
    TURTLE = "Turtle"
    RDF_XML = "RDF/XML"
    OBO = "OBO"
    WIKIDATA = "Wikidata JSON"
    OPENKE = "OpenKE"
    MEDIAWIKI = "MediaWiki XML"


_BY_ENDING = {
    ".nt": Format.N_TRIPLES,
    ".nq": Format.N_QUADS,
    ".ttl": Format.TURTLE,
    ".n3": Format.TURTLE,
    ".obo": Format.OBO,
}
_RDF_ENDINGS = (".owl", ".rdf", ".rdfs")
_OPENKE_FILES = re.compile(r"(train|valid|test)2id\.txt(\.\w+)?", re.IGNORECASE)
_WIKIDATA_ENTITY = re.compile(r'"mainsnak":|"labels":\s*\{\s*"[\w-]+":\s*\{\s*"language":')
_XML_ROOT = re.compile(r"<(?:[\w.-]+:)?([\w.-]+)[\s>]")
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_BY_OPENING = {
    Format.N_TRIPLES: re.compile(
        r'(#.*\s+)*+<\w+:[^>\s]*>\s+<\w+:[^>\s]*>\s+[<"_].*\.[ \t]*(\n|$)'
    ),
    Format.TURTLE: re.compile(r"(#.*\s+)*+((@prefix|PREFIX)\s+[\w.-]*:|@base|BASE)\s*<"),
    Format.OBO: re.compile(r"format-version: *\d"),
}
_OPENING_LINES = 200
_OPENING_CHARACTERS = 100_000


def detect_format(path: Path, encoding: str) -> Format | None:
    """Return None for a table or plain text."""
    if path.is_dir():
        return Format.OPENKE if any(path.glob("entity2id.txt*")) else None
    if _OPENKE_FILES.fullmatch(path.name) and any(path.parent.glob("entity2id.txt*")):
        return Format.OPENKE
    if (ending := file_type(path)) in _BY_ENDING or ending in BINARY_TABLES:
        return _BY_ENDING.get(ending)
    lines = islice(read_lines(path, encoding), _OPENING_LINES)
    opening = "".join(line[:_OPENING_CHARACTERS] for line in lines).lstrip()
    if opening.startswith(("[", "{")) and _WIKIDATA_ENTITY.search(opening):
        return Format.WIKIDATA
    found = _XML_ROOT.search(_COMMENT.sub("", opening)) if opening.startswith("<") else None
    root = found[1] if found else ""
    if root in ("mediawiki", "RDF"):
        return Format.RDF_XML if root == "RDF" else Format.MEDIAWIKI
    if ending in _RDF_ENDINGS and (root == "Ontology" or re.match(r"(Prefix|Ontology)\b", opening)):
        raise InputError(f"{path} is OWL in a syntax of its own. Save it as RDF/XML or Turtle.")
    if format := next((own for own, start in _BY_OPENING.items() if start.match(opening)), None):
        return Format.TURTLE if ending in _RDF_ENDINGS else format
    if ending in _RDF_ENDINGS:
        return Format.RDF_XML if opening.startswith("<?xml") or root else Format.TURTLE
    if ending == ".xml" and opening:
        raise InputError(
            f"{path} is XML, but neither a MediaWiki export nor RDF.\n"
            "Save it as plain text, CSV or JSON Lines."
        )
    return None
