"""Chinese names, by their part-of-speech tags and by title marks."""

from collections import Counter
from collections.abc import Iterable

import regex

from wordknit.text.characters import HAN

_HAN_RUN = regex.compile(rf"{HAN}{{2,}}")
_TITLE = regex.compile(r"《([^《》\n]{2,30})》")
_NAME_TAGS = frozenset(["nr", "nrt", "nrfg", "ns", "nt", "nz"])  # people, places, bodies, others
_MOST_WORDS = 4
_BOUND = 0.3  # of the occurrences of the name without its last word


def chinese_names(texts: Iterable[str]) -> Counter[str]:
    """A tagged name takes in the nouns that mostly follow it, as 天坛 does 公园."""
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
        if len(run) == 1 or (count > 1 and count >= _BOUND * runs[run[:-1]])
    }
    for run, count in bound.items():
        names["".join(run)] += count
        if len(run) > 1:
            names["".join(run[:-1])] -= count
    return Counter({name: count for name, count in names.items() if count > 0 and len(name) > 1})
