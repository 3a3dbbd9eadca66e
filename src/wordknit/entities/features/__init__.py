"""The registry of entity features: what ERNIE reads of an entity, beside its graph embedding.

A feature is a bag of facts that are named by the graph's ids. It is hashed into a fixed number of
columns, so a new entity lies in the same space as those that a task learned from.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from wordknit.entities.features import hierarchy, relations, text
from wordknit.entities.features.knowledge import Facts, Knowledge
from wordknit.errors import SettingsError, suggestion


class EntityFeature(NamedTuple):
    #: Takes a row of the entity table. Saved tasks depend on it: for other facts, add a feature.
    facts: Callable[[Knowledge, int], Facts]
    #: Its columns. With none, its facts are words, which the base's own embeddings read.
    width: int


#: A new encoder records the names of those that it reads, and keeps to them.
FEATURES = {
    "types": EntityFeature(hierarchy.types, 128),
    "ancestors": EntityFeature(hierarchy.ancestors, 512),
    "relations": EntityFeature(relations.roles, 128),
    "neighbours": EntityFeature(relations.telling_neighbours, 256),
    "description": EntityFeature(text.description, 0),
}


def chosen_features(named: Sequence[str] | None) -> list[str]:
    """`named` is `encoder.features`. The default reads no words: an export would hold them."""
    if named is None:
        return [name for name in FEATURES if name not in word_features(FEATURES)]
    for name in named:
        if name not in (*FEATURES, "all"):
            raise SettingsError(
                f"encoder.features cannot have {name!r}.{suggestion(name, FEATURES, 1)}\n"
                f"It is all or none, or some of: {', '.join(FEATURES)}."
            )
    return [name for name in FEATURES if name in named or "all" in named]


def word_features(names: Iterable[str]) -> list[str]:
    return [name for name in names if not FEATURES[name].width]


def feature_width(names: Sequence[str]) -> int:
    return sum(FEATURES[name].width for name in names)


def features_of(manifest: Mapping[str, Any]) -> list[str]:
    """Return the features that a saved encoder or task reads. Format 1 had none."""
    return list(manifest.get("entity_features", ()))
