"""Reading triples that are written in names as triples of ids."""

from collections import defaultdict
from collections.abc import Iterable

from wordknit.errors import InputError, excerpt
from wordknit.graph import Graph, given_names
from wordknit.vectors import Vectors


def in_model_ids(graph: Graph, entities: Vectors, relations: Vectors) -> Graph:
    tables = (dict(zip(own.keys, own.names, strict=True)) for own in (entities, relations))
    return _in_ids(graph, *tables)


def in_graph_ids(graph: Graph, other: Graph) -> Graph:
    tables = ({key: other.name(key) for key in keys} for keys in (other.entities, other.relations))
    return _in_ids(graph, *tables)


def _in_ids(graph: Graph, entity_names: dict[str, str], relation_names: dict[str, str]) -> Graph:
    """Replace each label that is no known id, but is exactly the name of one."""
    entities, relations = (
        _ids_of((label for label in labels if label not in given_names(graph)), names)
        for labels, names in ((graph.entities, entity_names), (graph.relations, relation_names))
    )
    if not entities and not relations:
        return graph
    triples = (
        (entities.get(head, head), relations.get(relation, relation), entities.get(tail, tail))
        for head, relation, tail in graph.triples()
    )
    aliases = [(entities.get(key, key), alias) for key, alias in graph.aliases]
    return Graph(triples, given_names(graph), aliases)


def _ids_of(labels: Iterable[str], names: dict[str, str]) -> dict[str, str]:
    unknown, found = {label for label in labels if label not in names}, defaultdict(list)
    for key, name in names.items():
        if name in unknown:
            found[name].append(key)
    for name, keys in found.items():
        if len(keys) > 1:
            raise InputError(
                f"The triples have {excerpt(name)}, which is the name of {len(keys)} ids, such as "
                f"{excerpt(keys[0])} and {excerpt(keys[1])}.\nWrite the id in its place."
            )
    return {name: key for name, [key] in found.items()}
