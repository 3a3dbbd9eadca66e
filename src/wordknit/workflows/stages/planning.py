"""Planning a run without `--update`: each missing or stale part is trained anew."""

import json
from functools import partial
from typing import Any

from wordknit import store
from wordknit.checkpoint import Resumable
from wordknit.errors import SettingsError, first_line
from wordknit.progress import warn
from wordknit.project.plan import LEFT_AS_IT_IS, Plan, Step, effects_on_tasks, why_stale
from wordknit.project.state import Pointer, State
from wordknit.project.versions import Fill
from wordknit.project.writer import Writer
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
            plan.steps[part] = LEFT_AS_IT_IS if folder.has(part) else Step("skip", [lack])
            continue
        reasons = [f"new {beneath}" for beneath in stage.builds_on() if beneath in coming]
        if folder.has(part) and not reasons:
            reasons = ["--force"] if force else why_stale(folder, part, stage.wanted(), budget)
            if not reasons:
                plan.steps[part] = Step("keep", stage.remarks_if_kept())
                confirmed[part] = stage.wanted().keys()
                continue
        try:
            seconds = stage.prepare(coming)
        except SettingsError as error:
            if only or not stage.is_optional():
                raise
            warn(f"the {part} is skipped. {first_line(error)}")
            continue
        coming[part] = stage
        if folder.has(part):
            plan.steps[part] = Step("replace", reasons, seconds)
        else:
            plan.steps[part] = Step("train", [], seconds)
    plan.tasks = effects_on_tasks(folder, coming)
    jobs = [Job(stage.budget_share, partial(_train, stage)) for stage in coming.values()]
    return Work(plan, [Job(0, partial(_commit_recipe, plan, confirmed)), *jobs])


def _commit_recipe(plan: Plan, confirmed: dict[str, dict[str, str]], writer: Writer) -> None:
    """The recipe is committed first, so that `wordknit train DIR` goes on with a cut-off run."""
    state = writer.state.but(recipe=plan.recipe)
    for part, keys in confirmed.items():
        state = state.pointing(part, state.parts[part].but(keys=keys))
    if state.gist() != writer.state.gist():  # undo leads back to the run of such a checkpoint
        unfinished = {part: run for part, run in state.checkpoints.items() if part not in confirmed}
        state = state.but(checkpoints=unfinished)
    writer.commit(state)


def _train(stage: Stage, writer: Writer) -> None:
    part, wanted = stage.part, stage.wanted()
    run = wanted.record(is_ordered=True)
    checkpoint = writer.start_checkpoint(part, store.fingerprint([json.dumps(run, sort_keys=True)]))

    def save(fill: Fill, facts: dict[str, Any]) -> None:
        manifest = wanted.record() | facts | budget_record(part)
        manifest.setdefault("settings", wanted.asked)

        def saved() -> State:
            pointer = Pointer(version=writer.write(part, manifest, fill), keys=wanted.keys())
            return stage.pointed(writer.state, pointer)

        writer.finish(part, saved)

    stage.train(Resumable(checkpoint, run["inputs"]), save)
