"""The syntaxes of RDF. `ontology` makes a graph of their statements."""

import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wordknit.errors import InputError, excerpt
from wordknit.formats.base import FileFormat, Triple
from wordknit.formats.files import DEEPEST_NESTING, file_type, in_blocks, read_lines
from wordknit.formats.graphs.ontology import graph_of_statements
from wordknit.formats.markup import checked_xml, xml_root
from wordknit.formats.names import GraphNames

_DECLARED_ENCODING = re.compile(r"""^(<\?xml[^>]*?)\s+encoding\s*=\s*["'][^"']*["']""")
_SINGLE_QUOTED_ENTITY = re.compile(r"(<!ENTITY\s+\S+\s+)'([^']*)'")
_PROLOG_LINES = 1_000
_ANY_SYNTAX = (".owl", ".rdf", ".rdfs")
_SUBJECT_AND_PREDICATE = r"(#.*\s+)*+<\w+:[^>\s]*>\s+<\w+:[^>\s]*>\s+"
_TRIPLE = re.compile(_SUBJECT_AND_PREDICATE + r'[<"_].*\.[ \t]*(\n|$)')
_QUAD = re.compile(_SUBJECT_AND_PREDICATE + r'(<\w|_|"(\\.|[^"\\\n])*+")\S*+[ \t]+[<_]')
_DIRECTIVE = re.compile(r"(#.*\s+)*+((@prefix|PREFIX)\s+[\w.-]*:|@base|BASE)\s*<")
_TRIPLE_TERM = re.compile(r"<<\(|\)>>")


def read_rdf(syntax: str, path: Path, encoding: str, names: GraphNames) -> Iterator[Triple]:
    """`syntax` is a member of pyoxigraph's `RdfFormat`."""
    return graph_of_statements(_statements(syntax, path, encoding), names)


def _statements(syntax: str, path: Path, encoding: str) -> Iterator[Any]:
    from pyoxigraph import RdfFormat, parse

    lines = read_lines(path, encoding)
    if syntax == "RDF_XML":
        # The RDF parser expands entities without a limit, and takes a cut-off file for a whole one.
        deque(checked_xml(path, encoding), maxlen=0)
        lines = chain(_plain_prolog("".join(islice(lines, _PROLOG_LINES))), lines)
    else:
        lines = _within_depth(in_blocks(lines), path)
    format = getattr(RdfFormat, syntax)
    source: Any = _Stream(lines)
    try:
        yield from parse(source, format, lenient=True)  # public dumps abound in improper IRIs
    except SyntaxError as error:
        cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)
        problem = f"this is not valid {format.name}: {excerpt(cause, 160)}."
        line = error.lineno or source.line
        raise InputError.at(path, line, f"{problem}\nMend it, or save it again.") from None
    except MemoryError as error:
        if "buffer" not in str(error):
            raise
        raise InputError(
            f"{path} has an IRI or a value of over 16 MB.\nIs a closing quote or bracket missing?"
        ) from None


def _plain_prolog(opening: str) -> list[str]:
    """The parser takes only UTF-8, and only double quotes around an entity's value."""
    plain = _SINGLE_QUOTED_ENTITY.sub(
        lambda entity: f'{entity[1]}"{entity[2].replace(chr(34), "&quot;")}"',
        _DECLARED_ENCODING.sub(r"\1", opening),
    )
    return re.findall(".*\n|.+", plain)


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


def _is_rdf_xml(opening: str, path: Path) -> bool:
    root = xml_root(opening)
    if root == "RDF" or file_type(path) not in _ANY_SYNTAX:
        return root == "RDF"
    if root == "Ontology" or re.match(r"(Prefix|Ontology)\b", opening):
        raise InputError(f"{path} is OWL in a syntax of its own. Save it as RDF/XML or Turtle.")
    return bool(root or opening.startswith("<?xml")) and not _TRIPLE.match(opening)


RDF_XML = FileFormat(
    "RDF/XML", matches_opening=_is_rdf_xml, read_triples=partial(read_rdf, "RDF_XML")
)
TURTLE = FileFormat(
    "Turtle",
    endings=(".ttl", ".n3"),
    matches_opening=lambda text, path: file_type(path) in _ANY_SYNTAX or _DIRECTIVE.match(text),
    read_triples=partial(read_rdf, "TURTLE"),
)
N_QUADS = FileFormat(
    "N-Quads",
    endings=(".nq",),
    matches_opening=lambda opening, path: _TRIPLE.match(opening) and _QUAD.match(opening),
    read_triples=partial(read_rdf, "N_QUADS"),
)
N_TRIPLES = FileFormat(
    "N-Triples",
    endings=(".nt",),
    matches_opening=lambda opening, path: _TRIPLE.match(opening),
    read_triples=partial(read_rdf, "N_TRIPLES"),
)
