"""`wordknit train`: change the recipe, plan, and train and commit each stage."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, overload

from wordknit.corpus import Corpus
from wordknit.formats.files import PathLike
from wordknit.formats.tables.memory import Rows
from wordknit.graph import Graph
from wordknit.progress import duration, note, warn
from wordknit.project.folder import ProjectFolder
from wordknit.project.project import Project
from wordknit.project.recipe import Input, Recipe, Role
from wordknit.project.writer import check_is_free, writing
from wordknit.results.projects import TrainingPlan
from wordknit.runtime.budget import Allowance, share_of_the_rest, within
from wordknit.runtime.cluster import Cluster
from wordknit.runtime.context import Runtime, process_group
from wordknit.runtime.devices import Device
from wordknit.settings.run import gather_settings
from wordknit.vectors import Vectors
from wordknit.workflows.cluster_checks import (
    check_folder_is_shared,
    check_same_files,
    check_same_plan,
)
from wordknit.workflows.inputs.reader import Inputs
from wordknit.workflows.stages import all_sections
from wordknit.workflows.stages.base import Run
from wordknit.workflows.stages.planning import plan_training
from wordknit.workflows.train_flags import TrainFlags
from wordknit.workflows.update import plan_update
from wordknit.workflows.update.provenance import with_edited_files

_TOLERATED_OVERRUN = 0.1


@overload
def train(path: PathLike, *, dry_run: Literal[True], **flags: Any) -> TrainingPlan: ...
@overload
def train(path: PathLike, *, dry_run: Literal[False] = False, **flags: Any) -> Project: ...
def train(
    path: PathLike,
    *,
    corpus: Corpus | Rows | None = None,
    graph: Graph | Rows | None = None,
    names: Rows | None = None,
    aliases: Rows | None = None,
    types: Rows | None = None,
    descriptions: Rows | None = None,
    language: str | None = None,
    entity_vectors: Vectors | PathLike | None = None,
    valid_triples: Graph | Rows | None = None,
    links: Rows | None = None,
    overrides: Rows | None = None,
    retire_entities: Rows | None = None,
    retire_triples: Graph | Rows | None = None,
    forget: str | Iterable[str] = (),
    only: str | Iterable[str] | None = None,
    update: bool = False,
    force: bool = False,
    dry_run: bool = False,
    budget: str | None = None,
    config: PathLike | None = None,
    seed: int | None = None,
    threads: int | None = None,
    device: Device = "auto",
    distributed: bool | Cluster = False,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    **settings: Any,
) -> Project | TrainingPlan:
    """Train every part that the recipe allows into the folder `path`, and return the project.

    The project remembers its inputs and settings. What is given here changes that recipe, and
    `forget` drops from it. Parts that are up to date are skipped. With `update`, the saved parts
    and tasks take in what is given. With `dry_run`, it returns the plan and changes nothing.
    Other keywords are settings, and override those of the TOML file `config`:
    `words={"dim": 50}`, or `**{"words.dim": 50}`.
    With `distributed`, the processes that torchrun started train together. All must make this call.
    """
    with process_group(distributed, device) as cluster, ExitStack() as cleanup:
        flags, runtime = TrainFlags(locals()), Runtime.checked(threads, device, cluster)
        folder = ProjectFolder(Path(path).expanduser())
        check_is_free(folder, cluster, is_to_write=not dry_run)
        before = folder.state

        # 1. Change the recipe as the flags say.
        recipe, given = flags.applied_to(before.recipe.moved_to(folder.path))
        run = _start_run(folder, recipe, given, flags, runtime, cleanup)

        # 2. Plan: compare the recipe with what each saved part was made from.
        if update:
            work = plan_update(run, given, flags.settings, flags.only)
        else:
            work = plan_training(run, flags.only, force, flags.budget.seconds)
        if dry_run:
            return TrainingPlan(work.plan.as_json())
        for line in work.plan.described():
            note(line)
        check_same_plan(work.plan, flags.budget.seconds, runtime)

        # 3. Train each stage. Each commits its part, so a run that is cut off keeps those.
        command = "train --update" if update else "train"
        with writing(folder, command, before, cluster) as writer, within(flags.budget):
            check_folder_is_shared(folder, cluster)
            if update or before.but(recipe=work.plan.recipe).gist() == before.gist():
                writer.resume_last_command()
            flags.copies.write(writer, work.plan.recipe)
            for job, share in work.with_budget_shares():
                cluster.barrier()  # a job may read what the leader has saved
                with within(share_of_the_rest(share)):
                    job.do(writer)
            _warn_of_overrun(flags.budget)
        cluster.barrier()  # all return the finished project
    return Project(path)


def _start_run(
    folder: ProjectFolder,
    recipe: Recipe,
    given: dict[Role, Input],
    flags: TrainFlags,
    runtime: Runtime,
    cleanup: ExitStack,
) -> Run:
    """Gather what the stages share. They read each input only when they need it."""
    check_same_files(recipe, given, runtime.cluster)
    settings = gather_settings(None, recipe.settings, all_sections())
    wants_graph = not {"entities", "linker"}.isdisjoint(flags.only or settings.encoder.builds_on())
    inputs = Inputs(folder, recipe, flags.copies, runtime, cleanup, wants_graph, flags.is_dry_run)
    if flags.is_update and given:  # such an update reads nothing else
        return Run(inputs, settings)
    return Run(with_edited_files(inputs, but_for=given.values()), settings)


def _warn_of_overrun(budget: Allowance) -> None:
    if budget.seconds_left() < -_TOLERATED_OVERRUN * budget.seconds:
        warn(
            f"the run took {duration(-budget.seconds_left())} more than its budget. Reading, "
            "loading, compiling and saving cannot be shortened."
        )
