"""Names as runs of capitalised words. Counts decide whether "of" or "and" lies inside one."""

import calendar
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile, groupby

import regex

from wordknit.linking.extraction.census import Census
from wordknit.linking.mentions.casing import opens_a_sentence
from wordknit.text.tokens import FUNCTION_WORDS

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

Run = tuple[str, ...]  # capitalised stretches, and between them the small words


def capitalised_names(texts: Iterable[str], census: Census) -> Counter[str]:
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
        if between == "'s" and census.is_everyday(left):  # "People's Republic"
            return True
        if _LOOSE_WORDS.isdisjoint(between.split()):  # "Bank of England", though banks are many
            return census.is_everyday(left) or together >= _BOUND * min(parts[left], parts[right])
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
        return not (is_adjective or is_doubtful or name in _NO_NAMES or census.is_everyday(name))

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
    stretches = [" ".join(own) for _, own in groupby(words, lambda word: word[0].isupper())]
    return tuple(stretches)


def _is_preamble(word: str) -> bool:
    is_function_word = word.lower() in FUNCTION_WORDS and not word[1:].isupper()
    return is_function_word or not word[0].isupper() or word.rstrip(".") in _TITLES


def _cut(run: Run, bonds: list[bool]) -> Iterator[str]:
    first = 0
    for at, is_bound in enumerate([*bonds, False]):
        if not is_bound:
            yield " ".join(run[first : 2 * at + 1]).replace(" 's", "'s")
            first = 2 * at + 2
