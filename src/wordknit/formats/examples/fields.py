"""An example from named fields: the keys of a record, or the columns of a table."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from wordknit.errors import excerpt
from wordknit.examples import Example, Kind, Span
from wordknit.formats.examples.spans import (
    apart,
    character_span,
    fields_of,
    joined,
    labelled_spans,
    of_name,
    of_words,
    tagged,
)
from wordknit.formats.names import tidy
from wordknit.formats.tables.columns import (
    CHARACTER_SPANS,
    EXAMPLE_LAYOUTS,
    LIST_SEPARATOR,
    Columns,
    Roles,
    switched_off,
)
from wordknit.formats.tables.delimited import items_of
from wordknit.text.characters import well_formed

SPAN_TAG = re.compile(r"O|[BIESLUM][-_]\S+", re.IGNORECASE)

_TRUTH = re.compile(r"[01](\.0)?|True|False")


def layouts(columns: Columns, task: Kind | None) -> list[Roles]:
    """Return the layouts that have every role the user named, the plainest last.

    `task` is given for a file to predict, which needs no labels.
    """
    if task is None and "spans" in (columns or {}).keys() - switched_off(columns):
        return [CHARACTER_SPANS.choosing(columns)]
    every = {role for roles in EXAMPLE_LAYOUTS for role in roles.headers}
    off = switched_off(columns)
    named = every.intersection(columns or {}) - off
    fitting = [
        roles
        for roles in EXAMPLE_LAYOUTS
        if named <= roles.headers.keys() and off.isdisjoint(roles.headers)
    ] or EXAMPLE_LAYOUTS
    if task:
        fitting = [roles.without_labels().with_ids(columns) for roles in fitting]
    if task == "text":  # which has no use for columns such as `start` or `query`
        fitting = [roles for roles in fitting if list(roles.headers) == ["text"]] or fitting
    elif task not in (None, "tagging"):
        fitting = [roles for roles in fitting if "tokens" not in roles.headers] or fitting
    return [roles.choosing(columns) for roles in fitting]


def sequence_of(value: object) -> list[Any]:
    """Return the items of a list, or of a text that has spaces between them."""
    return (
        items_of(value.strip())
        if isinstance(value, str)
        else value
        if isinstance(value, list)
        else []
    )


def is_blank(text: object) -> bool:
    return not text.strip() if isinstance(text, str) else text in (None, [])


def are_tagged(pairs: Sequence[Sequence[Any]]) -> bool:
    """Tell whether nearly all texts have as many tags as tokens, and not just by chance."""
    lists = [pair for pair in pairs if all(isinstance(part, list) for part in pair)]
    fitting = [tags for tokens, tags in lists if len(tokens) == len(tags)]
    lengths = set(map(len, fitting))
    if len(fitting) <= 0.9 * len(pairs) or max(lengths) < 2:
        return False
    return len(lengths) > 2 or all(SPAN_TAG.fullmatch(str(tag)) for tag in chain(*fitting))


def example_of(fields: Mapping[str, Any]) -> tuple[Kind, Example]:
    """`fields` has a value for each role of one layout. A fault raises ValueError."""
    given = sequence_of(fields["tokens"]) if "tokens" in fields else fields["text"]
    text, words = joined(_strings(given)) if isinstance(given, list) else (_string(given), ())
    if not text.strip():
        raise ValueError("the text is empty")
    if "tokens" in fields:
        tags = _strings(sequence_of(fields.get("tags")))
        if len(words) < len(tags) == len("".join(text.split())):  # Chinese, tagged by character
            words = tuple(Span(*letter.span()) for letter in re.finditer(r"\S", text))
        if "tags" in fields and len(tags) != len(words):
            counts = f"not {len(words):,} and {len(tags):,}"
            raise ValueError(f"tokens and tags must be lists of the same length, {counts}")
        return "tagging", Example(text, tuple(tags), words)
    if "spans" in fields:
        return "tagging", tagged(text, labelled_spans(fields["spans"], text, words))
    kind, spans = _spans(fields, text, words)
    labels = _labels(fields["label"]) if "label" in fields else ()
    if "text2" in fields:
        return "pair", Example(text, labels, second=_string(fields["text2"]))
    return kind, Example(text, labels, spans)


def mentions_of(record: object, text: str) -> tuple[Span, ...] | None:
    """Return a record's `mentions`, if they are of this kind and not another's."""
    listed = fields_of(record).get("mentions")
    if not isinstance(listed, list):
        return None
    mentions = list(map(fields_of, listed))
    if not all(span.keys() >= {"start", "end", "entity"} for span in mentions):
        return None
    return tuple(Span(*character_span(span, text), _string(span["entity"])) for span in mentions)


def _spans(
    fields: Mapping[str, Any], text: str, words: tuple[Span, ...]
) -> tuple[Kind, tuple[Span, ...]]:
    def places(role: str, prefix: str) -> list[Span]:
        edges = {edge: fields.get(prefix + edge) for edge in ("start", "end")}
        span = _span_fields(fields.get(role, edges))
        ids = span.get("entity"), span.get("id"), fields.get(f"{prefix}entity")
        entity = next((str(key) for key in ids if key and isinstance(key, str)), None)
        try:
            return [place._replace(entity=entity) for place in _places(span, text, words)]
        except ValueError as error:
            column = role if role in fields else f"{prefix}start"
            advice = f"If that field marks no span, add --columns {column}=none"
            raise ValueError(f"{error}.\n{advice}") from None

    if "head" in fields or "head_start" in fields:
        return "relation", apart(places("head", "head_"), places("tail", "tail_"))
    if "mention" in fields or "start" in fields:
        return "typing", (places("mention", "")[0],)
    return "text", ()


def _span_fields(given: Any) -> dict[str, Any]:
    match given:
        case [_, entity, [[first, *_] as tokens, *_]]:  # FewRel: name, id, each mention's tokens
            return {"entity": entity, "start": first, "end": int(tokens[-1]) + 1}
        case [_, _] | [_, _, _]:
            return dict(zip(("start", "end", "entity"), given, strict=False))
        case {"pos": [start, end]}:
            return fields_of(given) | {"start": start, "end": end}
        case dict():
            return fields_of(given)
    return {"name": given}


def _places(span: dict[str, Any], text: str, words: tuple[Span, ...]) -> list[Span]:
    if "start" not in span:
        return of_name(text, _string(span.get("name") or span.get("text")))
    fields_of(span, "end")
    if words:
        return [of_words(words, *(_number(span[edge]) for edge in ("start", "end")))]
    return [Span(*character_span(span, text))]


def _number(given: Any) -> int:
    if not (spelt := str(given).removesuffix(".0")).isdecimal():
        raise ValueError(f"a span counts tokens, and {excerpt(str(given))} is no number")
    return int(spelt)


def _labels(given: Any) -> tuple[str, ...]:
    if isinstance(given, dict):  # Label Studio wraps several
        given = given.get("choices", given)
    if isinstance(given, dict) and all(_TRUTH.fullmatch(str(one)) for one in given.values()):
        given = [label for label, one in given.items() if str(one)[0] in "1T"]  # spaCy's `cats`
    if isinstance(given, str) and re.fullmatch(r"""\[(['"].*['"]|[\d., ]*)\]""", given):
        given = items_of(given)
    labels = _strings(given) if isinstance(given, list) else _string(given).split(LIST_SEPARATOR)
    if labels and not any(map(tidy, labels)):
        raise ValueError("this example has no label. Give it one, or remove it")
    if len(set(labels)) < len(labels) and {"0", "1", "0.0", "1.0"}.issuperset(labels):
        raise ValueError("the labels are a row of ones and zeros. List the names of the ones")
    return tuple(dict.fromkeys(filter(None, map(tidy, labels))))


def _strings(given: Any) -> list[str]:
    if not isinstance(given, list):
        raise ValueError(f"expected a list, not {excerpt(str(given))}")
    return list(map(_string, given))


def _string(given: Any) -> str:
    if isinstance(given, bool):
        return str(given).lower()
    if not isinstance(given, str | None):
        raise ValueError(f"expected a string, not {excerpt(str(given))}")
    return well_formed(str(given or ""))
