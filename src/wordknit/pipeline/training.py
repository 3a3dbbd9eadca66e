"""Choosing the stages that a run needs, and running them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from wordknit.compute.devices import check_device
from wordknit.compute.threads import thread_count
from wordknit.corpus import Corpus
from wordknit.errors import SettingsError, suggestion
from wordknit.formats.lines import PathLike, Paths, existing_paths
from wordknit.graph import Graph, graph_fingerprint
from wordknit.pipeline.inputs import CheckedCorpus, open_corpus, open_graph
from wordknit.pipeline.stages import (
    EncoderStage,
    EntityStage,
    LinkerStage,
    Run,
    Stage,
    WordStage,
    WordUpdateStage,
)
from wordknit.progress import note, warn
from wordknit.project.folder import CATCH_UP, PART_INPUTS, PARTS, ProjectFolder
from wordknit.project.project import Project
from wordknit.settings.run import gather_settings
from wordknit.settings.section import DEFAULT_SEED, checked_seed


def train(
    path: PathLike,
    *,
    corpus: Corpus | Paths | None = None,
    graph: Graph | Paths | None = None,
    names: PathLike | None = None,
    aliases: PathLike | None = None,
    only: str | Iterable[str] | None = None,
    update: bool = False,
    config: PathLike | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> Project:
    """Train every part that the inputs allow into the folder `path`, and return the project.

    Parts that are up to date are skipped. With `update`, the saved word vectors go on training on
    `corpus`. Other keywords are settings, and override those of the TOML file `config`:
    `words={"dim": 50}`, or `**{"words.dim": 50}`.
    """
    parts = _parse_parts(only)
    gathered = gather_settings(existing_paths(config)[0] if config else None, settings)
    check_device(device)
    folder = ProjectFolder(Path(path).expanduser())
    folder.check_can_train()
    run = Run(folder, gathered, checked_seed(seed), thread_count(threads), device)
    if corpus is None and graph is None:
        raise SettingsError("There is nothing to train on. Give --corpus, --graph or both.")
    for given in (corpus, graph, names, aliases):
        if given is not None and not isinstance(given, Corpus | Graph):
            existing_paths(given)  # all at once, since reading one can take a while
    checked_graph = open_graph(graph, names, aliases, encoding, columns)
    checked_corpus = open_corpus(corpus, gathered.corpus, encoding, columns)

    if update:
        stages = _updates(run, checked_corpus, checked_graph, parts)
    else:
        stages = _outdated(_possible_stages(run, checked_corpus, checked_graph, parts))
    with folder.writing():
        for stage in stages:
            stage.train()
    if folder.has("encoder") and not folder.encoder_is_current():
        warn(f"the encoder is now out of date. {CATCH_UP}")
    return Project(path)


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
    run: Run, corpus: CheckedCorpus | None, graph: Graph | None, only: list[str] | None
) -> list[Stage]:
    stages: list[Stage] = []
    if corpus:
        stages.append(WordStage(run, corpus))
    if graph:
        fingerprint = graph_fingerprint(graph)
        stages += [EntityStage(run, graph, fingerprint), LinkerStage(run, graph, fingerprint)]
    stages = [stage for stage in stages if stage.part in (only or PARTS)]
    coming = {stage.part for stage in stages}
    has_knowledge = all(part in coming or run.folder.has(part) for part in ("entities", "linker"))
    if corpus and has_knowledge and "encoder" in (only or PARTS):
        stages.append(EncoderStage(run, corpus))
        coming.add("encoder")
    for part in PARTS:
        needs = f"needs {PART_INPUTS[part]}"
        if part == "encoder" and corpus and graph:
            needs = "needs the entities and the linker: add them to --only"
        if only and part in only and part not in coming:
            raise SettingsError(f"Training the {part} {needs}.")
        if not only and part not in coming and not run.folder.has(part):
            note(f"{part}: skipped, {needs}")
    return stages


def _updates(
    run: Run, corpus: CheckedCorpus | None, graph: Graph | None, only: list[str] | None
) -> list[Stage]:
    """Only words can go on training. Any other part would be replaced, so it is left alone."""
    if corpus is None or "words" not in (only or PARTS):
        raise SettingsError("--update goes on training the words alone. Give it a new --corpus.")
    if graph and only != ["words"]:
        fingerprint = graph_fingerprint(graph)
        if not run.folder.has("entities") or (
            run.folder.manifest("entities")["inputs"]["graph"] != fingerprint
        ):
            raise SettingsError(
                "--update goes on training the words alone, and this graph is new to the project.\n"
                "Leave out --graph here, and train on the whole graph in a run without --update."
            )
    if not run.folder.has("words"):
        raise SettingsError(f"{run.folder.path} has no words to update. Leave out --update.")
    if run.folder.has("encoder"):
        note("encoder: left as it is, since --update trains the words alone")
    stage = WordUpdateStage(run, corpus)
    if stage.is_done():
        note("words: up to date, having been trained on this text already")
        return []
    return [stage]


def _outdated(stages: list[Stage]) -> list[Stage]:
    outdated: list[Stage] = []
    for stage in stages:
        if stage.run.folder.has(stage.part):
            beneath = [other.part for other in outdated if other.part != "words"]
            rebuilt = isinstance(stage, EncoderStage) and beneath
            changes = [f"new {part}" for part in beneath] if rebuilt else stage.changes()
            if not changes:
                note(f"{stage.part}: up to date")
                continue
            if stage.run.folder.manifest(stage.part).get("updates"):
                changes.append("its updates are dropped")
            note(f"{stage.part}: will be replaced ({'; '.join(changes)})")
        if isinstance(stage, EncoderStage):
            stage.prepare(outdated)
        outdated.append(stage)
    return outdated
