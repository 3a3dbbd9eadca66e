"""A linker without the words that it has only from the user's text, for an export."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from wordknit.linking.gold import Gold, Sighting, Use, with_uses
from wordknit.linking.linker import Linker
from wordknit.linking.mentions.dictionary import Dictionary, dictionary_of
from wordknit.linking.mentions.forms import forms_of
from wordknit.linking.mentions.units import match_key, stems_of, units_of
from wordknit.text.characters import fold

#: A wording that fewer gold documents use may be one person's name or number.
FEWEST_DOCUMENTS = 3


def redacted(linker: Linker) -> Linker:
    """Drop the joint vectors and the rare wordings. What was counted of the other names stays."""
    chooser = linker.chooser._replace(vectors=None)
    if not (gold := linker.dictionary.gold):
        return replace(linker, chooser=chooser)
    mentions = Counter[tuple[str, int]]()
    for use in gold.uses:
        if text := _safe_wording(use, linker, gold):
            mentions[text, use.entity] += use.mentions
    uses = [Use(text, entity, count) for (text, entity), count in mentions.items()]
    bare = dictionary_of(with_uses(linker.labels, uses))
    gold = Gold(uses, list(_safe_sightings(gold, bare)), gold.entity_rates)
    dictionary = Dictionary(bare.labels, bare.index, frozenset(), gold)
    return replace(
        linker, dictionary=dictionary.with_everyday(linker.dictionary.everyday), chooser=chooser
    )


def learned_wordings(linker: Linker) -> list[tuple[str, int]]:
    """Return the wordings, with their entities, that are no name or alias of the graph."""
    if not (gold := linker.dictionary.gold):
        return []
    names = {fold(label.text) for label in linker.labels}
    return list(dict.fromkeys(use[:2] for use in gold.uses if fold(use.text) not in names))


def _safe_wording(use: Use, linker: Linker, gold: Gold) -> str | None:
    """A rare plural or spelling of one of the entity's names passes its count on to that name."""
    folded = fold(use.text)
    if gold.document_counts.get((folded, use.entity), 0) >= FEWEST_DOCUMENTS:
        return use.text
    places = linker.dictionary.index.labels(stems_of(units_of(use.text)))
    labels = [linker.labels[at] for at in places if at < len(linker.labels)]
    if any(fold(label.text) == folded for label in labels):
        return use.text
    return next((label.text for label in labels if label.entity == use.entity), None)


def _safe_sightings(gold: Gold, dictionary: Dictionary) -> Iterator[Sighting]:
    """Only a sighting's key counts, so a form of a name can stand in for the words as written."""
    for sighting in gold.sightings:
        units = units_of(sighting.text)
        forms = (
            form.text
            for at in dictionary.index.labels(stems_of(units))
            for form in forms_of(dictionary.labels[at].text)
            if match_key(units_of(form.text)) == match_key(units)
        )
        if text := next(forms, None):
            yield sighting._replace(text=text)
