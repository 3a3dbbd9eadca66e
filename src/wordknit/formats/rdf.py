"""RDF. A statement between two IRIs is a triple, and a label or a synonym is a name."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.parsers import expat

from wordknit.errors import InputError, excerpt
from wordknit.formats.detection import Format
from wordknit.formats.findings import read_as
from wordknit.formats.lines import read_lines
from wordknit.formats.naming import Naming, Triple, tidy

# By the last part of their IRI, since RDFS, SKOS, schema.org, FOAF and OBO agree on those.
_NAMES = {"prefLabel", "label", "name"}
_ALIASES = {"altLabel", "hiddenLabel", "alternateName", "hasExactSynonym", "hasRelatedSynonym"}
_DECLARED_ENCODING = re.compile(r"""^(<\?xml[^>]*?)\s+encoding\s*=\s*["'][^"']*["']""")
_LONGEST_ENTITY = 1_000
_DEEPEST_XML = 1_000


def read_rdf(path: Path, format: Format, encoding: str, naming: Naming) -> Iterator[Triple]:
    from pyoxigraph import Literal, NamedNode

    skipped = read_as(format).skipped
    for subject, predicate, value, _ in _statements(path, format, encoding):
        if isinstance(subject, NamedNode) and isinstance(value, NamedNode):
            triple = tidy(subject.value), tidy(predicate.value), tidy(value.value)
            for iri in triple:
                if iri not in naming.makeshift:
                    naming.makeshift[iri] = unquote(_last_part(iri)).replace("_", " ")
            yield triple
        elif not (isinstance(subject, NamedNode) and isinstance(value, Literal)):
            skipped["statements with a blank node"] += 1
        elif (kind := _last_part(predicate.value)) in _NAMES:
            naming.add_name(
                tidy(subject.value), value.value, value.language or "", kind == "prefLabel"
            )
        elif kind in _ALIASES:
            naming.add_alias(tidy(subject.value), value.value, value.language or "")
        else:
            skipped["statements of a value that is no name"] += 1


def _last_part(iri: str) -> str:
    return iri.rstrip("/#").rpartition("#")[2].rpartition("/")[2]


def _statements(path: Path, format: Format, encoding: str) -> Iterator[Any]:
    from pyoxigraph import RdfFormat, parse

    lines = read_lines(path, encoding)
    if format == Format.RDF_XML:
        _check_xml(path, encoding)
        lines = chain([_DECLARED_ENCODING.sub(r"\1", next(lines, ""))], lines)
    syntax = getattr(RdfFormat, format.name)
    source: Any = _Stream(lines)
    try:
        yield from parse(source, syntax, lenient=True)  # public dumps abound in improper IRIs
    except SyntaxError as error:
        cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)
        problem = f"this is not valid {format}: {excerpt(cause, 160)}.\nMend it, or save it again."
        raise InputError.at(path, error.lineno or source.line, problem) from None


class _Stream:
    """Lines as the file of UTF-8 that the parser reads. It gets one line at a time."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self._rest, self.line = lines, memoryview(b""), 0

    def read(self, size: int) -> bytes:
        if not self._rest:
            self._rest = memoryview(next(self._lines, "").encode())
            self.line += bool(self._rest)
        some, self._rest = self._rest[:size], self._rest[size:]
        return bytes(some)


def _check_xml(path: Path, encoding: str) -> None:
    """The RDF parser expands entities without a limit, and takes a cut-off file for a whole one."""
    parser, lengths, depth = expat.ParserCreate(), dict[str, int](), 0

    def refuse(problem: str) -> InputError:
        return InputError.at(path, parser.CurrentLineNumber, f"{problem}.\nSave it as Turtle.")

    def declare(name: str, _: object, value: str | None, *__: object) -> None:
        inner = re.findall(r"&([^;&]+);", value or "")
        lengths[name] = len(value or "") + sum(lengths.get(own, 0) for own in inner)
        if lengths[name] > _LONGEST_ENTITY:
            raise refuse(f"an XML entity stands for over {_LONGEST_ENTITY:,} characters")

    def descend(levels: int) -> None:
        nonlocal depth
        if (depth := depth + levels) > _DEEPEST_XML:
            raise refuse(f"the XML is nested over {_DEEPEST_XML:,} deep")

    parser.EntityDeclHandler = declare
    parser.StartElementHandler = lambda *_: descend(1)
    parser.EndElementHandler = lambda _: descend(-1)
    try:
        for line in read_lines(path, encoding):
            parser.Parse(line)
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise invalid_xml(path, error.lineno, error.code) from None


def invalid_xml(path: Path, line: int, code: int) -> InputError:
    problem = f"this is not valid XML ({expat.ErrorString(code)})."
    return InputError.at(path, line, f"{problem}\nCheck that the file is whole.")
