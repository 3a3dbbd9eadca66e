"""The entities and the linker take in a changed graph: the project's, and those that tasks keep.

Old entities keep their vectors, so a network reads with the new versions as it did with the old.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.compute.cluster import cluster
from wordknit.entities.changes import difference, graph_of, joined, retired, without_loose_ids
from wordknit.entities.model import save_entities
from wordknit.errors import SettingsError
from wordknit.graph import Graph, graph_fingerprint, unordered_fingerprint
from wordknit.linking.learning import check_some_are_known
from wordknit.linking.linker import aliases_of
from wordknit.linking.overrides import BLOCKED, Override, resolved, warn_of_idle_blocks
from wordknit.linking.saving import pieces_of, save_linker
from wordknit.linking.updating import update_linker
from wordknit.progress import counted
from wordknit.project.migration import counted_opening
from wordknit.project.plan import Step
from wordknit.project.recipe import Input, Role
from wordknit.project.state import State, task_name
from wordknit.project.versions import Fill
from wordknit.project.writer import Writer
from wordknit.settings.entities import EntitySettings
from wordknit.settings.linker import LinkerSettings
from wordknit.settings.run import RunSettings
from wordknit.vectors import Vectors
from wordknit.workflows.inputs import alias_digests
from wordknit.workflows.stages.base import Job, Run, Work, budget_record
from wordknit.workflows.stages.entities import EntityStage, facts_of, seconds_for_entities
from wordknit.workflows.stages.linker import (
    link_texts,
    override_digests,
    seconds_for_names,
    sizes_of,
)
from wordknit.workflows.update.records import in_step, updated_manifest
from wordknit.workflows.update.target import Target, from_given, from_recipe, is_imported

_NOTHING_ASKED = EntitySettings.parse({})
_LEAST_SHARED = 0.5  # of an earlier table's entities; with fewer, the project has another graph now


class _Reading(NamedTuple):
    """The versions that a network reads with, or the project's own."""

    entities: str | None
    linker: str | None


class _Draft(NamedTuple):
    manifest: dict[str, Any]
    fill: Fill


def plan_knowledge(run: Run, given: Mapping[Role, Input], asked: RunSettings, work: Work) -> None:
    """Add the steps of the entities and the linker to `work`, and one job that commits both."""
    folder, state, plan = run.folder, run.folder.state, work.plan
    current = _Reading(
        *(folder.pointer(part).version if folder.has(part) else None for part in _Reading._fields)
    )
    for version in filter(None, current):
        folder.check_is_whole(version)
    if current.entities and not is_imported(folder):
        asked.entities.after(folder.manifest("entities")["settings"], {})  # checks
    if current.linker:
        asked.linker.check_keeps(folder.manifest("linker")["settings"], ["dim"])
    elif given and given.keys() <= {"aliases", "links", "overrides"}:
        raise SettingsError(f"{folder.path} has no linker to update. Leave out --update.")

    target = from_given(run.inputs, given) if given else from_recipe(run.inputs)
    check_some_are_known(target.links, target.graph.entities)
    update = _Update(run, asked, target, current, is_from_recipe=not given)
    plan.recipe = target.recipe
    update.add(current)
    for part, pointer in state.networks.items():
        meaning = (
            update.add(_Reading(pointer.entities, pointer.linker)) if pointer.entities else None
        )
        if (name := task_name(part)) and meaning:
            plan.tasks[name] = meaning
        elif meaning:
            plan.steps[part] = Step("keep", [meaning])
    plan.steps = {**plan.steps, **update.steps()}
    work.jobs.append(Job(EntityStage.budget_share, update.do))


@dataclass
class _Update:
    run: Run
    asked: RunSettings
    target: Target
    current: _Reading
    is_from_recipe: bool
    tables: dict[str, Graph] = field(default_factory=dict)  # those that change, with their graphs
    linkers: dict[_Reading, Graph] = field(default_factory=dict)
    meanings: dict[_Reading, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._folder, lines = self.run.folder, self.target.overrides
        self._rules = None if lines is None else resolved(lines, self.target.graph)

    def add(self, reading: _Reading) -> str:
        """Plan for one table and its linker. Return what that means for a network that has them."""
        if reading not in self.meanings:
            self.meanings[reading] = self._planned(reading)
        return self.meanings[reading]

    def steps(self) -> dict[str, Step]:
        target, steps, change = self.target, {}, self.target.changes[0]
        if entities := self.current.entities:
            reasons = replace(change, aliases=[]).described() + ["validation triples"] * bool(
                target.valid
            )
            steps["entities"] = Step("keep")
            if entities in self.tables:
                added, threads = change.added, self.run.threads
                seconds = (
                    seconds_for_entities(_NOTHING_ASKED, len(added), len(added.entities), threads)
                    if added
                    else 0
                )
                steps["entities"] = Step("update", reasons, seconds * len(self.tables))
        if self.current.linker:
            reasons = change.described()
            reasons += [counted(len(target.links), "document") + " with links"] * bool(target.links)
            reasons += ["other overrides"] * (target.overrides is not None)
            reasons += [f"linker.{name}" for name in self.asked.linker.given()]
            seconds = sum(map(seconds_for_names, self.linkers.values()))
            is_updated = self.current in self.linkers
            steps["linker"] = Step("update", reasons, seconds) if is_updated else Step("keep")
        return steps

    def do(self, writer: Writer) -> None:
        tables = {
            version: self._fitted(version, graph, writer)
            for version, graph in reversed(self.tables.items())  # the checkpoint is the last one's
        }
        if not cluster().is_leader:
            return
        linkers = {reading: self._linker(reading, graph) for reading, graph in self.linkers.items()}

        def saved() -> State:
            return self._pointing(
                writer.state,
                {old: writer.write("entities", *draft) for old, draft in tables.items()},
                {reading: writer.write("linker", *draft) for reading, draft in linkers.items()},
            )

        if self.current.entities in tables:
            writer.finish("entities", saved)
        else:
            writer.commit(saved())

    def _planned(self, reading: _Reading) -> str:
        folder, graph = self._folder, self.target.graph
        if not all(map(folder.is_whole, set(filter(None, reading)).difference(self.current))):
            return "left as it is, since its graph is damaged"
        model = folder.entities(reading.entities) if reading.entities else None
        linker = folder.linker(reading.linker) if reading.linker else None
        if model and reading.entities != self.current.entities:
            if (
                not self.current.entities
                or is_imported(folder)
                or is_imported(folder, reading.entities)
            ):
                return "answers as before: vectors from elsewhere take no update"
            shared = set(graph.entities)
            if sum(key in shared for key in model.vectors) < _LEAST_SHARED * len(model.vectors):
                return "answers as before, since it learned from another graph"
            aliases = [
                pair for pair in (aliases_of(linker) if linker else []) if pair[0] not in shared
            ]
            graph = joined(graph_of(model, aliases), graph)
            for change in self.target.changes:
                graph = retired(graph, change)
        if model and reading.entities:
            if is_imported(folder, reading.entities):
                is_changed = model.vectors.names != list(map(graph.name, model.vectors.keys))
            else:
                is_changed = bool(replace(difference(graph_of(model, []), graph), aliases=[]))
            if is_changed or (self.target.valid and reading == self.current):
                self.tables.setdefault(reading.entities, graph)
        if linker and self._changes_linker(reading, graph):
            self.linkers[reading] = graph
        if reading not in self.linkers and reading.entities not in self.tables:
            return "answers as before"
        new = sum(entity not in model.vectors for entity in graph.entities) if model else 0
        known = f", and knows {counted(new, 'new entity', 'new entities')} with no training"
        return "takes the update" + known * bool(new)

    def _changes_linker(self, reading: _Reading, graph: Graph) -> bool:
        linker, saved = self._folder.linker(reading.linker), self._manifest(reading.linker)
        names = dict(zip(linker.entities, linker.names, strict=True))
        has_other_triples = reading.entities in self.tables or (
            reading.entities is None
            and saved["inputs"]["graph"] != unordered_fingerprint(without_loose_ids(graph))
        )
        return (
            has_other_triples
            or self._rules is not None
            or self._links_digest()
            not in (None, *(run["inputs"].get("links") for run in store.runs_of(saved)))
            or not self.asked.linker.given().items() <= saved["settings"].items()
            or names != {entity: graph.name(entity) for entity in graph.entities}
            or set(aliases_of(linker))
            != {pair for pair in graph.aliases if pair[1] != names[pair[0]]}
        )

    def _fitted(self, version: str, graph: Graph, writer: Writer) -> _Draft:
        run, start, saved = self.run, self._folder.entities(version), self._manifest(version)
        is_current = version == self.current.entities
        asked, valid = (
            (self.asked.entities, self.target.valid) if is_current else (_NOTHING_ASKED, None)
        )
        if is_imported(self._folder, version):
            table, asked = start.vectors, _NOTHING_ASKED
            model = replace(
                start, vectors=Vectors(table.keys, table.matrix, list(map(graph.name, table)))
            )
            digests = {"entity-vectors": store.fingerprint([saved["table"]], model.vectors.names)}
        else:
            from wordknit.entities.updating import update_entities

            inputs = {"graph": graph_fingerprint(graph), "start": saved["table"]}
            resumable = None
            if is_current:
                resumable = Resumable(
                    writer.start_checkpoint("entities", store.fingerprint(inputs.values())), inputs
                )
            model = update_entities(
                start, graph, valid, asked, run.seed, run.threads, run.gpu, resumable
            )
            digests = {"graph": unordered_fingerprint(without_loose_ids(graph))}
        added = {"valid-triples": unordered_fingerprint(valid)} if valid else {}
        manifest = updated_manifest(saved, run, asked, digests, added)
        return _Draft(
            manifest | facts_of(model) | budget_record("entities"), partial(save_entities, model)
        )

    def _linker(self, reading: _Reading, graph: Graph) -> _Draft:
        target, saved = self.target, self._manifest(reading.linker)
        links = target.links[counted_opening(link_texts(target.links), saved) :]
        settings = LinkerSettings.parse(saved["settings"] | self.asked.linker.given())
        linker = update_linker(
            self._folder.linker(reading.linker), graph, links, self._rules_in(graph), settings
        )
        digests: dict[str, str | None] = {
            "graph": unordered_fingerprint(without_loose_ids(graph)),
            "aliases": alias_digests(graph)[0],
        }
        if target.overrides is not None:
            digests["overrides"] = next(iter(override_digests(target.overrides)), None)
            if reading == self.current:
                warn_of_idle_blocks(target.overrides, linker.dictionary)
        added = {"links": digest} if (digest := self._links_digest()) else {}
        manifest = updated_manifest(saved, self.run, self.asked.linker, digests, added)
        manifest |= {"settings": settings.model_dump(), "holds": pieces_of(linker)}
        manifest["sizes"] = saved["sizes"] | sizes_of(linker, graph)
        return _Draft(manifest, partial(save_linker, linker))

    def _pointing(
        self, state: State, tables: dict[str, str], linkers: dict[_Reading, str]
    ) -> State:
        """Return the state with the new recipe, in which all read with the new versions."""
        before, after = self.run.inputs, self.run.inputs.at(self.target.recipe)

        def moved(reading: _Reading) -> dict[str, str | None]:
            table = tables.get(reading.entities or "", reading.entities)
            return {"entities": table, "linker": linkers.get(reading, reading.linker)}

        for part, pointer in state.networks.items():
            state = state.pointing(
                part, pointer.but(**moved(_Reading(pointer.entities, pointer.linker)))
            )
        for part, version in moved(self.current).items():
            if version:
                pointer = state.parts[part].but(version=version)
                names = pointer.keys.keys() - {"corpus"}
                if self.is_from_recipe:
                    pointer = pointer.but(
                        keys=pointer.keys | {name: after.key(name) for name in names}
                    )
                state = state.pointing(part, in_step(pointer, before, after, names))
        return state.but(recipe=self.target.recipe)

    def _rules_in(self, graph: Graph) -> list[Override] | None:
        if self._rules is None:
            return None
        rows, keys = (
            {entity: row for row, entity in enumerate(graph.entities)},
            self.target.graph.entities,
        )
        return [
            Override(text, BLOCKED if row == BLOCKED else rows[keys[row]])
            for text, row in self._rules
        ]

    def _links_digest(self) -> str | None:
        return store.fingerprint(link_texts(self.target.links)) if self.target.links else None

    def _manifest(self, version: str | None) -> dict[str, Any]:
        assert version, "only what is there is updated"
        return self._folder.manifest_of(version)
