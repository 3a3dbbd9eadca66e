"""From a plain text to the example that a kind of task takes."""

import regex

from wordknit.encoder.tasks.lessons import check_kind
from wordknit.errors import InputError, excerpt
from wordknit.examples import KIND_NAMES, MARKED_SPANS, Example, Kind, Span
from wordknit.formats.examples.spans import unmarked
from wordknit.text.characters import WORD_CHARACTER

_WORD = regex.compile(rf"{WORD_CHARACTER}+|\S", regex.VERSION1)
_HOW_TO_MARK = {
    "typing": "one mention, as in '[[Bob Dylan]] sang'",
    "relation": "the head and then the tail, as in '[[Bob Dylan]] was born in [[Duluth]]'",
}


def question_of(example: Example, kind: Kind, found: Kind | None = None) -> Example:
    """`found` is the kind of the file that the example came from."""
    if found not in (None, "text") and kind == "text" and example.second is None:
        return example._replace(spans=())
    if found not in (None, "text"):
        check_kind(found, kind, "This is an example")
    if (example.second is None) == (kind == "pair"):
        count = "two texts" if kind == "pair" else "one text"
        raise InputError(f"The task is {KIND_NAMES[kind]}, which takes {count}.")
    if not example.text.strip():
        raise InputError("The text is empty.")
    if kind == "tagging" and not example.spans:
        words = _WORD.finditer(example.text)
        return example._replace(spans=tuple(Span(*word.span()) for word in words))
    if kind in MARKED_SPANS and not example.spans:
        example = unmarked(example)
        if len(example.spans) != MARKED_SPANS[kind]:
            raise InputError(
                f"The task is {KIND_NAMES[kind]}, and {excerpt(example.text)} marks "
                f"{len(example.spans)} of its spans.\nMark {_HOW_TO_MARK[kind]}."
            )
    return example
