"""The entities and the linker take in a changed graph, and the encoder and the tasks go along.

Old entities keep their vectors, so a network reads with the new versions as it did with the old.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.entities.changes import without_loose_ids
from wordknit.entities.model import save_entities
from wordknit.errors import SettingsError
from wordknit.graph import Graph, graph_fingerprint, unordered_fingerprint
from wordknit.linking.learning import check_some_are_known
from wordknit.linking.overrides import BLOCKED, Override, resolved, warn_of_idle_blocks
from wordknit.linking.saving import pieces_of, save_linker
from wordknit.linking.updating import update_linker
from wordknit.progress import counted
from wordknit.project.folder import ProjectFolder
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
from wordknit.workflows.inputs import alias_digests, is_imported
from wordknit.workflows.stages import entities as entity_stage
from wordknit.workflows.stages import linker as linker_stage
from wordknit.workflows.stages.base import Job, Run, Work, budget_record
from wordknit.workflows.update.reach import Knowledge, Reach
from wordknit.workflows.update.records import in_step, updated_manifest
from wordknit.workflows.update.target import from_given, from_recipe

_NOTHING_ASKED = EntitySettings.parse({})


class _Draft(NamedTuple):
    manifest: dict[str, Any]
    fill: Fill


def plan_knowledge(run: Run, given: Mapping[Role, Input], asked: RunSettings, work: Work) -> None:
    """Add the steps of the entities and the linker to `work`, and one job that commits both."""
    folder, plan = run.folder, work.plan
    current = Knowledge.of_project(folder.state)
    _check_can_update(folder, current, given, asked)
    target = from_given(run.inputs, given) if given else from_recipe(run.inputs)
    check_some_are_known(target.links, target.graph.entities)
    resolved(target.overrides or (), target.graph)  # checks

    reach = Reach(folder, target, asked.linker, current)
    reach.add(current)
    meanings = {
        part: reach.add(Knowledge.of_network(pointer))
        for part, pointer in folder.state.networks.items()
        if pointer.entities
    }
    plan.recipe = target.recipe
    if current.entities:
        plan.steps["entities"] = _entity_step(reach, run.runtime.threads)
    if current.linker:
        plan.steps["linker"] = _linker_step(reach)
    for part, meaning in meanings.items():
        if name := task_name(part):
            plan.tasks[name] = meaning
        else:
            plan.steps[part] = Step("keep", [meaning])
    job = partial(_update, run, reach, asked.entities, not given)
    work.jobs.append(Job(entity_stage.EntityStage.budget_share, job))


def _check_can_update(
    folder: ProjectFolder, current: Knowledge, given: Mapping[Role, Input], asked: RunSettings
) -> None:
    for version in filter(None, current):
        folder.check_is_whole(version)
    if current.entities and not is_imported(folder):
        asked.entities.after(folder.manifest("entities")["settings"], {})
    if current.linker:
        asked.linker.check_keeps(folder.manifest("linker")["settings"], ["dim"])
    elif given and given.keys() <= {"aliases", "links", "overrides"}:
        raise SettingsError(f"{folder.path} has no linker to update. Leave out --update.")


def _entity_step(reach: Reach, threads: int) -> Step:
    if reach.current.entities not in reach.tables:
        return Step("keep")
    change, seconds = replace(reach.target.change, aliases=[]), 0.0
    if added := change.added:
        sizes = len(added), len(added.entities)
        seconds = entity_stage.seconds_for_entities(_NOTHING_ASKED, *sizes, threads)
    reasons = change.described() + ["validation triples"] * bool(reach.target.valid)
    return Step("update", reasons, seconds * len(reach.tables))


def _linker_step(reach: Reach) -> Step:
    if reach.current not in reach.linkers:
        return Step("keep")
    target = reach.target
    reasons = target.change.described()
    reasons += [f"{counted(len(target.links), 'document')} with links"] * bool(target.links)
    reasons += ["other overrides"] * (target.overrides is not None)
    reasons += [f"linker.{name}" for name in reach.asked.given()]
    return Step("update", reasons, sum(map(linker_stage.seconds_for_names, reach.linkers.values())))


def _update(
    run: Run, reach: Reach, asked: EntitySettings, is_from_recipe: bool, writer: Writer
) -> None:
    # The project's own table comes last, since it alone has a checkpoint.
    tables = {old: _new_table(run, reach, old, asked, writer) for old in reversed(reach.tables)}
    if not writer.cluster.is_leader:
        return
    linkers = {knowledge: _new_linker(run, reach, knowledge) for knowledge in reach.linkers}

    def saved() -> State:
        state = _moved(
            writer.state,
            {old: writer.write("entities", *draft) for old, draft in tables.items()},
            {knowledge: writer.write("linker", *draft) for knowledge, draft in linkers.items()},
        )
        after = run.inputs.at(reach.target.recipe)
        for part in state.parts.keys() & Knowledge._fields:
            pointer, before = state.parts[part], None if is_from_recipe else run.inputs
            state = state.pointing(
                part,
                in_step(
                    pointer, before, after, pointer.keys.keys() - {"corpus", *reach.target.behind}
                ),
            )
        return state.but(recipe=after.recipe)

    if reach.current.entities in tables:
        writer.finish("entities", saved)
    else:
        writer.commit(saved())


def _moved(state: State, tables: dict[str, str], linkers: dict[Knowledge, str]) -> State:
    """Point the project and each network at the versions that follow theirs."""

    def following(old: Knowledge) -> dict[str, str | None]:
        table = tables.get(old.entities or "", old.entities)
        return {"entities": table, "linker": linkers.get(old, old.linker)}

    for part, pointer in state.networks.items():
        state = state.pointing(part, pointer.but(**following(Knowledge.of_network(pointer))))
    for part, version in following(Knowledge.of_project(state)).items():
        if version:
            state = state.pointing(part, state.parts[part].but(version=version))
    return state


def _new_table(run: Run, reach: Reach, old: str, asked: EntitySettings, writer: Writer) -> _Draft:
    start, saved, graph = run.folder.entities(old), run.folder.manifest_of(old), reach.tables[old]
    valid, resumable = reach.target.valid, None
    if is_imported(run.folder, old):
        table, asked = start.vectors, _NOTHING_ASKED
        renamed = Vectors(table.keys, table.matrix, list(map(graph.name, table)))
        model = replace(start, vectors=renamed)
        whole = {"entity-vectors": entity_stage.imported_digest(renamed)}
    else:
        from wordknit.entities.updating import update_entities

        if old == reach.current.entities:
            inputs = {"graph": graph_fingerprint(graph), "start": saved["table"]}
            checkpoint = writer.start_checkpoint("entities", store.fingerprint(inputs.values()))
            resumable = Resumable(checkpoint, inputs)
        else:
            asked, valid = _NOTHING_ASKED, None
        model = update_entities(start, graph, valid, asked, run.seed, run.runtime, resumable)
        whole = {"graph": unordered_fingerprint(without_loose_ids(graph))}
    added = {"valid-triples": unordered_fingerprint(valid)} if valid else {}
    manifest = updated_manifest(saved, run, asked, whole, added)
    facts = entity_stage.facts_of(model) | budget_record("entities")
    return _Draft(manifest | facts | _origin(reach), partial(save_entities, model))


def _new_linker(run: Run, reach: Reach, old: Knowledge) -> _Draft:
    assert old.linker, "only what is there is updated"
    target, graph, saved = reach.target, reach.linkers[old], run.folder.manifest_of(old.linker)
    links = target.links[counted_opening(linker_stage.link_texts(target.links), saved) :]
    settings = LinkerSettings.parse(saved["settings"] | reach.asked.given())
    whole = {
        "graph": unordered_fingerprint(without_loose_ids(graph)),
        "aliases": alias_digests(graph)[0],
    }
    rules = None
    if target.overrides is not None:
        rules = _renumbered(resolved(target.overrides, target.graph), target.graph, graph)
        whole["overrides"] = "".join(linker_stage.override_digests(target.overrides))
    linker = update_linker(run.folder.linker(old.linker), graph, links, rules, settings)
    if old == reach.current:
        warn_of_idle_blocks(target.overrides or (), linker.dictionary)
    added = {"links": linker_stage.link_digests(target.links)[0]} if target.links else {}
    facts = {
        **{"settings": settings.model_dump(), "holds": pieces_of(linker)},
        "sizes": saved["sizes"] | linker_stage.sizes_of(linker, graph),
    }
    manifest = updated_manifest(saved, run, reach.asked, whole, added)
    return _Draft(manifest | facts | _origin(reach), partial(save_linker, linker))


def _origin(reach: Reach) -> dict[str, bool]:
    """The corpus's own words become names with an extracted graph, which an export must know."""
    return {"extracted": True} if reach.target.recipe.has_extracted_graph() else {}


def _renumbered(rules: list[Override], source: Graph, graph: Graph) -> list[Override]:
    rows = {entity: row for row, entity in enumerate(graph.entities)}
    return [
        Override(text, BLOCKED if row == BLOCKED else rows[source.entities[row]])
        for text, row in rules
    ]
