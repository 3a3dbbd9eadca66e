"""XML that is whole and within limits, for the readers of RDF and wikis."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.parsers import expat

from wordknit.errors import InputError
from wordknit.formats.files import DEEPEST_NESTING, in_blocks, read_lines

LONGEST_ENTITY = 1_000

_ROOT = re.compile(r"<(?:[\w.-]+:)?([\w.-]+)[\s>]")
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)


def xml_root(opening: str) -> str:
    """Return the name of the first element, without its prefix, or "" for what is no XML."""
    found = _ROOT.search(_COMMENT.sub("", opening)) if opening.startswith("<") else None
    return found[1] if found else ""


def checked_xml(path: Path, encoding: str) -> Iterator[str]:
    """Yield the text in blocks, each once it has passed."""
    parser, lengths, depth = expat.ParserCreate(), dict[str, int](), 0

    def refuse(problem: str) -> InputError:
        advice = "Export it again from the program that made it."
        return InputError.at(path, parser.CurrentLineNumber, f"{problem}.\n{advice}")

    def declare(name: str, _: object, value: str | None, *__: object) -> None:
        inner = re.findall(r"&([^;&]+);", value or "")
        lengths[name] = len(value or "") + sum(lengths.get(entity, 0) for entity in inner)
        if lengths[name] > LONGEST_ENTITY:
            raise refuse(f"an XML entity stands for over {LONGEST_ENTITY:,} characters")

    def descend(levels: int) -> None:
        nonlocal depth
        if (depth := depth + levels) > DEEPEST_NESTING:
            raise refuse(f"the XML is nested over {DEEPEST_NESTING:,} deep")

    parser.EntityDeclHandler = declare
    parser.StartElementHandler = lambda *_: descend(1)
    parser.EndElementHandler = lambda _: descend(-1)
    try:
        for block in in_blocks(read_lines(path, encoding)):
            parser.Parse(block)
            yield block
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise invalid_xml(path, error.lineno, error.code) from None


def invalid_xml(path: Path, line: int, code: int) -> InputError:
    problem = f"this is not valid XML ({expat.ErrorString(code)})."
    return InputError.at(path, line, f"{problem}\nCheck that the file is whole.")
