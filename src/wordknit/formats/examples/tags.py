"""Telling tokens and tags by their values, under any names."""

from itertools import chain
from typing import Any

from wordknit.formats.examples.fields import SPAN_TAG, are_tagged, sequence_of
from wordknit.formats.tables.columns import PLAIN_EXAMPLES, TAGGED_WORDS, Columns, switched_off

_SAMPLE = 200

_Column = list[list[Any]]  # the items of each row


def tag_columns(objects: list[dict[str, Any]], columns: Columns) -> list[dict[str, str]]:
    """Return the keys of the tokens and the tags. Where that is in doubt, return each reading."""
    columns, sample = columns or {}, objects[:_SAMPLE]
    if not sample or "tags" in columns or "tokens" in switched_off(columns):
        return []
    keys, named = list(sample[0]), dict[str, str]()
    lists = {key: [sequence_of(one.get(key)) for one in sample] for key in keys}
    for roles in (PLAIN_EXAMPLES, TAGGED_WORDS):
        found = roles.choosing(columns).positions(keys)
        named |= {role: keys[at] for role, at in found.items() if 0 <= at < len(keys)}
    chosen = [named[role] for role in ("tokens", "text") if role in named and role in columns]
    label = named.get("label")
    pairs = [
        {"tokens": tokens, "tags": tags}
        for tags in ([label] if label and "label" in columns else keys)
        for tokens in chosen[:1] or keys
        if tokens != tags and _are_tags_of(lists[tags], lists[tokens], label in (None, tags))
    ]
    has_tagged_label = label and _are_span_tags(lists[label]) and "O" in chain(*lists[label])
    if label and has_tagged_label and not pairs:  # its reader will name the row with too few
        pairs = [{"tokens": key, "tags": label} for key in keys if key != label]
    for role, name in [
        ("tags", "tags"),
        ("tags", "label"),
        ("tokens", "tokens"),
        ("tokens", "text"),
    ]:
        pairs = [pair for pair in pairs if pair[role] == named.get(name)] or pairs
    is_sure = has_tagged_label or TAGGED_WORDS.is_sure("tags", named.get("tags", ""))
    if pairs and label and label not in pairs[0].values() and not is_sure:
        return [*pairs, {"label": label}]
    return pairs


def _are_span_tags(column: _Column) -> bool:
    are_spans = [bool(SPAN_TAG.fullmatch(str(tag))) for tag in chain(*column)]
    return sum(are_spans) > 0.9 * len(are_spans) and max(map(len, column)) > 1


def _are_tags_of(tags: _Column, tokens: _Column, may_be_any: bool) -> bool:
    """Tags such as parts of speech show only by their number, and by being fewer than the words."""
    if _are_span_tags(tokens) or not all(isinstance(item, str) for item in chain(*tags, *tokens)):
        return False
    rows = list(zip(tokens, tags, strict=True))
    if _are_span_tags(tags):  # one for each token, or for each Chinese character
        fit = [len(some) in (len(words), len("".join(words))) for words, some in rows if some[1:]]
        return 2 * sum(fit) > len(fit)
    return may_be_any and are_tagged(rows) and len(set(chain(*tags))) < len(set(chain(*tokens)))
