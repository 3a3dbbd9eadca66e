"""What the graph is after an update, and what else the linker and the entities are given."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from wordknit.corpus import LinkedDocument
from wordknit.entities.changes import Change, difference, graph_of, ids_in
from wordknit.entities.model import IMPORTED, check_has_relations
from wordknit.entities.naming import in_graph_ids
from wordknit.entities.triples import is_among, renumbered
from wordknit.errors import InputError, excerpt
from wordknit.formats.overrides import OverrideLine
from wordknit.graph import Graph, given_names, named
from wordknit.linking.casing import is_linkable
from wordknit.linking.linker import aliases_of
from wordknit.linking.units import units_of
from wordknit.progress import counted, warn
from wordknit.project.folder import ProjectFolder
from wordknit.project.recipe import GRAPH_ROLES, RETIRING, Input, Recipe, Role
from wordknit.workflows.inputs import Inputs
from wordknit.workflows.update.records import sorted_out, with_update


class Target(NamedTuple):
    recipe: Recipe
    graph: Graph
    change: Change  # from the saved graph
    asked: Change  # it may also retire what only a task's earlier graph has
    valid: Graph | None
    links: Sequence[LinkedDocument]
    overrides: Sequence[OverrideLine] | None  # None keeps the earlier ones


def from_given(inputs: Inputs, given: Mapping[Role, Input]) -> Target:
    folder = inputs.folder
    if is_imported(folder) and not given.keys().isdisjoint(["graph", "valid-triples", *RETIRING]):
        check_has_relations(folder.entities())
    recipe, known, others = sorted_out(inputs.recipe, given)
    before = graph = _saved_graph(folder) or inputs.graph.whole
    inputs, names = inputs.at(recipe), dict[str, str]()
    if not known.keys().isdisjoint(GRAPH_ROLES):  # as in the recipe, the updates come after these
        again = inputs.change(known)
        graph = inputs.applied(graph, again)
        names = (given_names(again.added) if again.added else {}) | again.names
        for update in recipe.updates:
            if update.change:
                graph = inputs.applied(graph, inputs.kept_change(update.change))
    asked = inputs.change(others, graph)
    if not any(role in others and others[role] in recipe.all_of(role) for role in RETIRING):
        _check_retirements(graph, asked, inputs.folder)
    # But the name that was given last holds.
    after = inputs.applied(graph, replace(asked, names=names | asked.names))
    graph, after = (_with_usable_aliases(each, before) for each in (graph, after))
    change = difference(graph, after)
    recipe = with_update(recipe, others, inputs.copies.hold(change) if change else None)
    valid, links = given.get("valid-triples"), given.get("links")
    is_new = "overrides" in given and recipe.key("overrides") != _keys(folder).get("overrides")
    return Target(
        recipe,
        after,
        change if graph is before else difference(before, after),
        asked,
        inputs.read_graph("valid-triples", valid) if valid else None,
        inputs.read_links(links) if links else (),
        inputs.at(recipe).overrides if is_new else None,
    )


def from_recipe(inputs: Inputs) -> Target:
    """The recipe's files are the whole graph, so what they no longer hold is retired."""
    folder, keys = inputs.folder, _keys(inputs.folder)

    def has_changed(name: str) -> bool:
        return name in keys and keys[name] != inputs.key(name)

    if has_changed("entity-vectors"):
        check_has_relations(folder.entities())
    saved = _saved_graph(folder)
    is_read = saved is None or (any(map(has_changed, ("graph", "aliases"))) and inputs.has_graph())
    graph = saved if saved and not is_read else inputs.graph.whole
    after = _with_usable_aliases(graph, saved or graph)
    return Target(
        inputs.recipe,
        after,
        difference(saved, after) if saved else Change(),
        Change(),
        inputs.valid_triples if has_changed("valid-triples") else None,
        inputs.links if has_changed("links") else (),
        inputs.overrides if has_changed("overrides") else None,
    )


def is_imported(folder: ProjectFolder, version: str | None = None) -> bool:
    """Tell whether a version of the entities, by default the current one, came from elsewhere."""
    if version is None and not folder.has("entities"):
        return False
    manifest = folder.manifest_of(version or folder.pointer("entities").version)
    return bool(manifest["settings"]["model"] == IMPORTED)


def _keys(folder: ProjectFolder) -> dict[str, str]:
    pointers = (folder.state.parts.get(part) for part in ("linker", "entities"))
    return {name: key for pointer in pointers if pointer for name, key in pointer.keys.items()}


def _saved_graph(folder: ProjectFolder) -> Graph | None:
    """Only trained entities hold their triples."""
    if not folder.has("entities") or is_imported(folder):
        return None
    return graph_of(folder.entities(), aliases_of(folder.linker()) if folder.has("linker") else [])


def _with_usable_aliases(graph: Graph, saved: Graph) -> Graph:
    """A linker keeps no others, so they would be new in every update."""
    if graph is saved:
        return graph
    kept = set(saved.aliases)
    aliases = [
        (entity, alias)
        for entity, alias in graph.aliases
        if (entity, alias) in kept or (alias != graph.name(entity) and is_linkable(units_of(alias)))
    ]
    return named(graph, given_names(graph), aliases)


def _check_retirements(graph: Graph, change: Change, folder: ProjectFolder) -> None:
    """Some may have been retired before. If none is there, the file is likelier to be wrong."""
    entities, known = ids_in(graph, change.retired_entities), set(graph.entities)
    unknown = {"entity": [entity for entity in entities if entity not in known]}
    total = len(entities) + len(change.retired_triples or ())
    if change.retired_triples:
        triples = in_graph_ids(change.retired_triples, graph)
        is_there = is_among(renumbered(triples, graph.entities, graph.relations), graph.rows)
        found = zip(triples.triples(), is_there, strict=True)
        unknown["triple"] = [" | ".join(triple) for triple, is_known in found if not is_known]
    missing = [label for labels in unknown.values() for label in labels]
    if missing and len(missing) == total and not _has_earlier_graphs(folder):
        raise InputError(
            f"The graph has nothing of what is to be retired, such as {excerpt(missing[0])}.\n"
            f"Give ids like {excerpt(graph.entities[0])}, or names just as the graph has them."
        )
    if missing:
        warn(
            f"the graph lacks {counted(len(missing), 'row')} of what is to be retired, "
            f"such as {excerpt(missing[0])}."
        )


def _has_earlier_graphs(folder: ProjectFolder) -> bool:
    tables = {pointer.entities for pointer in folder.state.networks.values()} - {None}
    return not tables <= {folder.pointer("entities").version if folder.has("entities") else None}
