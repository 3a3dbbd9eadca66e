"""How many gold documents use a wording. The copies and versions of a document count as one."""

import re
from collections.abc import Iterable

from wordknit import store
from wordknit.linking.candidates.gold import ContextDigest, GoldSpan, GoldStatistics, Wording
from wordknit.text.characters import fold

#: A wording that fewer gold documents use may be one person's name or number.
FEWEST_DOCUMENTS = 3

_CONTEXT_CHARACTERS = 60  # on either side of a mention
_NO_LETTERS = re.compile(r"[\W_]+")
# Unlike `sentence_starts`, this heeds neither letter case nor white space, in which copies differ.
_STOP = re.compile(r"[.!?。！？]")


def count_documents(
    earlier: GoldStatistics, marked: Iterable[tuple[str, list[GoldSpan]]]
) -> tuple[dict[Wording, int], dict[Wording, list[ContextDigest]]]:
    """Return `document_counts` and `contexts`, with these texts and their mentions added.

    A text that repeats the context of an earlier mention is no new document for that wording.
    """
    counts = dict(earlier.document_counts)
    contexts = {wording: set(known) for wording, known in earlier.contexts.items()}
    # The shortest go first, since a later version holds an earlier one.
    for text, spans in sorted(marked, key=lambda document: len(_letters(document[0]))):
        letters, places = _letters(text), dict[Wording, list[tuple[int, int]]]()
        for start, end, row in spans:
            wording = fold(" ".join(text[start:end].split())), row
            if counts.get(wording, 0) < FEWEST_DOCUMENTS:
                places.setdefault(wording, []).append((start, end))
        for wording, mentions in places.items():
            if found := {context for span in mentions if (context := _context(text, *span))}:
                known = contexts.setdefault(wording, set())
                is_new = not _repeats(letters, _letters(wording[0]), known)
                counts[wording] = counts.get(wording, 0) + is_new
                known.update(found)
    rare = [wording for wording in contexts if counts[wording] < FEWEST_DOCUMENTS]
    return counts, {wording: sorted(contexts[wording]) for wording in rare}


def _letters(text: str) -> str:
    return _NO_LETTERS.sub("", fold(text).casefold())


def _context(text: str, start: int, end: int) -> ContextDigest | None:
    """Stay within the mention's sentence, unless it is all of that. A bare wording has none."""
    left, mention = text[max(start - _CONTEXT_CHARACTERS, 0) : start], _letters(text[start:end])
    right = text[end : end + _CONTEXT_CHARACTERS]
    for sides in ((_STOP.split(left)[-1], _STOP.split(right)[0]), (left, right)):
        before, after = map(_letters, sides)
        if mention and (before or after):
            digest = store.fingerprint([before + mention + after])
            return ContextDigest(len(before), len(after), digest)
    return None


def _repeats(letters: str, wording: str, known: set[ContextDigest]) -> bool:
    """Try each place of the wording, as a later version may mark only its new mentions."""
    reaches, at = {context[:2] for context in known}, -1
    while reaches and (at := letters.find(wording, at + 1)) >= 0:
        for before, after in reaches:
            around = letters[max(at - before, 0) : at + len(wording) + after]
            if (before, after, store.fingerprint([around])) in known:
                return True
    return False
