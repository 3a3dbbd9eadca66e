"""Named-entity recognition without a model: by capitals, by Chinese tags, or by collocations."""

import calendar
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, groupby

import regex

from wordknit.linking.mentions.abbreviations import find_abbreviations
from wordknit.linking.mentions.surface_forms import LONGEST_ABBREVIATION
from wordknit.linking.mentions.tokens import opens_a_sentence
from wordknit.text.characters import HAN, WORD_CHARACTER, chinese_characters
from wordknit.text.tokens import FUNCTION_WORDS, tokenize

_ANY_WORD = regex.compile(rf"{WORD_CHARACTER}+", regex.VERSION1)
_PLAIN_WORDS = regex.compile(r"[\w\s\-'’]+")
_FEWEST_CAPITALS = 0.01

_LETTER = r"[[\p{L}\p{M}\p{N}]--\p{Han}]"
_WORD = rf"""(?: (?:\p{{Lu}}\.)++ (?:(?<=\.\p{{Lu}}\.)|(?=\ \p{{Lu}}))
               | (?:St|Mt|Mr|Mrs|Ms|Dr|Prof)\.
               | \p{{Lu}}{_LETTER}*+ (?:[\-'’&][\p{{Lu}}\d]{_LETTER}*+)*+ )"""
_SMALL_WORDS = "of|the|and|for|in|on|upon|de|del|da|du|la|von|van|der|al|bin|&"
_RUN = regex.compile(
    rf"""(?<!{_LETTER}) ({_WORD} (?:(?:['’]s)?\ (?:(?:{_SMALL_WORDS})\ ){{0,2}} {_WORD}){{0,11}})
         (?=(?:\ (\p{{Ll}}+))?)""",
    regex.VERSION1 | regex.VERBOSE,
)
_POSSESSIVE = regex.compile("['’]s ")
_ADJECTIVE = regex.compile(r"\w+(?:an|ish|ese|ch|ic|ern|ist|ek|[^aeiou]i)")
_FRAGMENT = regex.compile(r"(?:\w|St|Mt)\.?")
_LOOSE_WORDS = frozenset(["and", "in", "on", "for", "&", "'s"])
_TITLES = frozenset("Mr Mrs Ms Dr Prof Professor Sir President Senator".split())  # noqa: SIM905
_NO_NAMES = frozenset(
    """
    Across Against Along Although Among Around Because Besides Between Despite During Even Following
    Furthermore Hence However Instead Later Like Many Meanwhile Moreover Nevertheless Nonetheless
    Once Otherwise Perhaps Several Since Therefore Though Through Throughout Thus Today Unlike Until
    Whereas Within Without
    """.split()  # noqa: SIM905
).union(calendar.month_name, calendar.day_name)
_BOUND = 0.25  # of a part's occurrences
_MOSTLY_BEFORE_NOUNS = 0.55
_FEWEST_TO_TELL_AN_ADJECTIVE = 20

_HAN_RUN = regex.compile(rf"{HAN}{{2,}}")
_TITLE = regex.compile(r"《([^《》\n]{2,30})》")
_NAME_TAGS = frozenset(["nr", "nrt", "nrfg", "ns", "nt", "nz"])  # people, places, bodies, others
_BOUND_NOUN = 0.3  # of the occurrences of the name without its last word
_MOST_WORDS = 4  # of a Chinese name, or of a collocation
_PHRASE_BREAK = rf"(?i)[^\w\s\-]|\b(?:\d+|{'|'.join(sorted(FUNCTION_WORDS))})\b"
_LOWEST_PHRASE_SCORE = 0.55

Run = tuple[str, ...]  # capitalised stretches, and between them the small words


@dataclass
class WordCounts:
    """What tells a corpus's names from its common words."""

    words: Counter[str] = field(default_factory=Counter)  # as written, and none Chinese
    chinese_characters: int = 0
    abbreviations: Counter[tuple[str, str]] = field(default_factory=Counter)  # short, long

    @property
    def size(self) -> int:
        """Count the words, at two Chinese characters to one."""
        return self.words.total() + self.chinese_characters // 2

    def is_uncased(self) -> bool:
        """Tell whether the text is in an alphabet, and yet marks no names with capitals."""
        mixed = sum(count for word, count in self.words.items() if word.istitle())
        return mixed < _FEWEST_CAPITALS * self.words.total() > self.chinese_characters / 100

    def is_common_word(self, word: str) -> bool:
        lower = word.lower()
        if word.isupper() and 1 < len(word) <= LONGEST_ABBREVIATION:
            return False
        return lower in FUNCTION_WORDS or 4 * self.words[lower] > self.words[word]


def count_words(texts: Iterable[str]) -> WordCounts:
    counts = WordCounts()
    for text in texts:
        counts.words.update(_ANY_WORD.findall(text))
        if not text.isascii():
            counts.chinese_characters += chinese_characters(text)
        counts.abbreviations.update(
            (short, " ".join(text[start:end].split()))
            for short, (start, end) in find_abbreviations(text).long_forms.items()
            if _PLAIN_WORDS.fullmatch(text, start, end) and short[1:] != short[1:].lower()
        )
    return counts


def capitalised_names(texts: Iterable[str], counts: WordCounts) -> Counter[str]:
    """Count runs of capitalised words. Counts decide whether "of" or "and" lies inside one."""
    runs, parts = Counter[Run](), Counter[str]()
    before_nouns, openings = Counter[str](), Counter[str]()
    for text in texts:
        for found in _RUN.finditer(text):
            written, following = found.groups()
            is_opening = opens_a_sentence(text, found.start())
            if is_opening and written.isupper() and text.startswith(":", found.end()):
                continue  # a heading, or a speaker
            if run := _as_run(_POSSESSIVE.sub(" 's ", written).split(" "), is_opening):
                runs[run] += 1
                parts.update(run[::2])
                before_nouns[run[-1]] += bool(following and following not in FUNCTION_WORDS)
                openings[written] += is_opening
    wholes = Counter[Run]()
    for run, count in runs.items():
        wholes.update({run[at : at + 3]: count for at in range(0, len(run) - 2, 2)})

    def is_bound(left: str, between: str, right: str) -> bool:
        together = wholes[left, between, right]
        if between == "'s" and counts.is_common_word(left):  # "People's Republic"
            return True
        if _LOOSE_WORDS.isdisjoint(between.split()):  # "Bank of England", though banks are many
            rarer = min(parts[left], parts[right])
            return counts.is_common_word(left) or together >= _BOUND * rarer
        return together > 1 and together >= 2 * _BOUND * max(parts[left], parts[right])

    def is_name(name: str) -> bool:
        if " " in name:
            return True
        is_adjective = (
            parts[name] >= _FEWEST_TO_TELL_AN_ADJECTIVE
            and before_nouns[name] - openings[name] >= _MOSTLY_BEFORE_NOUNS * parts[name]
            and _ADJECTIVE.fullmatch(name)
        )
        is_doubtful = openings[name] == parts[name] == 1 or _FRAGMENT.fullmatch(name)
        return not (is_adjective or is_doubtful or name in _NO_NAMES or counts.is_common_word(name))

    names = Counter[str]()
    for run, count in runs.items():
        bonds = [is_bound(*run[at : at + 3]) for at in range(0, len(run) - 2, 2)]
        names.update(dict.fromkeys(filter(is_name, _cut(run, bonds)), count))
    return names


def _as_run(words: list[str], is_opening: bool) -> Run:
    """Leave out opening words such as "The", "However" and titles."""
    if is_opening and words[0] in _NO_NAMES:
        words = words[1:]
    words = list(dropwhile(_is_preamble, words))
    return tuple(" ".join(group) for _, group in groupby(words, lambda word: word[0].isupper()))


def _is_preamble(word: str) -> bool:
    is_function_word = word.lower() in FUNCTION_WORDS and not word[1:].isupper()
    return is_function_word or not word[0].isupper() or word.rstrip(".") in _TITLES


def _cut(run: Run, bonds: list[bool]) -> Iterator[str]:
    first = 0
    for at, is_bound in enumerate([*bonds, False]):
        if not is_bound:
            yield " ".join(run[first : 2 * at + 1]).replace(" 's", "'s")
            first = 2 * at + 2


def chinese_names(texts: Iterable[str]) -> Counter[str]:
    """Count titles and tagged names, with the nouns that mostly follow, as 公园 does 天坛."""
    import rjieba

    runs, names = Counter[tuple[str, ...]](), Counter[str]()
    for text in texts:
        names.update(map(str.strip, _TITLE.findall(text)))
        for stretch in _HAN_RUN.findall(text):
            words, tags = zip(*rjieba.tag(stretch), strict=True)
            for first in (at for at, tag in enumerate(tags) if tag in _NAME_TAGS):
                for last in range(first, min(first + _MOST_WORDS, len(words))):
                    if not tags[last].startswith("n"):
                        break
                    runs[words[first : last + 1]] += 1
    bound = {
        run: count
        for run, count in runs.items()
        if len(run) == 1 or (count > 1 and count >= _BOUND_NOUN * runs[run[:-1]])
    }
    for run, count in bound.items():
        names["".join(run)] += count
        if len(run) > 1:
            names["".join(run[:-1])] -= count
    return Counter({name: count for name, count in names.items() if count > 0 and len(name) > 1})


def collocations(texts: Iterable[str], min_count: int) -> Counter[str]:
    """Count the runs of words that occur together far beyond chance, for text without capitals."""
    from wordknit.text.phrases import mine_phrases
    from wordknit.words.data.stream import word_stream

    stretches = (tokenize(part) for text in texts for part in regex.split(_PHRASE_BREAK, text))
    with word_stream(filter(None, stretches)) as stream:
        if not stream.counts.any():
            return Counter()
        phrases = mine_phrases(
            stream.blocks,
            stream.counts,
            longest=_MOST_WORDS,
            min_count=max(min_count, 2),
            threshold=_LOWEST_PHRASE_SCORE,
        )
    counts = Counter({phrase.tokens: phrase.occurrences for phrase in phrases})
    for tokens, occurrences, _ in phrases:  # what lies within a longer phrase is no name by itself
        counts.subtract(dict.fromkeys([tokens[1:], tokens[:-1]], occurrences))
    words = stream.words
    return Counter({" ".join(words[row] for row in rows): n for rows, n in (+counts).items()})
