"""Evaluation on gold links: micro F1 by exact span and entity, beside a dictionary baseline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from wordknit.corpus import Document, LinkedDocument
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.tokens import TokenizedText, folded, tokens_of
from wordknit.linking.parallel import link_documents
from wordknit.linking.supervision.gold_links import check_gold_entities
from wordknit.results.scores import LinkScores

Link: TypeAlias = tuple[int, int, str]

_FEWEST_BYTES = 4  # four Latin letters, or two Chinese characters


def evaluate_links(linker: Linker, documents: list[LinkedDocument]) -> LinkScores:
    check_gold_entities(documents, linker.entities)
    entities = set(linker.entities)
    named = [entity for document in documents for *_, entity in document.mentions]
    linked = link_documents(linker, (Document(document.text) for document in documents), 1)
    baseline = map(_DictionaryBaseline(linker).link, (document.text for document in documents))
    return LinkScores(
        _metrics(([link[:3] for link in links] for _, links in linked), documents),
        mentions=len(named),
        not_in_graph=sum(entity not in entities for entity in named),
        dictionary=_metrics(baseline, documents),
    )


def _metrics(answers: Iterable[Iterable[Link]], documents: list[LinkedDocument]) -> dict[str, Any]:
    right = links = mentions = 0
    for document, answer in zip(documents, answers, strict=True):
        gold, optional = set(document.mentions), set(document.unlinked)
        found = {span for span in answer if span in gold or span[:2] not in optional}
        right, links, mentions = right + len(found & gold), links + len(found), mentions + len(gold)
    return precision_recall_f1(right, links, mentions) | {"links": links}


def precision_recall_f1(right: int, given: int, gold: int) -> dict[str, float]:
    return {
        "precision": right / max(given, 1),
        "recall": right / max(gold, 1),
        "f1": 2 * right / max(given + gold, 1),
    }


class _DictionaryBaseline:
    """The longest of the graph's names at each place, in any letter case, but for short ones."""

    def __init__(self, linker: Linker) -> None:
        self._entities = {
            tuple(folded(tokens_of(alias.text))): linker.entities[alias.entity]
            for alias in sorted(linker.aliases, key=lambda alias: alias.prior)
            if len(alias.text.encode()) >= _FEWEST_BYTES
        }
        self._lengths: dict[str, set[int]] = defaultdict(set)  # by first token
        for name in self._entities:
            self._lengths[name[0]].add(len(name))

    def link(self, text: str) -> Iterator[Link]:
        tokenized, at = TokenizedText(text), 0
        words = tuple(folded(tokenized.tokens))
        while at < len(words):
            tried = (words[at : at + length] for length in self._lengths.get(words[at], ()))
            name = max(filter(self._entities.__contains__, tried), key=len, default=())
            if name:
                yield tokenized.starts[at], tokenized.ends[at + len(name) - 1], self._entities[name]
            at += len(name) or 1
