"""Updating the entities and the linker: the project's, and the earlier ones that tasks keep.

Old entities keep their vectors, so a network can read with the new versions as with the old.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Self

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.entities.changes import difference, graph_of, joined, retired
from wordknit.entities.model import save_entities
from wordknit.errors import SettingsError
from wordknit.graph import Graph, annotated, entity_rows, graph_fingerprint, unordered_fingerprint
from wordknit.linking.candidates.overrides import (
    BLOCKED,
    Override,
    resolve_overrides,
    warn_of_idle_blocks,
)
from wordknit.linking.hierarchy import check_hierarchy, find_hierarchy
from wordknit.linking.linker import graph_aliases, graph_annotations
from wordknit.linking.saving import pieces_of, save_linker
from wordknit.linking.supervision.gold_links import check_gold_entities
from wordknit.linking.training import update_linker
from wordknit.progress import counted
from wordknit.project.folder import ProjectFolder
from wordknit.project.migration import counted_opening
from wordknit.project.plan import UNAFFECTED, Step
from wordknit.project.recipe import ANNOTATIONS, Input, Role
from wordknit.project.state import Pointer, State, task_name
from wordknit.project.versions import Fill
from wordknit.project.writer import Writer
from wordknit.settings.entities import EntitySettings
from wordknit.settings.linker import LinkerSettings
from wordknit.settings.run import RunSettings
from wordknit.vectors import Vectors
from wordknit.workflows.inputs.reader import alias_digests, annotation_digests
from wordknit.workflows.stages import entities as entity_stage
from wordknit.workflows.stages import linker as linker_stage
from wordknit.workflows.stages.base import Job, Run, Work, budget_record
from wordknit.workflows.update.graph_changes import (
    GraphUpdate,
    trained_digest,
    update_from_flags,
    update_from_recipe,
)
from wordknit.workflows.update.provenance import updated_manifest, with_current_keys

_LEAST_SHARED = 0.5  # of an earlier table's entities; with fewer, the project has another graph now
_NOTHING_ASKED = EntitySettings.parse({})


class _VersionPair(NamedTuple):
    """The versions of an entity table and of the linker that goes with it."""

    entities: str | None
    linker: str | None

    @classmethod
    def of_project(cls, state: State) -> Self:
        pointers = map(state.parts.get, cls._fields)
        return cls(*(pointer.version if pointer else None for pointer in pointers))

    @classmethod
    def of_network(cls, pointer: Pointer) -> Self:
        return cls(pointer.entities, pointer.linker)


@dataclass
class _Affected:
    """Collects the versions that an update must replace."""

    folder: ProjectFolder
    update: GraphUpdate
    asked: LinkerSettings
    current: _VersionPair
    #: The versions that change, each with the graph that it is to hold.
    tables: dict[str, Graph] = field(default_factory=dict)
    linkers: dict[_VersionPair, Graph] = field(default_factory=dict)
    _effects: dict[_VersionPair, str] = field(default_factory=dict)

    def add(self, pair: _VersionPair) -> str:
        """Return what the update means for a network that reads with `pair`."""
        if pair not in self._effects:
            self._effects[pair] = self._why_left_out(pair) or self._include(pair)
        return self._effects[pair]

    def _why_left_out(self, pair: _VersionPair) -> str | None:
        folder, table = self.folder, pair.entities
        if not all(map(folder.is_whole, set(filter(None, pair)).difference(self.current))):
            return "left as it is, since its graph is damaged"
        if table == self.current.entities:
            return None
        if folder.has_imported_entities() or folder.has_imported_entities(table):
            return f"{UNAFFECTED}: vectors from elsewhere take no update"
        keys = folder.entities(table).vectors.keys
        if len(set(self.update.graph.entities).intersection(keys)) < _LEAST_SHARED * len(keys):
            return f"{UNAFFECTED}, since it learned from another graph"
        return None

    def _include(self, pair: _VersionPair) -> str:
        table, graph = pair.entities, self._graph_for(pair)
        is_judged = bool(self.update.valid) and pair == self.current
        if table and (is_judged or self._changes_table(table, graph)):
            self.tables.setdefault(table, graph)
        if pair.linker and self._changes_linker(pair.linker, table, graph):
            self.linkers[pair] = graph
        if pair not in self.linkers and table not in self.tables:
            return UNAFFECTED
        new = set(graph.entities).difference(self.folder.entities(table).vectors) if table else ()
        known = f", and knows {counted(len(new), 'new entity', 'new entities')} with no training"
        return "takes the update" + known * bool(new)

    def _graph_for(self, pair: _VersionPair) -> Graph:
        """An earlier table gains all that the project's graph has, and loses what is retired."""
        graph = self.update.graph
        if pair.entities == self.current.entities:
            return graph
        shared, linker = set(graph.entities), self.folder.linker(pair.linker)
        aliases = [
            (entity, alias) for entity, alias in graph_aliases(linker) if entity not in shared
        ]
        types, descriptions = graph_annotations(linker)
        earlier = annotated(
            graph_of(self.folder.entities(pair.entities), aliases),
            {entity: types[entity] for entity in types.keys() - shared},
            {entity: descriptions[entity] for entity in descriptions.keys() - shared},
        )
        graph = joined(earlier, graph)
        return reduce(retired, [self.update.change, *self.update.asked], graph)

    def _changes_table(self, version: str, graph: Graph) -> bool:
        model = self.folder.entities(version)
        if self.folder.has_imported_entities(version):
            return model.vectors.names != list(map(graph.name, model.vectors))
        if model.blend and model.blend.descriptions != graph.descriptions:
            return True
        return bool(difference(graph_of(model, []), graph).for_vectors())

    def _changes_linker(self, version: str, table: str | None, graph: Graph) -> bool:
        if table in self.tables or self.update.overrides is not None:
            return True
        linker, saved = self.folder.linker(version), self.folder.manifest_of(version)
        if not table and saved["inputs"]["graph"] != trained_digest(graph):
            return True
        learned = {run["inputs"].get("links") for run in store.runs_of(saved)}
        names = {entity: graph.name(entity) for entity in graph.entities}
        aliases = {(entity, alias) for entity, alias in graph.aliases if alias != names[entity]}
        return not (
            learned.issuperset(linker_stage.link_digests(self.update.links))
            and self.asked.given().items() <= saved["settings"].items()
            and names == dict(zip(linker.entities, linker.names, strict=True))
            and aliases == set(graph_aliases(linker))
            and (graph.types, graph.descriptions) == graph_annotations(linker)
        )


class _Draft(NamedTuple):
    manifest: dict[str, Any]
    fill: Fill


def plan_entities_and_linker(
    run: Run, given: Mapping[Role, Input], asked: RunSettings, work: Work
) -> None:
    """Add the steps of the entities and the linker to `work`, and one job that commits both."""
    folder, plan = run.folder, work.plan
    current = _VersionPair.of_project(folder.state)
    _check_can_update(folder, current, given, asked)
    update = update_from_flags(run.inputs, given) if given else update_from_recipe(run.inputs)
    check_gold_entities(update.links, update.graph.entities)
    resolve_overrides(update.overrides or (), update.graph)  # checks
    check_hierarchy(asked.linker.hierarchy, update.graph)

    affected = _Affected(folder, update, asked.linker, current)
    affected.add(current)
    effects = {
        part: affected.add(_VersionPair.of_network(pointer))
        for part, pointer in folder.state.networks.items()
        if pointer.entities
    }
    plan.recipe = update.recipe
    if current.entities:
        plan.steps["entities"] = _entity_step(affected, run.runtime.threads)
    if current.linker:
        plan.steps["linker"] = _linker_step(affected)
    for part, effect in effects.items():
        if name := task_name(part):
            plan.tasks[name] = effect
        else:
            plan.steps[part] = Step("keep", [effect])
    job = partial(_update, run, affected, asked.entities, not given)
    work.jobs.append(Job(entity_stage.EntityStage.budget_share, job))


def _check_can_update(
    folder: ProjectFolder, current: _VersionPair, given: Mapping[Role, Input], asked: RunSettings
) -> None:
    for version in filter(None, current):
        folder.check_is_whole(version)
    if current.entities and not folder.has_imported_entities():
        asked.entities.after(folder.manifest("entities")["settings"], {})
    for_linker = {"aliases", *ANNOTATIONS, "links", "overrides"}
    if current.entities and folder.manifest("entities")["settings"].get("preset") == "best":
        for_linker.remove("descriptions")
    if current.linker:
        asked.linker.check_keeps(folder.manifest("linker")["settings"], ["dim"])
    elif given and given.keys() <= for_linker:
        raise SettingsError(f"{folder.path} has no linker to update. Leave out --update.")


def _entity_step(affected: _Affected, threads: int) -> Step:
    if affected.current.entities not in affected.tables:
        return Step("keep")
    change, seconds = affected.update.change.for_vectors(), 0.0
    if added := change.added:
        sizes = len(added), len(added.entities)
        seconds = entity_stage.seconds_for_entities(_NOTHING_ASKED, *sizes, threads)
    reasons = change.described() + ["validation triples"] * bool(affected.update.valid)
    return Step("update", reasons or ["other descriptions"], seconds * len(affected.tables))


def _linker_step(affected: _Affected) -> Step:
    if affected.current not in affected.linkers:
        return Step("keep")
    update = affected.update
    reasons = update.change.described()
    reasons += [f"{counted(len(update.links), 'document')} with links"] * bool(update.links)
    reasons += ["other overrides"] * (update.overrides is not None)
    reasons += [f"linker.{name}" for name in affected.asked.given()]
    seconds = sum(map(linker_stage.seconds_for_names, affected.linkers.values()))
    return Step("update", reasons, seconds)


def _update(
    run: Run, affected: _Affected, asked: EntitySettings, is_from_recipe: bool, writer: Writer
) -> None:
    # The project's own table comes last, since it alone has a checkpoint.
    in_order = reversed(affected.tables)
    tables = {old: _new_table(run, affected, old, asked, writer) for old in in_order}
    if not writer.cluster.is_leader:
        return
    linkers = {pair: _new_linker(run, affected, pair) for pair in affected.linkers}

    def saved() -> State:
        state = _repointed(
            writer.state,
            {old: writer.write("entities", *draft) for old, draft in tables.items()},
            {pair: writer.write("linker", *draft) for pair, draft in linkers.items()},
        )
        after = run.inputs.at(affected.update.recipe)
        for part in state.parts.keys() & _VersionPair._fields:
            pointer, before = state.parts[part], None if is_from_recipe else run.inputs
            names = pointer.keys.keys() - {"corpus", *affected.update.behind}
            state = state.pointing(part, with_current_keys(pointer, before, after, names))
        return state.but(recipe=after.recipe)

    if affected.current.entities in tables:
        writer.finish("entities", saved)
    else:
        writer.commit(saved())


def _repointed(state: State, tables: dict[str, str], linkers: dict[_VersionPair, str]) -> State:
    """Point the project and each network at the versions that follow theirs."""

    def following(old: _VersionPair) -> dict[str, str | None]:
        table = tables.get(old.entities or "", old.entities)
        return {"entities": table, "linker": linkers.get(old, old.linker)}

    for part, pointer in state.networks.items():
        state = state.pointing(part, pointer.but(**following(_VersionPair.of_network(pointer))))
    for part, version in following(_VersionPair.of_project(state)).items():
        if version:
            state = state.pointing(part, state.parts[part].but(version=version))
    return state


def _new_table(
    run: Run, affected: _Affected, old: str, asked: EntitySettings, writer: Writer
) -> _Draft:
    start, saved = run.folder.entities(old), run.folder.manifest_of(old)
    graph, valid, resumable = affected.tables[old], affected.update.valid, None
    if run.folder.has_imported_entities(old):
        table, asked = start.vectors, _NOTHING_ASKED
        renamed = Vectors(table.keys, table.matrix, list(map(graph.name, table)))
        model = replace(start, vectors=renamed)
        whole = {"entity-vectors": entity_stage.imported_digest(renamed)}
    else:
        from wordknit.entities.training.updating import update_entities

        if old == affected.current.entities:
            inputs = {"graph": graph_fingerprint(graph), "start": saved["table"]}
            checkpoint = writer.start_checkpoint("entities", store.fingerprint(inputs.values()))
            resumable = Resumable(checkpoint, inputs)
        else:
            asked, valid = _NOTHING_ASKED, None
        model = update_entities(start, graph, valid, asked, run.seed, run.runtime, resumable)
        whole = {"graph": trained_digest(graph)}
        if model.blend:
            whole["descriptions"] = "".join(annotation_digests(graph, "descriptions"))
    added = {"valid-triples": unordered_fingerprint(valid)} if valid else {}
    manifest = updated_manifest(saved, run, asked, whole, added)
    facts = entity_stage.facts_of(model) | budget_record("entities")
    return _Draft(manifest | facts | _extracted_mark(affected), partial(save_entities, model))


def _new_linker(run: Run, affected: _Affected, old: _VersionPair) -> _Draft:
    assert old.linker, "only what is there is updated"
    update, graph = affected.update, affected.linkers[old]
    saved = run.folder.manifest_of(old.linker)
    links = update.links[counted_opening(linker_stage.link_texts(update.links), saved) :]
    settings = LinkerSettings.parse(saved["settings"] | affected.asked.given())
    whole = {"graph": trained_digest(graph), "aliases": alias_digests(graph)[0]}
    whole |= {role: "".join(annotation_digests(graph, role)) for role in ANNOTATIONS}
    rules = None
    if update.overrides is not None:
        rules = _renumbered(resolve_overrides(update.overrides, update.graph), update.graph, graph)
        whole["overrides"] = "".join(linker_stage.override_digests(update.overrides))
    earlier = run.folder.linker(old.linker)
    linker = update_linker(earlier, graph, links, rules, settings, run.runtime.threads)
    if old == affected.current:
        warn_of_idle_blocks(update.overrides or (), linker.alias_table)
        linker_stage.note_taxonomy(linker, graph, settings)
    added = {"links": linker_stage.link_digests(update.links)[0]} if update.links else {}
    sizes = saved["sizes"] | linker_stage.sizes_of(linker, graph)
    facts = {"settings": settings.model_dump(), "holds": pieces_of(linker), "sizes": sizes}
    facts["hierarchy"] = find_hierarchy(graph, settings.hierarchy).setting(graph)
    manifest = updated_manifest(saved, run, affected.asked, whole, added)
    return _Draft(manifest | facts | _extracted_mark(affected), partial(save_linker, linker))


def _extracted_mark(affected: _Affected) -> dict[str, bool]:
    """An extracted graph's names are words of the corpus, which an export must know."""
    return {"extracted": True} if affected.update.recipe.has_extracted_graph() else {}


def _renumbered(rules: list[Override], source: Graph, graph: Graph) -> list[Override]:
    rows = entity_rows(graph)
    return [
        Override(text, BLOCKED if row == BLOCKED else rows[source.entities[row]])
        for text, row in rules
    ]
