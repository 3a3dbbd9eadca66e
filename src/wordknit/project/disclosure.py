"""The text that an exported model holds beyond its base's tokenizer, and what it leaves out."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from wordknit.formats.vectors.tables import as_text
from wordknit.linking.candidates.overrides import BLOCKED
from wordknit.linking.linker import Linker, graph_aliases
from wordknit.linking.redaction import learned_wordings
from wordknit.linking.supervision.document_frequency import FEWEST_DOCUMENTS
from wordknit.progress import counted
from wordknit.vectors import Vectors

TEXT_FILE = "text.tsv"

_PLACEHOLDER = re.compile(r"LABEL_\d+")


class HeldText(NamedTuple):
    kind: str  # name, alias, type, description, wording, override, task name, label or n-gram
    text: str
    entity: str = ""


class Disclosure(NamedTuple):
    holds: dict[str, int]  # the rows of each kind in the text file
    left_out: dict[str, int]  # corpus_words, wordings and descriptions

    def sentences(self) -> list[str]:
        """Say the same in words, without any of the text."""
        plurals = {"alias": "aliases"}
        kinds = [counted(count, kind, plurals.get(kind)) for kind, count in self.holds.items()]
        said = [f"It holds {', '.join(kinds) or 'no text'} beyond its base's tokenizer."]
        said += [f"{TEXT_FILE} lists all of it."] * bool(kinds)
        if "n-gram" in self.holds:
            said.append("ZEN's n-grams come from your text, and are part of its network.")
        omitted = ["the corpus's passages"]
        if words := self.left_out["corpus_words"]:
            omitted.append(f"the linker's vectors of {counted(words, 'corpus word')}")
        if wordings := self.left_out["wordings"]:
            omitted.append(
                f"{counted(wordings, 'learned wording')} not known to be in {FEWEST_DOCUMENTS} "
                "documents of --links"
            )
        if descriptions := self.left_out["descriptions"]:
            omitted.append(f"the graph's {counted(descriptions, 'description')}")
        said.append(f"Left out: {'; '.join(omitted)}.")
        return said + ["So its links can differ from the project's."] * bool(words or wordings)


def left_out_of(linker: Linker | None, shared: Linker | None) -> dict[str, int]:
    if not (linker and shared):
        return {"corpus_words": 0, "wordings": 0, "descriptions": 0}
    vectors = linker.disambiguator.vectors
    return {
        "corpus_words": len(vectors.words) if vectors else 0,
        "wordings": len(set(learned_wordings(linker)).difference(learned_wordings(shared))),
        "descriptions": len(linker.descriptions) - len(shared.descriptions),
    }


def graph_text(linker: Linker, table: Vectors) -> Iterator[HeldText]:
    entities = linker.entities
    for key, name in zip([*entities, *table.keys], [*linker.names, *table.names], strict=True):
        yield HeldText("name", name, key)
    for key, alias in graph_aliases(linker):
        yield HeldText("alias", alias, key)
    for label in linker.taxonomy.types:
        yield HeldText("type", label)
    for row, text in linker.descriptions.items():
        yield HeldText("description", text, entities[row])
    for text, row in learned_wordings(linker):
        yield HeldText("wording", text, entities[row])
    for text, row in linker.overrides.rules:
        yield HeldText("override", text, "" if row == BLOCKED else entities[row])


def network_text(
    config: Mapping[str, Any], ngrams: list[str], task: str | None
) -> Iterator[HeldText]:
    if task:
        yield HeldText("task name", task)
    for label in config.get("id2label", {}).values():
        if "task" in config or not _PLACEHOLDER.fullmatch(label):
            yield HeldText("label", label)
    for ngram in ngrams:
        yield HeldText("n-gram", ngram)


def write_text_file(texts: list[HeldText], folder: Path) -> dict[str, int]:
    """Return how many rows there are of each kind."""
    rows = dict.fromkeys(texts)
    with (folder / TEXT_FILE).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(HeldText._fields)
        writer.writerows(map(as_text, row) for row in rows)
    return dict(Counter(row.kind for row in rows))
