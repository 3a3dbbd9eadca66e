"""RDF. A statement between two IRIs is a triple, and a label or a synonym is a name."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from wordknit.errors import InputError, excerpt
from wordknit.formats.detection import Format
from wordknit.formats.findings import read_as
from wordknit.formats.graphs.names import Naming, Triple, tidy
from wordknit.formats.lines import DEEPEST_NESTING, in_blocks, read_lines
from wordknit.formats.markup import checked_xml

# By the last part of their IRI, since RDFS, SKOS, schema.org, FOAF and OBO agree on those.
_NAMES = {"prefLabel", "label", "name"}
_ALIASES = {"altLabel", "hiddenLabel", "alternateName", "hasExactSynonym", "hasRelatedSynonym"}
_DECLARED_ENCODING = re.compile(r"""^(<\?xml[^>]*?)\s+encoding\s*=\s*["'][^"']*["']""")
_TRIPLE_TERM = re.compile(r"<<\(|\)>>")


def read_rdf(path: Path, format: Format, encoding: str, naming: Naming) -> Iterator[Triple]:
    from pyoxigraph import Literal, NamedNode

    skipped = read_as(format).skipped
    for subject, predicate, value, _ in _statements(path, format, encoding):
        if isinstance(subject, NamedNode) and isinstance(value, NamedNode):
            triple = tidy(subject.value), tidy(predicate.value), tidy(value.value)
            if not all(triple):
                skipped["statements about the file itself"] += 1
                continue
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
        # The RDF parser expands entities without a limit, and takes a cut-off file for a whole one.
        deque(checked_xml(path, encoding), maxlen=0)
        lines = chain([_DECLARED_ENCODING.sub(r"\1", next(lines, ""))], lines)
    else:
        lines = _within_depth(in_blocks(lines), path)
    syntax = getattr(RdfFormat, format.name)
    source: Any = _Stream(lines)
    try:
        yield from parse(source, syntax, lenient=True)  # public dumps abound in improper IRIs
    except SyntaxError as error:
        cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)
        problem = f"this is not valid {format}: {excerpt(cause, 160)}.\nMend it, or save it again."
        raise InputError.at(path, error.lineno or source.line, problem) from None
    except MemoryError as error:
        if "buffer" not in str(error):
            raise
        raise InputError(
            f"{path} has an IRI or a value of over 16 MB.\nIs a closing quote or bracket missing?"
        ) from None


def _within_depth(blocks: Iterator[str], path: Path) -> Iterator[str]:
    """Statements nested in statements would overflow the parser's stack."""
    depth = 0
    for block in blocks:
        for mark in _TRIPLE_TERM.finditer(block) if depth or "<<(" in block else ():
            if (depth := max(0, depth + (1 if mark[0] == "<<(" else -1))) > DEEPEST_NESTING:
                raise InputError(
                    f"The statements of {path} are nested over {DEEPEST_NESTING:,} deep."
                )
        yield block


class _Stream:
    """Text as the file of UTF-8 that the parser reads. Its errors in XML name no line."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self._rest, self.line = lines, memoryview(b""), 0

    def read(self, size: int) -> bytes:
        if not self._rest:
            self._rest = memoryview(next(self._lines, "").encode())
            self.line += bool(self._rest)
        some, self._rest = self._rest[:size], self._rest[size:]
        return bytes(some)
