"""Redaction for an export: a linker without the words that it has only from the user's text."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from wordknit.linking.candidates.alias_table import AliasTable
from wordknit.linking.candidates.aliases import AliasCount, with_gold_aliases
from wordknit.linking.candidates.gold import GoldStatistics, LinkCount
from wordknit.linking.descriptions import Descriptions
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.tokens import match_key
from wordknit.linking.mentions.word_counts import of_known_words
from wordknit.linking.supervision.document_frequency import FEWEST_DOCUMENTS
from wordknit.text.characters import fold


def redacted(linker: Linker, keeps_descriptions: bool = False) -> Linker:
    """Drop the corpus's vectors and counts, the descriptions and the rare wordings."""
    linker = linker.with_vectors(None).with_corpus_words({})
    if not keeps_descriptions:
        linker = replace(linker, descriptions=Descriptions())
    if not (gold := linker.alias_table.gold):
        return linker
    mentions = Counter[tuple[str, int]]()
    for count in gold.alias_counts:
        if text := _safe_wording(count, linker, gold):
            mentions[text, count.entity] += count.mentions
    counts = [AliasCount(*wording, total) for wording, total in mentions.items()]
    table = AliasTable.build(with_gold_aliases(linker.aliases, counts))
    link_counts, words = (
        list(_safe_link_counts(gold, table)),
        of_known_words(gold.words, table.trie),
    )
    gold = GoldStatistics(counts, link_counts, gold.entity_link_rates, words=words)
    table = table.with_common_words(linker.alias_table.common_words)
    return replace(linker, alias_table=replace(table, gold=gold)).with_lookup(linker.lookup_index)


def learned_wordings(linker: Linker) -> list[tuple[str, int]]:
    """Return the wordings, with their entities, that are no name or alias of the graph."""
    if not (gold := linker.alias_table.gold):
        return []
    names, counts = set(map(fold, linker.aliases.texts)), gold.alias_counts
    return list(dict.fromkeys((text, row) for text, row, _ in counts if fold(text) not in names))


def _safe_wording(count: AliasCount, linker: Linker, gold: GoldStatistics) -> str | None:
    """A rare plural or spelling of one of the entity's names passes its count on to that name."""
    folded = fold(count.text)
    if gold.document_counts.get((folded, count.entity), 0) >= FEWEST_DOCUMENTS:
        return count.text
    positions = linker.alias_table.trie.find(match_key(count.text))
    aliases = [linker.aliases[at] for at in positions if at < len(linker.aliases)]
    if any(fold(alias.text) == folded for alias in aliases):
        return count.text
    return next((alias.text for alias in aliases if alias.entity == count.entity), None)


def _safe_link_counts(gold: GoldStatistics, table: AliasTable) -> Iterator[LinkCount]:
    """Only the key matters, so a form of an alias can stand in for the words as written."""
    for count in gold.link_counts:
        key = match_key(count.text)
        forms = (form for _, form, _ in table.surface_forms(key) if match_key(form) == key)
        if text := next(forms, None):
            yield count._replace(text=text)
