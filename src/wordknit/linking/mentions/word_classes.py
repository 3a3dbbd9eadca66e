"""A rough part of speech for English: a function word's kind, or else what its ending suggests."""

_CLOSED = (
    "of",
    "a an the this that these those his her its their our my your no any some each both all",
    "and or nor /",
    ",",
    "with without",
    "in on at from to by for into after during among between",
    "is are was were be been has have had",
)
_ENDINGS = (
    "ed",
    "ing",
    "ly",
    "al ic ous ive lar ary ory ful less ble ant",  # adjectives
    "ion ions ity ment ness nce ncy ure",  # abstract nouns
    "ia ias is ma mas ism hy",  # learned nouns
    "s",
)
_WORDS = {word: number for number, some in enumerate(_CLOSED, 1) for word in some.split()}
_BY_ENDING = {
    ending: number
    for number, some in enumerate(_ENDINGS, len(_CLOSED) + 1)
    for ending in some.split()
}

CLASSES = len(_CLOSED) + len(_ENDINGS) + 1
#: Those that join the items of a list.
COORDINATORS = _WORDS["and"], _WORDS[","]


def word_class(token: str) -> int:
    """Return a number under `CLASSES`, which is 0 for a word that shows none."""
    word, get = token.lower(), _BY_ENDING.get
    if len(word) < 5 or word in _WORDS:
        return _WORDS.get(word, 0)
    return get(word[-4:]) or get(word[-3:]) or get(word[-2:]) or get(word[-1], 0)
