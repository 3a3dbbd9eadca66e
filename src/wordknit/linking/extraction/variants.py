"""Merging the ways in which a corpus writes one name."""

from collections import Counter
from collections.abc import Iterator

from wordknit.linking.extraction.ner import WordCounts
from wordknit.linking.mentions.surface_forms import is_linkable, is_plural, needs_its_capitals
from wordknit.linking.mentions.tokens import folded, tokens_of

Key = tuple[str, ...]

_CLEAR_MAJORITY = 0.75
_MOST_SHORT_FORMS_PER_NAME = 10  # more, and "Paris" is something other than "Matthew Paris"


def merge_variants(found: Counter[str], words: WordCounts, min_count: int) -> dict[str, list[str]]:
    """Return the commonest full spelling of each frequent name, with its other spellings."""
    groups: dict[Key, Counter[str]] = {}
    for name, count in found.items():
        if key := _key(name):
            groups.setdefault(key, Counter())[name] += count
    for _, long in words.abbreviations:
        groups.setdefault(_key(long), Counter({long: 0}))
    groups.pop((), None)
    names = {key: max(group, key=group.__getitem__) for key, group in groups.items()}
    counts = {key: group.total() for key, group in groups.items()}
    targets = dict(_surnames(names, counts, words))
    targets |= dict(_plurals(counts)) | dict(_abbreviations(counts, words))
    moved: dict[Key, Key] = {}
    for key, target in targets.items():
        while target in moved:
            target = moved[target]
        if key in groups and target in groups and target != key:
            groups[target].update(groups.pop(key))
            moved[key] = target
    return {
        names[key]: [other for other in group if other.lower() != names[key].lower()]
        for key, group in groups.items()
        if group.total() >= min_count
    }


def _key(name: str) -> Key:
    """Letter case, hyphens, points and a leading article make no difference."""
    tokens = tokens_of(name.replace(".", "") if name.isupper() else name)
    if not is_linkable(tokens):
        return ()
    is_abbreviation = len(tokens) == 1 and needs_its_capitals(tokens)
    words = [token for token in (tokens if is_abbreviation else folded(tokens)) if token != "."]
    return tuple(words[words[0] == "the" and len(words) > 2 :])


def _plurals(counts: dict[Key, int]) -> Iterator[tuple[Key, Key]]:
    """The rarer joins the other. A single word must be an abbreviation: Williams is no plural."""
    for key in counts:
        *opening, last = key
        for singular in (last[:-1], last[:-2], f"{last[:-3]}y"):
            other = (*opening, singular)
            if (opening or singular.isupper()) and other in counts and is_plural(last, singular):
                yield (key, other) if counts[key] <= counts[other] else (other, key)


def _abbreviations(counts: dict[Key, int], words: WordCounts) -> Iterator[tuple[Key, Key]]:
    """One "union shop (US)" does not tell what a thousand others mean."""
    meanings: dict[Key, Counter[Key]] = {}
    for (short, long), count in words.abbreviations.items():
        meanings.setdefault(_key(short), Counter())[_key(long)] += count
    for short_key, key in _majorities(meanings):
        spelled_out = meanings[short_key][key] + counts.get(key, 0)
        if counts.get(short_key, 0) <= _MOST_SHORT_FORMS_PER_NAME * spelled_out:
            yield short_key, key


def _surnames(
    names: dict[Key, str], counts: dict[Key, int], words: WordCounts
) -> Iterator[tuple[Key, Key]]:
    """Join "Darwin" to "Charles Darwin", and not "York" to "New York"."""
    bearers: dict[Key, Counter[Key]] = {}
    for key, name in names.items():
        if " " in name and key[-1:] in names:
            bearers.setdefault(key[-1:], Counter())[key] += counts[key]
    for surname, key in _majorities(bearers):
        *given, _ = names[key].split()
        is_personal = all(word[0].isupper() and not words.is_common_word(word) for word in given)
        if is_personal and counts[surname] <= _MOST_SHORT_FORMS_PER_NAME * counts[key]:
            yield surname, key


def _majorities(options: dict[Key, Counter[Key]]) -> Iterator[tuple[Key, Key]]:
    for key, votes in options.items():
        [(winner, count)] = votes.most_common(1)
        if count >= _CLEAR_MAJORITY * votes.total():
            yield key, winner
