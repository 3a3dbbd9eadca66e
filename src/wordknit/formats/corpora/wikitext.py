"""An article's prose and links, out of its wiki markup."""

import re
from collections.abc import Callable, Iterator
from html import unescape
from typing import Any, NamedTuple, TypeAlias

_NO_PROSE = {
    *("ref", "references", "table", "gallery", "imagemap", "timeline", "graph", "score"),
    *("math", "chem", "syntaxhighlight", "source", "pre", "includeonly"),
}
_LINK_TRAIL = re.compile(r"[a-z]*")  # [[bus]]es shows as one link
_SISTER = re.compile(r"([a-z]{1,3}|[Cc]ommons|[Ww]iki\w+):")
_STYLE = re.compile(r"'{2,}|__[A-Z]+__")
# Tags such as <br> and <li> need no end.
_OPEN_OR_CLOSE = re.compile(
    r"([\[{]|<!--|<(?!(?:[bh]r|wbr|li|d[dt]|t[dhr])\b)[a-z])|[]}]|-->|</|/>", re.IGNORECASE
)

# -{zh-cn:计算机; zh-tw:電腦}- has a text for each variant. Flags stand before a bar.
_CONVERSION = re.compile(
    r"-\{(?:((?:[\s;]|[ADHNRT-]|zh-[a-z]+)*+)\|)?((?:[^{}]|\{\{[^{}]*+\}\})*+)\}-"
)
_VARIANT = re.compile(r"(?:^|;)\s*+(?:[^;:=]*+=>\s*+)?(zh(?:-[a-z]+)?)\s*+:", re.IGNORECASE)
_SIMPLIFIED = ("zh-hans", "zh-cn", "zh-sg", "zh-my", "zh")
_MOST_NESTED_CONVERSIONS = 10

MOST_OPEN_MARKS = 300

#: Text, or a link: its title, whether it leads to a sister wiki, and what it shows.
Piece: TypeAlias = str | tuple[str, bool, list["Piece"]]


class Parsed(NamedTuple):
    pieces: list[Piece]
    linked_titles: list[str]  # those in templates, tables and captions too


def is_too_tangled(markup: str) -> bool:
    """The parser reads to the page's end again for each bracket or tag that is never closed."""
    depth = 0
    for opening in _OPEN_OR_CLOSE.findall(markup):
        if (depth := max(0, depth + (1 if opening else -1))) > MOST_OPEN_MARKS:
            return True
    return False


def parse_markup(markup: str, lists_links: bool) -> Parsed:
    """The slow step. It needs nothing of the rest of the wiki, so any process can take it."""
    from mwparserfromhell import parse

    for _ in range(_MOST_NESTED_CONVERSIONS):
        markup, count = _CONVERSION.subn(_one_variant, markup)
        if not count:
            break
    code = parse(markup, skip_style_tags=True)  # one stray '' would hide the markup after it
    titles = (str(link.title) for link in code.ifilter_wikilinks()) if lists_links else ()
    return Parsed(list(_pieces(code)), [unescape(title) for title in titles if "{" not in title])


def prose_of(
    pieces: list[Piece], article_of: Callable[[str], str | None]
) -> tuple[str, list[tuple[int, int, str]]]:
    """Return the text without templates, tables, notes and headings, and the spans of its links."""
    texts, spans, length = list[str](), list[tuple[int, int, str]](), 0
    for text, target in _shown(pieces, article_of):
        if not length:
            text = text.lstrip()
        if target and text.strip():
            start = length + len(text) - len(text.lstrip())
            spans.append((start, length + len(text.rstrip()), target))
        texts.append(text)
        length += len(text)
    whole = "".join(texts).rstrip()
    trails = (_LINK_TRAIL.match(whole, end) for _, end, _ in spans)
    return whole, [
        (start, trail.end() if trail else end, target)
        for (start, end, target), trail in zip(spans, trails, strict=True)
    ]


def _one_variant(conversion: re.Match[str]) -> str:
    """Take the simplified variant, or else the first. These flags only set rules or the title."""
    flags = {flag.strip() for flag in (conversion[1] or "").split(";")}
    if not flags.isdisjoint("HTDN-"):
        return ""
    before, *parts = _VARIANT.split(conversion[2])
    if before or not parts or "R" in flags:
        return conversion[2]
    variants = dict(zip(map(str.lower, parts[::2]), parts[1::2], strict=True))
    text = next((variants[tag] for tag in _SIMPLIFIED if tag in variants), parts[1])
    return str(text).strip().removesuffix(";").strip()


def _pieces(code: Any) -> Iterator[Piece]:
    from mwparserfromhell import nodes

    for node in code.nodes if code else ():
        if isinstance(node, nodes.Text):
            yield _STYLE.sub("", node.value)
        elif isinstance(node, nodes.HTMLEntity):
            yield unescape(str(node))
        elif isinstance(node, nodes.ExternalLink):
            yield from _pieces(node.title)
        elif isinstance(node, nodes.Tag) and (tag := str(node.tag).lower()) not in _NO_PROSE:
            yield from [" "] if tag == "br" else _pieces(node.contents)
        elif isinstance(node, nodes.Wikilink):
            title = str(node.title)
            is_sister = title.lower().startswith((":", "wikt")) or (
                node.text and _SISTER.match(title)
            )
            yield title, bool(is_sister), list(_pieces(node.text or node.title))


def _shown(
    pieces: list[Piece], article_of: Callable[[str], str | None]
) -> Iterator[tuple[str, str | None]]:
    for piece in pieces:
        if isinstance(piece, str):
            yield piece, None
            continue
        title, is_sister, inner = piece
        # A link to a sister wiki stands in a sentence; a picture or a category does not.
        if (target := article_of(unescape(title))) is not None or is_sister:
            shown = "".join(text for text, _ in _shown(inner, article_of))
            yield shown, None if "{" in title else target
