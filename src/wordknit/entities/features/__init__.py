"""The registry of entity features: what ERNIE reads of an entity, beside its graph embedding.

A feature is a bag of facts that are named by the graph's ids. It is hashed into a fixed number of
columns, so a new entity lies in the same space as those that a task learned from.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from wordknit.entities.features import hierarchy, relations
from wordknit.entities.features.knowledge import Facts, Knowledge
from wordknit.errors import SettingsError, suggestion


class EntityFeature(NamedTuple):
    #: Takes a row of the entity table. Saved tasks depend on it: for other facts, add a feature.
    facts: Callable[[Knowledge, int], Facts]
    width: int


#: By default a new encoder reads them all. It records their names, and keeps to those.
FEATURES = {
    "types": EntityFeature(hierarchy.types, 128),
    "ancestors": EntityFeature(hierarchy.ancestors, 512),
    "relations": EntityFeature(relations.roles, 128),
    "neighbours": EntityFeature(relations.telling_neighbours, 256),
}


def chosen_features(named: Sequence[str] | None) -> list[str]:
    """`named` is the setting `encoder.features`."""
    for name in named or ():
        if name not in FEATURES:
            raise SettingsError(
                f"encoder.features cannot have {name!r}.{suggestion(name, FEATURES, 1)}\n"
                f"It is none, or some of: {', '.join(FEATURES)}."
            )
    return [name for name in FEATURES if named is None or name in named]


def feature_width(names: Sequence[str]) -> int:
    return sum(FEATURES[name].width for name in names)


def features_of(manifest: Mapping[str, Any]) -> list[str]:
    """Return the features that a saved encoder or task reads. Format 1 had none."""
    return list(manifest.get("entity_features", ()))
