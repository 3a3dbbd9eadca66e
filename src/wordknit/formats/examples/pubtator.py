"""PubTator: a title and an abstract, and then a line for each mention, with its type and id."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from wordknit.corpus import LinkedDocument
from wordknit.errors import InputError, excerpt
from wordknit.formats.base import ExampleRow, FileFormat
from wordknit.formats.examples.spans import character_span, tagged
from wordknit.formats.files import read_lines
from wordknit.formats.findings import read_as
from wordknit.formats.tables.columns import Columns

_PASSAGE = re.compile(r"([\w.:-]+)\|([ta])\|(.*)")
_OPENING = re.compile(r"([\w.:-]+\|t\|.*\n+)+?[\w.:-]+(\|a\||\t\d)")
_ONE_ID = re.compile(r"(?!-1?$|None$)[^|+,;]+")  # "kidney and liver failure" has two
_MOST_SHIFT = 20  # characters between a mention's offset and its words


@dataclass
class _Article:
    line: int
    id: str
    text: str
    mentions: list[tuple[int, int, str, str]] = field(default_factory=list)  # its type, then its id


def read_examples(
    path: Path, encoding: str, columns: Columns, is_labelled: bool
) -> Iterator[ExampleRow]:
    """The ids stay out: they would tell the tagger where the mentions are."""
    for article in _articles(path, encoding):
        example = tagged(article.text, [mention[:3] for mention in article.mentions * is_labelled])
        example = example if is_labelled else example._replace(labels=())
        yield ExampleRow(f"line {article.line}", "tagging", example, article.id)


def read_documents(path: Path, encoding: str) -> Iterator[LinkedDocument]:
    for article in _articles(path, encoding):
        spans = [(start, end, key) for start, end, _, key in article.mentions]
        linked = [span for span in dict.fromkeys(spans) if _ONE_ID.fullmatch(span[2])]
        unlinked = [span[:2] for span in spans if not _ONE_ID.fullmatch(span[2])]
        yield LinkedDocument(article.text, None, linked, unlinked)


def _articles(path: Path, encoding: str) -> Iterator[_Article]:
    skipped, article = read_as(PUBTATOR.name).skipped, None
    for number, whole in enumerate(read_lines(path, encoding), 1):
        passage, cells = _PASSAGE.match(whole), [cell.strip() for cell in whole.split("\t")]
        try:
            if passage and passage[2] == "t":
                yield from [article] if article else ()
                article = _Article(number, passage[1], passage[3])
            elif whole.isspace():
                continue
            elif not article or article.id != (passage[1] if passage else cells[0]):
                raise ValueError(f"no title with its id stands above {excerpt(whole.strip())}")
            elif passage:
                article.text += f" {passage[3]}"  # offsets count one character between the two
            elif len(cells) > 3 and not cells[1].isdecimal():
                skipped["relations between entities"] += 1
            elif len(cells) > 4:
                span = _span(cells[1], cells[2], cells[3], article.text)
                article.mentions.append((*span, cells[4], "".join(cells[5:6])))
            else:
                raise ValueError(
                    "expected an id, a start, an end, a mention and a type between tabs"
                )
        except ValueError as error:
            raise InputError.at(path, number, f"{error}.") from None
    yield from [article] if article else ()


def _span(start: str, end: str, words: str, text: str) -> tuple[int, int]:
    """Some files count nothing between title and abstract, or count bytes. The words settle it."""
    if words and len(start) < 10 and not text.startswith(words, at := int(start)):
        shifts = sorted(range(-min(at, _MOST_SHIFT), _MOST_SHIFT + 1), key=abs)
        for near in (at + shift for shift in shifts if text.startswith(words, at + shift)):
            return near, near + len(words)
    return character_span({"start": start, "end": end}, text)


PUBTATOR = FileFormat(
    "PubTator",
    endings=(".pubtator",),
    matches_opening=lambda opening, path: _OPENING.match(opening),
    read_documents=read_documents,
    read_examples=read_examples,
)
