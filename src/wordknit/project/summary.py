"""A first look at a project: what it holds, a few neighbours and a few links."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from wordknit.entities.model import EntityModel
from wordknit.errors import InputError
from wordknit.linking.mentions.spans import Mention
from wordknit.progress import silenced
from wordknit.project.folder import ProjectFolder
from wordknit.project.history import disk_use
from wordknit.project.plan import has_earlier_graph
from wordknit.project.project import Project
from wordknit.text.characters import is_chinese
from wordknit.text.sentences import sentence_starts
from wordknit.vectors import Vectors

Item = TypeVar("Item")

_DOCUMENTS = 1_000
_EXAMPLES = 3
_NEIGHBOURS = 5
_WELL_KNOWN = 1_000
_LONGEST_SENTENCE = 160
_OPENING = 1_000
_LAST_STEPS = 20


def summarise(project: Project) -> dict[str, Any]:
    """Describe `project` in JSON's types, with example links from the start of its corpus."""
    folder = ProjectFolder(project.path)
    parts = {part: _describe(folder.manifest(part)) for part in project.parts}
    linked = _linked_sentences(project, _opening_texts(folder)) if "linker" in parts else []
    if "words" in parts:
        vectors = project.words.vectors
        parts["words"] |= _table_summary(vectors, _content_words(vectors.keys))
    if "entities" in parts:
        vectors = project.entities.vectors
        # Written just as the graph has it, a name is less often an everyday word.
        mentioned = Counter(
            mention.entity
            for text, mentions in linked
            for mention in mentions
            if text[mention.start : mention.end] == mention.name
        )
        familiar = [key for key, _ in mentioned.most_common(30) if key in vectors]
        parts["entities"] |= _table_summary(vectors, familiar or _well_known(project.entities))
        parts["entities"]["validation"] = project.entities.validation
        parts["entities"]["question"] = _question(project.entities, parts["entities"]["examples"])
    if "linker" in parts:
        parts["linker"]["audit"] = folder.manifest("linker").get("audit")
        rich = [(text, mentions) for text, mentions in linked if 2 <= len(mentions) <= 4]
        parts["linker"]["examples"] = [
            {"text": text, "mentions": [mention._asdict() for mention in mentions]}
            for text, mentions in _spread(rich or linked)
        ]
    if "encoder" in parts:
        parts["encoder"]["held_out"] = folder.manifest("encoder").get("held_out")
        parts["encoder"]["out_of_date"] = has_earlier_graph(folder, "encoder")
    return {"project": str(project.path), "parts": parts, "disk": disk_use(folder)}


def _describe(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the settings, and each loss at the start and the end of training."""
    history = manifest["losses"]
    if isinstance(history, list):
        losses = {"loss": [history[0], history[-1]]} if history else {}
    else:  # one value a step, too noisy to show alone
        some = min(_LAST_STEPS, max(manifest["settings"]["steps"] // 4, 1))
        runs = {name: run for name, run in history.items() if run}
        losses = {name: [fmean(run[:some]), fmean(run[-some:])] for name, run in runs.items()}
    return {"settings": manifest["settings"], "losses": losses}


def _table_summary(vectors: Vectors, candidates: Sequence[str]) -> dict[str, Any]:
    examples = [
        {
            "key": key,
            "name": vectors.names[vectors.row(key)],
            "similar": [neighbour._asdict() for neighbour in vectors.similar(key, _NEIGHBOURS)],
        }
        for key in _spread(candidates)
    ]
    return {"count": len(vectors), "examples": examples}


def _well_known(model: EntityModel) -> list[str]:
    """Return entities with many triples, and so with good vectors. Prefer those with a name."""
    keys, names = model.vectors.keys, model.vectors.names
    heads = np.bincount(model.triples[:, 0], minlength=len(keys))  # the busiest tails are classes
    rows = np.argsort(-heads, kind="stable")[:_WELL_KNOWN].tolist()
    return [keys[row] for row in [row for row in rows if names[row] != keys[row]] or rows]


def _question(model: EntityModel, examples: list[dict[str, Any]]) -> list[str] | None:
    """Return a triple of the first example's to complete, by name."""
    row, triples = model.vectors.row(examples[0]["key"]), model.triples
    for head, relation, _ in triples[(triples[:, ::2] == row).any(axis=1)][:1]:
        name, link = examples[0]["name"], model.relations.names[relation]
        return [name, link, "?"] if head == row else ["?", link, name]
    return None


def _content_words(words: Sequence[str]) -> Sequence[str]:
    """Frequent words have the best vectors, but the short and the very frequent mean little."""
    frequent = words[len(words) // 200 : max(len(words) // 20, 50)]
    telling = [
        word for word in frequent if word.isalpha() and len(word) >= (2 if is_chinese(word) else 6)
    ]
    return telling or words


def _opening_texts(folder: ProjectFolder) -> list[str]:
    """Return the first documents, or none if the corpus has gone. Training gave its warnings."""
    recipe = folder.state.recipe.moved_to(folder.path)
    if (given := recipe.inputs.get("corpus")) and given.files:
        with suppress(InputError), silenced():
            corpus = recipe.open_corpus(given)
            return [document.text for document in islice(corpus, _DOCUMENTS)]
    return []


def _linked_sentences(project: Project, texts: Iterable[str]) -> list[tuple[str, list[Mention]]]:
    sentences = (
        " ".join(text[start:stop].split())
        for text in texts
        for start, stop in pairwise([*sentence_starts(text[:_OPENING]), len(text)][:4])
    )
    short = dict.fromkeys(sentence for sentence in sentences if len(sentence) <= _LONGEST_SENTENCE)
    return [(sentence, mentions) for sentence in short if (mentions := project.link(sentence))]


def _spread(items: Sequence[Item]) -> Sequence[Item]:
    return items[:: max(len(items) // _EXAMPLES, 1)][:_EXAMPLES]
