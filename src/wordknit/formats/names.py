"""Ids and labels in their normal form, and what a graph's file says of its ids."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from wordknit.errors import excerpt
from wordknit.formats.findings import findings
from wordknit.graph import Graph, annotated, named, types_by_entity
from wordknit.progress import warn
from wordknit.text.characters import fold

_ANY_LANGUAGE = ("", "mul")
_SIMPLIFIED = {"zh", "zh-hans", "zh-cn", "zh-sg", "zh-my"}
_TRADITIONAL = {"zh-hant", "zh-tw", "zh-hk", "zh-mo"}


def tidy(label: str) -> str:
    """Trim an id or a label, and put it in Unicode NFC."""
    if label.isascii():
        return label.strip()
    trimmed = label.strip().strip("\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}").strip()
    return unicodedata.normalize("NFC", trimmed.replace("\N{NO-BREAK SPACE}", " "))


def warn_of_variants(labels: Iterable[str], what: str, path: Path) -> None:
    """Typed by hand, one class or relation often has two spellings."""
    first: dict[str, str] = {}
    for label in labels:
        plain = fold(label).removesuffix(".0").rstrip(".。")
        if plain and (variant := first.setdefault(plain, label)) != label:
            warn(
                f"{path}: {excerpt(variant)} and {excerpt(label)} are read as two {what}. "
                "If they are one, spell them alike."
            )
            return


class GraphNames:
    """Filled while the triples are read. Of an id's names the best counts; others are aliases."""

    def __init__(self, language: str) -> None:
        self.language = language.strip().lower().replace("_", "-")
        self._best: dict[str, tuple[int, str]] = {}
        self._tags = Counter[str]()
        self.aliases: list[tuple[str, str]] = []
        self.fallback: dict[str, str] = {}  # for the ids that get no name
        self.types: list[tuple[str, str]] = []
        self._descriptions: dict[str, tuple[int, int, str]] = {}

    def add_name(self, key: str, text: str, tag: str = "", is_preferred: bool = True) -> None:
        self._tags[tag.lower()] += 1
        if (distance := self._distance(tag)) is None or not (text := tidy(text)):
            return
        ranked = (2 * distance + (not is_preferred), text)
        best, other = sorted([self._best.get(key, ranked), ranked], key=lambda pair: pair[0])
        self._best[key] = best
        if other[1] != best[1]:
            self.aliases.append((key, other[1]))

    def add_alias(self, key: str, text: str, tag: str = "") -> None:
        self._tags[tag.lower()] += 1
        if self._distance(tag) is not None and (text := tidy(text)):
            self.aliases.append((key, text))

    def add_description(self, key: str, text: str, tag: str = "", rank: int = 0) -> None:
        """The lowest `rank` counts, then the nearest language. The file's order does not."""
        if (distance := self._distance(tag)) is None:
            findings().skipped["descriptions in other languages"] += 1
        elif text := tidy(" ".join(text.split())):
            ranked = rank, distance, text
            self._descriptions[key] = min(self._descriptions.get(key, ranked), ranked)

    def put_on(self, graph: Graph, path: Path) -> Graph:
        self._warn_of_other_languages(path)
        names = {key: text for key, (_, text) in self._best.items()}
        unused = names.keys() - graph.entities - set(graph.relations) if names else ()
        findings().skipped["names of ids that are in no triple"] += len(unused)
        aliases = [pair for pair in dict.fromkeys(self.aliases) if names.get(pair[0]) != pair[1]]
        descriptions = {key: text for key, (_, _, text) in self._descriptions.items()}
        graph = named(graph, self.fallback | names, aliases)
        return annotated(graph, types_by_entity(self.types), descriptions)

    def _warn_of_other_languages(self, path: Path) -> None:
        tags = [tag for tag, _ in self._tags.most_common() if tag not in _ANY_LANGUAGE]
        others = [tag for tag in tags if not self._is_wanted(tag)]
        findings().skipped["names in other languages"] += sum(self._tags[tag] for tag in others)
        if tags and others == tags:
            warn(
                f"{path} has no names in the language {self.language!r}. "
                f"Choose with --language among those it has: {', '.join(tags[:8])}."
            )

    def _is_wanted(self, tag: str) -> bool:
        return tag.partition("-")[0] == self.language.partition("-")[0]

    def _distance(self, tag: str) -> int | None:
        """The language itself comes first, then its other variants, then text for any language."""
        if not self._is_wanted(tag := tag.lower()):
            return 4 if tag in _ANY_LANGUAGE else None
        if tag == self.language:
            return 0
        if (both := {tag, self.language}) <= _SIMPLIFIED or both <= _TRADITIONAL:
            return 1
        return 2 if both <= _SIMPLIFIED | _TRADITIONAL else 3  # zh-min-nan is in Latin letters
