"""Reading and checking what an update changes in the graph, the gold links and the overrides."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from wordknit import store
from wordknit.corpus import LinkedDocument
from wordknit.entities.changes import Change, difference, ids_in, joined, without_loose_ids
from wordknit.entities.labels import in_graph_ids
from wordknit.entities.model import check_has_relations
from wordknit.entities.triples import is_among, renumbered
from wordknit.errors import InputError, excerpt
from wordknit.formats.readers.lists import OverrideLine
from wordknit.graph import Graph, given_names, named, unordered_fingerprint
from wordknit.progress import counted, silenced, warn
from wordknit.project.folder import ProjectFolder
from wordknit.project.recipe import ANNOTATIONS, GRAPH_ROLES, RETIRING, Input, Recipe, Role
from wordknit.workflows.inputs.reader import Inputs, alias_digests, annotation_digests
from wordknit.workflows.update.provenance import (
    saved_graph,
    split_known_files,
    with_changes,
    with_copy,
    with_usable_aliases,
)

_COPIED_WHOLE: tuple[Role, ...] = ("valid-triples", "links")


class GraphUpdate(NamedTuple):
    recipe: Recipe
    graph: Graph  # after the update
    change: Change  # from the saved graph
    asked: list[Change]  # they may also retire what only a task's earlier graph has
    valid: Graph | None
    links: Sequence[LinkedDocument]
    overrides: Sequence[OverrideLine] | None  # None keeps the earlier ones
    #: The inputs whose files have lost something that the parts still hold.
    behind: Collection[str] = ()


def update_from_flags(inputs: Inputs, given: Mapping[Role, Input]) -> GraphUpdate:
    """The given files add to the saved graph, and remove only what they retire."""
    folder = inputs.folder
    if folder.has_imported_entities() and not given.keys().isdisjoint(
        ["graph", "valid-triples", *RETIRING]
    ):
        check_has_relations(folder.entities())
    recipe, known, others = split_known_files(inputs.recipe, given)
    before = graph = saved_graph(folder) or with_usable_aliases(inputs.graph.whole)
    inputs = inputs.at(recipe)
    again = [inputs.change(role, known[role]) for role in GRAPH_ROLES if role in known]
    if again:  # as in the recipe, the updates come after its first files
        copies = (update.kept for update in recipe.updates if update.role in GRAPH_ROLES)
        for change in (*again, *map(inputs.kept_change, filter(None, copies))):
            graph = inputs.applied(graph, change)
        graph = with_usable_aliases(graph)
    changes = _read_changes(inputs, graph, others, again)
    recipe, graph = with_changes(inputs, graph, changes)
    for role in _COPIED_WHOLE:
        recipe = with_copy(inputs.at(recipe), role, others[role]) if role in others else recipe
    after, valid, links = inputs.at(recipe), given.get("valid-triples"), given.get("links")
    is_new = "overrides" in given and recipe.key("overrides") != _keys(folder).get("overrides")
    return GraphUpdate(
        recipe,
        graph,
        difference(before, graph),
        [change for _, change in changes.values()],
        inputs.read_graph("valid-triples", valid) if valid else None,
        inputs.read_links(links) if links else (),
        after.overrides if is_new else None,
        (_graph_behind(after, graph) if again else [])
        + (_links_behind(after) if "links" in known else []),
    )


def update_from_recipe(inputs: Inputs) -> GraphUpdate:
    """The recipe's files are the whole graph, so what they no longer hold is retired."""
    folder, keys = inputs.folder, _keys(inputs.folder)

    def has_changed(name: str) -> bool:
        return name in keys and keys[name] != inputs.key(name)

    if has_changed("entity-vectors"):
        check_has_relations(folder.entities())
    saved = saved_graph(folder)
    is_edited = any(map(has_changed, ("graph", "aliases", *ANNOTATIONS)))
    is_read = saved is None or (is_edited and inputs.has_graph())
    graph = saved if saved and not is_read else with_usable_aliases(inputs.graph.whole)
    return GraphUpdate(
        inputs.recipe,
        graph,
        difference(saved, graph) if saved else Change(),
        [],
        inputs.valid_triples if has_changed("valid-triples") else None,
        inputs.links if has_changed("links") else (),
        inputs.overrides if has_changed("overrides") else None,
        _links_behind(inputs) if has_changed("links") else (),
    )


def trained_digest(graph: Graph) -> str:
    """Return the digest that a part's manifest records for its graph."""
    return unordered_fingerprint(without_loose_ids(graph))


def _read_changes(
    inputs: Inputs, graph: Graph, given: Mapping[Role, Input], again: list[Change]
) -> dict[Role, tuple[Input, Change]]:
    """Read and check the new inputs, in the order in which they apply."""
    changes = {role: inputs.change(role, given[role]) for role in GRAPH_ROLES if role in given}
    # The name that was given last holds, even in a file that earlier updates come after.
    names = dict[str, str]()
    for change in again:
        names |= (given_names(change.added) if change.added else {}) | change.names
    labels = changes.get("names", Change())
    changes["names"] = labels = replace(labels, names=names | labels.names)
    for change in again:  # and so do the types and the description
        if change.types:
            changes["types"] = Change(types=change.types | changes.get("types", Change()).types)
        if texts := change.descriptions:
            texts = texts | changes.get("descriptions", Change()).descriptions
            changes["descriptions"] = Change(descriptions=texts)
    if added := changes.get("graph", Change()).added:  # a label that has a name is an id
        changes["graph"] = Change(named(added, given_names(added) | labels.names, added.aliases))
        graph = joined(graph, added)
    inputs.labels(given).check_fit(graph)
    for role in RETIRING:
        seen = [update.files for update in inputs.recipe.updates if update.role == role]
        if role in given and not (given[role].files and given[role].files in seen):
            _check_retirements(graph, changes[role], inputs.folder)
    return {
        role: (given.get(role, Input()), changes[role]) for role in GRAPH_ROLES if changes.get(role)
    }


def _graph_behind(inputs: Inputs, graph: Graph) -> list[str]:
    """Return the inputs whose files have lost rows: an update only adds, so they stay stale."""
    try:
        with silenced():
            wanted = inputs.graph
    except InputError:  # a file has gone, and nothing can be told
        return []
    if gone := replace(difference(graph, wanted.whole).for_vectors(), added=None, names={}):
        warn(
            "the recipe's files no longer hold all that was trained on. This update removes none "
            f"of it; one with no input would make that {' and '.join(gone.described())}."
        )
    behind = ["aliases"] * (alias_digests(graph)[0] != alias_digests(wanted.whole)[0])
    for role in ANNOTATIONS:
        behind += [role] * (
            annotation_digests(graph, role) != annotation_digests(wanted.whole, role)
        )
    return behind + ["graph"] * (trained_digest(graph) != wanted.digests[0])


def _links_behind(inputs: Inputs) -> list[str]:
    gold = inputs.folder.linker().alias_table.gold if inputs.folder.has("linker") else None
    lost = set(gold.documents if gold else ())
    with suppress(InputError):
        if lost := lost.difference(store.fingerprint([text.text]) for text in inputs.links):
            warn(
                f"the recipe's --links no longer hold {counted(len(lost), 'document')} that the "
                "linker learned from. It keeps them until it is trained anew."
            )
            return ["links"]
    return []


def _keys(folder: ProjectFolder) -> dict[str, str]:
    pointers = (folder.state.parts.get(part) for part in ("linker", "entities"))
    return {name: key for pointer in pointers if pointer for name, key in pointer.keys.items()}


def _check_retirements(graph: Graph, change: Change, folder: ProjectFolder) -> None:
    """Warn of unknown rows, which may be retired already. Refuse a file that has only those."""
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
