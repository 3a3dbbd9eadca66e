"""Choosing the stages that a run needs, and running them."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from wordknit.compute.budget import Allowance, parse_budget, share_of_the_rest, within
from wordknit.compute.cluster import cluster, joined
from wordknit.compute.devices import Device, check_device
from wordknit.compute.threads import thread_count
from wordknit.corpus import Corpus
from wordknit.errors import SettingsError, first_line, suggestion
from wordknit.formats.corpora import WikiCorpus
from wordknit.formats.graphs import DEFAULT_LANGUAGE, Rows
from wordknit.formats.lines import PathLike, Paths, existing_paths
from wordknit.formats.overrides import read_overrides
from wordknit.graph import Graph
from wordknit.linking.learning import check_some_are_known
from wordknit.linking.overrides import resolved
from wordknit.pipeline.agreement import check_all_agree, check_folder_is_shared, check_same_wiki
from wordknit.pipeline.encoder_stage import EncoderStage
from wordknit.pipeline.extracting import own_graph
from wordknit.pipeline.inputs import (
    GraphSources,
    Inputs,
    as_corpus,
    checked_corpus,
    for_many_passes,
    open_graph,
)
from wordknit.pipeline.linker_stage import LinkerStage
from wordknit.pipeline.stages import (
    EntityStage,
    ImportedEntityStage,
    Run,
    Stage,
    WordStage,
)
from wordknit.pipeline.updates import updates
from wordknit.progress import duration, note, warn
from wordknit.project.folder import CATCH_UP, PART_INPUTS, PARTS, ProjectFolder
from wordknit.project.project import Project
from wordknit.settings.run import gather_settings
from wordknit.settings.section import DEFAULT_SEED, checked_seed
from wordknit.vectors import Vectors

# What one part leaves of its share goes to the later ones.
_BUDGET_SHARES = {"words": 2, "entities": 3, "linker": 2, "encoder": 4}
_TOLERATED_OVERRUN = 0.1


def train(
    path: PathLike,
    *,
    corpus: Corpus | Paths | None = None,
    graph: Graph | Rows | None = None,
    names: Rows | None = None,
    aliases: Rows | None = None,
    language: str = DEFAULT_LANGUAGE,
    entity_vectors: Vectors | PathLike | None = None,
    valid_triples: Graph | Rows | None = None,
    links: Paths | None = None,
    overrides: PathLike | None = None,
    only: str | Iterable[str] | None = None,
    update: bool = False,
    budget: str | None = None,
    config: PathLike | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Device = "auto",
    distributed: bool = False,
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> Project:
    """Train every part that the inputs allow into the folder `path`, and return the project.

    Parts that are up to date are skipped. With `update`, the saved parts go on training on the new
    `corpus` and `graph`. `budget`, such as "10m", shortens the training to fit that time.
    Other keywords are settings, and override those of the TOML file `config`:
    `words={"dim": 50}`, or `**{"words.dim": 50}`.
    With `distributed`, the processes that torchrun started train together. All must make this call.
    """
    with joined(distributed, device), ExitStack() as stack:
        parts, allowed = _parse_parts(only), parse_budget(budget)
        gathered = gather_settings(existing_paths(config)[0] if config else None, settings)
        check_device(device)
        folder = ProjectFolder(Path(path).expanduser())
        folder.check_is_free()
        run = Run(folder, gathered, checked_seed(seed), thread_count(threads), device)
        if corpus is None and graph is None and entity_vectors is None:
            raise SettingsError("There is nothing to train on. Give --corpus, --graph or both.")
        if update and entity_vectors is not None:
            raise SettingsError("--entity-vectors replaces the entities, so leave out --update.")
        _check_paths(corpus, graph, names, aliases, entity_vectors, valid_triples, links, overrides)
        rules = [] if overrides is None else read_overrides(overrides, encoding)
        documents = (
            None if corpus is None else as_corpus(corpus, gathered.corpus, encoding, columns)
        )
        wanted = parts or gathered.encoder.builds_on()
        wants_graph = not update and not {"entities", "linker"}.isdisjoint(wanted)
        wiki = documents.wiki if isinstance(documents, WikiCorpus) else None
        if makes_graph := graph is None and wiki is not None and wants_graph:
            note("graph: none was given, so the wiki's links make one")
        given = wiki if makes_graph else graph
        sources = GraphSources(given, names, aliases, entity_vectors, valid_triples, links)
        check_same_wiki(wiki, makes_graph)
        stack.enter_context(for_many_passes(documents, run.threads, makes_graph))
        knowledge = open_graph(sources, language, encoding, columns)
        text = None if documents is None else checked_corpus(documents)
        if text and not knowledge and wants_graph:
            with cluster().leader_first():
                knowledge = own_graph(folder, text, run.threads)
        if overrides is not None and not knowledge:
            raise SettingsError("--overrides corrects the linker of a graph. Give it with --graph.")
        if knowledge and not update:  # an update may mention the earlier graph's entities alone
            check_some_are_known(knowledge.links, knowledge.graph.entities)
            resolved(rules, knowledge.graph)
        inputs = Inputs(text, replace(knowledge, overrides=rules) if knowledge else None)

        if update:
            stages = updates(run, inputs, parts)
        else:
            is_unasked = (
                knowledge and knowledge.is_extracted and not (parts or gathered.encoder.given())
            )
            stages = _outdated(
                _possible_stages(run, inputs, parts, encoding), bool(is_unasked), allowed.seconds
            )
        check_all_agree(run, inputs, stages, allowed)
        _run_stages(folder, stages, allowed)
    return Project(path)


def _run_stages(folder: ProjectFolder, stages: list[Stage], allowed: Allowance) -> None:
    with folder.writing(), within(allowed):
        check_folder_is_shared(folder)
        if cluster().is_leader:
            for part in PARTS:
                folder.tidy(part)
            folder.scratch.unlink(missing_ok=True)
        for at, stage in enumerate(stages):
            shares = [_BUDGET_SHARES[own.part] for own in stages[at:]]
            with within(share_of_the_rest(shares[0] / sum(shares))):
                stage.train()
            cluster().wait()  # the next stage may read what the leader has saved
    if allowed.seconds_left() < -_TOLERATED_OVERRUN * allowed.seconds:
        warn(
            f"the run took {duration(-allowed.seconds_left())} more than its budget. Reading, "
            "loading, compiling and saving cannot be shortened."
        )
    if cluster().is_leader and folder.has("encoder") and not folder.is_current("encoder"):
        warn(f"the encoder is now out of date. {CATCH_UP}")


def _check_paths(*inputs: object) -> None:
    """All at once, since reading one can take a while."""
    for given in inputs:
        for own in given if isinstance(given, list | tuple) else [given]:
            if not isinstance(own, str | os.PathLike):
                break
            existing_paths(own)


def _parse_parts(only: str | Iterable[str] | None) -> list[str] | None:
    if only is None:
        return None
    parts = [part.strip().lower() for part in (only.split(",") if isinstance(only, str) else only)]
    for part in parts or [""]:
        if part not in PARTS:
            raise SettingsError(
                f"--only cannot name {part!r}.{suggestion(part, PARTS, most=1)}\n"
                f"The parts are: {', '.join(PARTS)}."
            )
    return parts


def _possible_stages(
    run: Run, inputs: Inputs, only: list[str] | None, encoding: str
) -> list[Stage]:
    corpus, graph = inputs.corpus, inputs.graph
    stages: list[Stage] = []
    if corpus:
        stages.append(WordStage(run, corpus))
    if graph:
        entities = ImportedEntityStage if graph.vectors else EntityStage
        stages += [entities(run, graph), LinkerStage(run, graph, corpus)]
    stages = [stage for stage in stages if stage.part in (only or PARTS)]
    coming = {stage.part for stage in stages}
    beneath = run.settings.encoder.builds_on()
    has_knowledge = all(part in coming or run.folder.has(part) for part in beneath)
    if corpus and has_knowledge and "encoder" in (only or PARTS):
        stages.append(EncoderStage(run, corpus, encoding))
        coming.add("encoder")
    for part in PARTS:
        needs = f"needs {PART_INPUTS[part]}"
        if part == "encoder" and not beneath:
            needs = "needs --corpus"
        elif part == "encoder" and corpus and not graph and beneath == ["linker"]:
            needs = "needs --graph to mask entities; encoder.masking=phrase needs none"
        elif part == "encoder" and corpus and graph:
            needs = f"needs the {' and the '.join(beneath)}: add them to --only"
        if only and part in only and part not in coming:
            raise SettingsError(f"Training the {part} {needs}.")
        if not only and part not in coming and not run.folder.has(part):
            note(f"{part}: skipped, {needs}")
    return stages


def _outdated(stages: list[Stage], may_skip_encoder: bool, budget: float) -> list[Stage]:
    outdated: list[Stage] = []
    for stage in stages:
        if stage.run.folder.has(stage.part):
            beneath = stage.builds_on if isinstance(stage, EncoderStage) else []
            changes = [f"new {own.part}" for own in outdated if own.part in beneath]
            changes = changes or stage.changes()
            if stage.run.folder.manifest(stage.part).get("hurried", budget) < budget:
                changes.append("--budget cut it short")
            if not changes:
                note(f"{stage.part}: up to date")
                continue
            if stage.run.folder.manifest(stage.part).get("updates"):
                changes.append("its updates are dropped")
            note(f"{stage.part}: will be replaced ({'; '.join(changes)})")
        if isinstance(stage, EncoderStage):
            try:
                stage.prepare(outdated)
            except SettingsError as error:
                if not may_skip_encoder:  # whoever gave only a corpus may want only its words
                    raise
                warn(f"the encoder is skipped. {first_line(error)}")
                continue
        outdated.append(stage)
    return outdated
