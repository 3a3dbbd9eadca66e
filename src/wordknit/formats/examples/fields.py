"""An example from named fields: the keys of a record, or the columns of a table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wordknit.errors import excerpt
from wordknit.examples import Example, Kind, Span
from wordknit.formats.columns import EXAMPLE_LAYOUTS, LIST_SEPARATOR, Roles
from wordknit.formats.examples.spans import joined, of_name, of_words
from wordknit.formats.links import character_span, fields_of
from wordknit.text.characters import well_formed


def layouts(columns: Mapping[str, str] | None, is_labelled: bool) -> list[Roles]:
    """Return the layouts that have every role the user named, the plainest last."""
    every = {role for layout in EXAMPLE_LAYOUTS for role in layout.headers}
    named = every.intersection(columns or {})
    fitting = [own for own in EXAMPLE_LAYOUTS if named <= own.headers.keys()] or EXAMPLE_LAYOUTS
    if not is_labelled:
        fitting = [
            replace(
                own, headers={k: v for k, v in own.headers.items() if k not in ("label", "tags")}
            )
            for own in fitting
        ]
    return [own.choosing(columns) for own in fitting]


def example_of(fields: Mapping[str, Any]) -> tuple[Kind, Example]:
    """`fields` has a value for each role of one layout. A fault raises ValueError."""
    given = fields["tokens"] if "tokens" in fields else fields["text"]
    text, words = joined(_strings(given)) if isinstance(given, list) else (_string(given), ())
    if not text.strip():
        raise ValueError("the text is empty")
    if "tokens" in fields:
        tags = _strings(fields["tags"]) if "tags" in fields else []
        if not words or ("tags" in fields and len(tags) != len(words)):
            raise ValueError("tokens and tags must be lists of the same length")
        return "tagging", Example(text, tuple(tags), words)
    kind, spans = _spans(fields, text, words)
    labels = labels_of(fields["label"], kind) if "label" in fields else ()
    if "text2" in fields:
        return "pair", Example(text, labels, second=_string(fields["text2"]))
    return kind, Example(text, labels, spans)


def mentions_of(record: object, text: str) -> tuple[Span, ...] | None:
    """Return a record's `mentions`, if they are of this kind and not another's."""
    listed = fields_of(record).get("mentions")
    if not isinstance(listed, list):
        return None
    mentions = list(map(fields_of, listed))
    if not all(own.keys() >= {"start", "end", "entity"} for own in mentions):
        return None
    return tuple(Span(*character_span(own, text), _string(own["entity"])) for own in mentions)


def _spans(
    fields: Mapping[str, Any], text: str, words: tuple[Span, ...]
) -> tuple[Kind, tuple[Span, ...]]:
    def span(given: Any, taken: Span | None = None) -> Span:
        if isinstance(given, str):
            return of_name(text, given, taken)
        if isinstance(given, list) and len(given) == 3:  # FewRel: name, id, each mention's tokens
            _, entity, [places, *_] = given
            given = {"id": entity, "pos": [places[0], int(places[-1]) + 1]}
        own = fields_of(given)
        if "pos" in own:
            own["start"], own["end"] = own["pos"]
        own, entity = fields_of(own, "start", "end"), own.get("entity") or own.get("id")
        if words:
            place = of_words(words, int(own["start"]), int(own["end"]))
        else:
            place = Span(*character_span(own, text))
        return place._replace(entity=_string(entity) or None)

    if "head" in fields:
        head = span(fields["head"])
        return "relation", (head, span(fields["tail"], head))
    if "head_start" in fields:
        return "relation", tuple(
            span({edge: fields[f"{side}_{edge}"] for edge in ("start", "end")})
            for side in ("head", "tail")
        )
    if "start" in fields or "mention" in fields:
        return "typing", (span(fields.get("mention", dict(fields))),)
    return "text", ()


def labels_of(given: Any, kind: Kind) -> tuple[str, ...]:
    if isinstance(given, list):
        labels = _strings(given)
    else:
        labels = _string(given).split(LIST_SEPARATOR) if kind == "typing" else [_string(given)]
    if labels and not any(map(str.strip, labels)):
        raise ValueError("this example has no label. Give it one, or remove it")
    return tuple(dict.fromkeys(filter(None, map(str.strip, labels))))


def _strings(given: Any) -> list[str]:
    if not isinstance(given, list):
        raise ValueError(f"expected a list, not {excerpt(str(given))}")
    return list(map(_string, given))


def _string(given: Any) -> str:
    if isinstance(given, bool):
        return str(given).lower()
    if not isinstance(given, str | None):
        raise ValueError(f"expected a string, not {excerpt(str(given))}")
    return well_formed(given or "")
