"""A run without `--update`: each part that falls short of the recipe is trained anew."""

import json
from functools import partial
from typing import Any

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.errors import SettingsError, first_line
from wordknit.progress import warn
from wordknit.project.folder import ProjectFolder
from wordknit.project.plan import Plan, Step, has_earlier_graph, reasons_to_train
from wordknit.project.state import Pointer, State, task_part
from wordknit.project.versions import Fill
from wordknit.project.writer import Writer, model_folder_problem
from wordknit.workflows.stages import STAGES
from wordknit.workflows.stages.base import Job, Run, Stage, Work, budget_record


def plan_training(run: Run, only: list[str] | None, force: bool, budget: float) -> Work:
    folder, plan = run.folder, Plan(run.inputs.recipe)
    if not run.inputs.recipe.inputs.keys() & {"corpus", "graph", "entity-vectors"}:
        raise SettingsError("There is nothing to train on. Give --corpus, --graph or both.")
    run.inputs.check_combination()
    coming, confirmed = dict[str, Stage](), dict[str, dict[str, str]]()
    for stage in (kind(run) for kind in STAGES if kind.part in (only or [kind.part])):
        part = stage.part
        if lack := stage.lacks([*folder.state.parts, *coming]):
            if only:
                raise SettingsError(f"Training the {part} {lack}.")
            plan.steps[part] = (
                Step("keep", ["left as it is"]) if folder.has(part) else Step("skip", [lack])
            )
            continue
        reasons = [f"new {beneath}" for beneath in stage.builds_on() if beneath in coming]
        if folder.has(part) and not reasons:
            reasons = (
                ["--force"] if force else reasons_to_train(folder, part, stage.wanted(), budget)
            )
            if not reasons:
                plan.steps[part], confirmed[part] = _kept(folder, part), stage.wanted().keys()
                continue
        try:
            seconds = stage.prepare(coming)
        except SettingsError as error:
            if part != "encoder" or not _is_encoder_unasked(run, only):
                raise
            warn(f"the encoder is skipped. {first_line(error)}")
            continue
        coming[part] = stage
        is_new = not folder.has(part)
        plan.steps[part] = (
            Step("train", [], seconds) if is_new else Step("replace", reasons, seconds)
        )
    whole = _whole_versions_of_tasks(folder)
    plan.tasks = {name: _meaning(folder, name, coming, whole) for name in folder.state.tasks}
    jobs = [Job(stage.budget_share, partial(_train, stage)) for stage in coming.values()]
    return Work(plan, [Job(0, partial(_remember, plan, confirmed)), *jobs])


def _kept(folder: ProjectFolder, part: str) -> Step:
    if part == "encoder" and (problem := model_folder_problem(folder)):
        return Step("keep", [f"{problem}, and will be made again from the saved version"])
    return Step("keep")


def _is_encoder_unasked(run: Run, only: list[str] | None) -> bool:
    """Whoever gave only a corpus may want only its words."""
    inputs = run.inputs
    if (
        only
        or run.settings.encoder.given()
        or "graph" in inputs.recipe.inputs
        or not inputs.has_graph()
    ):
        return False
    return inputs.graph.is_extracted


def _whole_versions_of_tasks(folder: ProjectFolder) -> set[str]:
    """Check each once: that reads every byte, and tasks mostly share a table and a linker."""
    pointers = (folder.pointer(task_part(name)) for name in folder.state.tasks)
    versions = {version for pointer in pointers for version in pointer.versions()}
    return set(filter(folder.is_whole, versions))


def _meaning(folder: ProjectFolder, name: str, coming: dict[str, Stage], whole: set[str]) -> str:
    part = task_part(name)
    pointer = folder.pointer(part)
    if not whole.issuperset(pointer.versions()):
        return "it or its graph is damaged; `wordknit finetune` makes it again"
    takes_entities = "entities" in folder.manifest(part)["inputs"]
    if takes_entities and not pointer.entities:
        return "out of date, as before; `wordknit finetune` makes it again"
    used = ["entities", "linker", "encoder"] if takes_entities else ["encoder"]
    if replaced := [beneath for beneath in used if beneath in coming]:
        listed = " and ".join(filter(None, [", ".join(replaced[:-1]), replaced[-1]]))
        way = "`wordknit finetune`" if "encoder" in coming else "a new encoder and `finetune`"
        return f"answers as before, with the {listed} that it learned from, until {way}"
    return "answers as before" + ", with its earlier graph" * has_earlier_graph(folder, part)


def _remember(plan: Plan, confirmed: dict[str, dict[str, str]], writer: Writer) -> None:
    """The recipe is committed first, so that `wordknit train DIR` goes on with a cut-off run."""
    state = writer.state.but(recipe=plan.recipe)
    for part, keys in confirmed.items():
        state = state.pointing(part, state.parts[part].but(keys=keys))
    if state.gist() != writer.state.gist():  # undo leads back to the run of such a checkpoint
        unfinished = state.checkpoints.items()
        state = state.but(
            checkpoints={part: run for part, run in unfinished if part not in confirmed}
        )
    writer.commit(state)


def _train(stage: Stage, writer: Writer) -> None:
    part, wanted = stage.part, stage.wanted()
    run = wanted.record(is_ordered=True)
    checkpoint = writer.start_checkpoint(part, store.fingerprint([json.dumps(run, sort_keys=True)]))

    def save(fill: Fill, facts: dict[str, Any]) -> None:
        manifest = wanted.record() | facts | budget_record(part)

        def saved() -> State:
            pointer = Pointer(version=writer.write(part, manifest, fill), keys=wanted.keys())
            return stage.pointed(writer.state, pointer)

        writer.finish(part, saved)

    stage.train(Resumable(checkpoint, run["inputs"]), save)
