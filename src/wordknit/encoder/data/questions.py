"""From a plain text to the example that a kind of task takes, and on to its windows."""

from dataclasses import replace

import regex

from wordknit.encoder.data.inputs import InputMaker
from wordknit.encoder.data.windows import Window, windows_of
from wordknit.errors import InputError, excerpt
from wordknit.examples import KIND_NAMES, MARKED_SPANS, Example, Examples, Kind, Span
from wordknit.formats.examples.spans import unmarked
from wordknit.progress import warn
from wordknit.text.characters import WORD_CHARACTER

_FEWEST_TO_DOUBT = 20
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


def windows_for(
    examples: Examples, maker: InputMaker, max_length: int, has_foreign_ids: bool
) -> list[Window]:
    if has_foreign_ids:
        examples = replace(examples, items=[_without_foreign_ids(own, maker) for own in examples])
    elif len(examples) >= _FEWEST_TO_DOUBT and (foreign := foreign_ids(examples, maker)):
        warn(f"{foreign} Leave them out to have the linker supply them.")
    return windows_of(examples, maker, max_length)


def foreign_ids(examples: Examples, maker: InputMaker) -> str | None:
    """Say so if the examples give entities, and none is the graph's."""
    spans = (span for own in examples for span in (*own.spans, *(own.mentions or ())))
    given = [span.entity for span in spans if span.entity]
    if not given or maker.table is None or any(own in maker.table for own in given):
        return None
    return (
        f"none of the examples' entities, such as {excerpt(given[0])}, is in the graph, whose "
        f"ids look like {excerpt(maker.table.keys[0])}."
    )


def _without_foreign_ids(example: Example, maker: InputMaker) -> Example:
    def is_known(span: Span) -> bool:
        return span.entity is not None and span.entity in (maker.table or ())

    spans = tuple(span if is_known(span) else Span(*span[:2]) for span in example.spans)
    is_linked = example.mentions == () or any(map(is_known, example.mentions or ()))
    return example._replace(spans=spans, mentions=example.mentions if is_linked else None)


def check_kind(found: Kind, wanted: Kind, subject: str) -> None:
    if found != wanted:
        raise InputError(
            f"{subject} of {KIND_NAMES[found]}, and the task is {KIND_NAMES[wanted]}.\n"
            "Lay them out as the training examples are."
        )
