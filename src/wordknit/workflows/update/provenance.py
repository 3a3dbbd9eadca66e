"""Recording an update: in the recipe, in a part's manifest, and in its pointer.

The project keeps a copy of what each update changed, except for a corpus, and training anew reads
that copy. So nothing is lost when one file is overwritten with each week's additions.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from wordknit import store
from wordknit.entities.changes import Change, difference, graph_of
from wordknit.graph import Graph, annotated, given_names, named
from wordknit.linking.candidates.aliases import usable_aliases
from wordknit.linking.linker import graph_aliases, graph_annotations
from wordknit.project.folder import ProjectFolder
from wordknit.project.migration import FIRST_GRAPH
from wordknit.project.recipe import GRAPH_ROLES, Input, Recipe, Role, Update
from wordknit.project.state import Pointer
from wordknit.settings.section import Section
from wordknit.workflows.inputs.given import restamped
from wordknit.workflows.inputs.reader import Inputs
from wordknit.workflows.stages.base import Run


def split_known_files(
    recipe: Recipe, given: Mapping[Role, Input]
) -> tuple[Recipe, dict[Role, Input], dict[Role, Input]]:
    """Return the recipe with new digests, the given files that it reads itself, and the others."""
    known, others = dict[Role, Input](), dict[Role, Input]()
    for role, new in given.items():
        if role == "overrides":  # the new rules replace the earlier ones
            recipe = recipe.but(inputs=recipe.inputs | {role: new})
            continue
        read = recipe.all_of(role) if role == "corpus" else [recipe.inputs.get(role, Input())]
        paths = {path for earlier in read for path in earlier.paths}
        again = [file for file, path in zip(new.files, new.paths, strict=True) if path in paths]
        if again:
            known[role] = new.but(files=again)
            recipe = _with_digests(recipe, role, known[role])
        is_new_text = new.text_digest not in ("", *(earlier.text_digest for earlier in read))
        if new.kept or is_new_text or len(again) < len(new.files):
            others[role] = new.but(files=[file for file in new.files if file not in again])
    return recipe, known, others


def with_changes(
    inputs: Inputs, graph: Graph, changes: Mapping[Role, tuple[Input, Change]]
) -> tuple[Recipe, Graph]:
    """Return the recipe with these as its last updates, and `graph` after them."""
    recipe = inputs.recipe
    for role, (given, change) in changes.items():
        after = with_usable_aliases(inputs.applied(graph, change))
        copy = _without_borrowed(difference(graph, after), change)
        recipe = recipe.adding(role, given, inputs.copies.hold(copy))
        graph = after
    return recipe, graph


def _without_borrowed(made: Change, given: Change) -> Change:
    """Types and descriptions from the recipe's files stay there, to be edited or forgotten."""
    types, texts = given.annotations()
    return replace(
        made,
        types={key: labels for key, labels in made.types.items() if types.get(key) == labels},
        descriptions={key: new for key, new in made.descriptions.items() if texts.get(key) == new},
    )


def with_copy(inputs: Inputs, role: Role, given: Input) -> Recipe:
    """Return the recipe with an update of gold mentions or validation triples."""
    if role == "links":
        earlier = (old for old in inputs.recipe.updates if old.role == role and old.kept)
        known = {repr(document) for update in earlier for document in inputs.read_links(update)}
        change = Change(links=[new for new in inputs.read_links(given) if repr(new) not in known])
    else:
        change = Change(inputs.read_graph(role, given))
    name = inputs.copies.hold(change)
    return inputs.recipe.adding(role, given, None if name in set(inputs.recipe.copies()) else name)


def with_edited_files(inputs: Inputs, but_for: Collection[Input]) -> Inputs:
    """Look at the recipe's files anew. An update's file that was edited is a further update."""
    recipe = restamped(inputs.recipe, but_for)
    edited = [
        now
        for before, now in zip(inputs.recipe.updates, recipe.updates, strict=True)
        if now != before and now.role != "corpus" and now.exists
    ]
    inputs = _with_updates_of_format_1(inputs.at(recipe))
    for update in edited:
        given = update.but(kept=None)
        if update.role in GRAPH_ROLES:
            changes = {update.role: (given, inputs.change(update.role, given))}
            recipe, _ = with_changes(inputs, with_usable_aliases(inputs.graph.whole), changes)
        else:
            recipe = with_copy(inputs, update.role, given)
        inputs = inputs.at(recipe)
    return inputs


def saved_graph(folder: ProjectFolder) -> Graph | None:
    """Return the graph that the entities were trained on. Imported vectors hold none."""
    if not folder.has("entities") or folder.has_imported_entities():
        return None
    if not folder.has("linker"):
        return graph_of(folder.entities(), [])
    graph = graph_of(folder.entities(), graph_aliases(linker := folder.linker()))
    return annotated(graph, *graph_annotations(linker))


def with_usable_aliases(graph: Graph) -> Graph:
    """Drop the aliases that no linker keeps, which would look new in every update."""
    return named(graph, given_names(graph), usable_aliases(graph))


def _with_updates_of_format_1(inputs: Inputs) -> Inputs:
    """Recover format 1's unrecorded updates: what the entities hold beyond their first graph."""
    recipe, folder, unnamed = inputs.recipe, inputs.folder, Update(role="graph")
    if unnamed not in recipe.updates or not inputs.can_read_first_graph():
        return inputs
    first, saved = inputs.at(recipe.but(updates=[])).graph, saved_graph(folder)
    if not saved or folder.manifest("entities").get(FIRST_GRAPH) not in first.digests:
        return inputs
    added = replace(difference(first.whole, saved), retired_entities=[], retired_triples=None)
    found = [unnamed.but(kept=name)] if (name := inputs.copies.hold(added)) else []
    later = [update for update in recipe.updates if update != unnamed]
    return inputs.at(recipe.but(updates=found + later))


def _with_digests(recipe: Recipe, role: Role, given: Input) -> Recipe:
    files = {file.path: file for file in given.files}
    reading = given.model_dump(include={"encoding", "document"})

    def renewed(earlier: Input) -> Input:
        if files.keys().isdisjoint(file.path for file in earlier.files):
            return earlier
        return earlier.but(files=[files.get(file.path, file) for file in earlier.files], **reading)

    first = {role: renewed(recipe.inputs[role])} if role in recipe.inputs else {}
    updates = [
        renewed(update) if update.role == role == "corpus" else update for update in recipe.updates
    ]
    return recipe.but(inputs=recipe.inputs | first, updates=updates)


def updated_manifest(
    saved: Mapping[str, Any],
    run: Run,
    asked: Section,
    whole: Mapping[str, str],
    added: Mapping[str, str],
) -> dict[str, Any]:
    """The top of a manifest says what the part stands for now, and `updates` how it got there.

    `whole` has the digests of the inputs that are known whole, and `added` those of additions.
    """
    inputs = saved["inputs"] | {
        name: store.fingerprint([saved["inputs"].get(name, ""), digest])
        for name, digest in added.items()
    }
    entry = {"inputs": {**whole, **added}, "asked": asked.given(), "seed": run.seed}
    settings = type(asked).parse(saved["asked"] | asked.given()).model_dump(exclude_defaults=True)
    return {name: value for name, value in saved.items() if name not in ("format", "files")} | {
        "inputs": {name: digest for name, digest in {**inputs, **whole}.items() if digest},
        "asked": settings,
        "seed": None if saved.get("seed") is None else run.seed,
        "updates": [*saved.get("updates", []), entry],
    }


def with_current_keys(
    pointer: Pointer, before: Inputs | None, after: Inputs, names: Iterable[str]
) -> Pointer:
    """Mark as current `after` an update each input that was current `before` it.

    Without `before`, the update has read the whole recipe.
    """
    held = [name for name in names if not before or pointer.keys.get(name) == before.key(name)]
    return pointer.but(keys=pointer.keys | {name: after.key(name) for name in held})
