"""`wordknit train`: change the recipe as asked, plan what that takes, and do it."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, overload

from wordknit.corpus import Corpus
from wordknit.errors import SettingsError, suggestion
from wordknit.formats.detection import Format, detect_format
from wordknit.formats.graphs.reading import Rows
from wordknit.formats.lines import PathLike, Paths, existing_paths
from wordknit.graph import Graph
from wordknit.progress import duration, note, warn
from wordknit.project.folder import ProjectFolder
from wordknit.project.project import Project
from wordknit.project.recipe import RETIRING, Input, Recipe, Role
from wordknit.project.state import PARTS
from wordknit.project.writer import Writer, check_is_free, writing
from wordknit.runtime.budget import Allowance, parse_budget, share_of_the_rest, within
from wordknit.runtime.cluster import Cluster
from wordknit.runtime.context import Runtime, process_group
from wordknit.runtime.devices import Device
from wordknit.settings.run import gather_settings, given_settings
from wordknit.settings.section import checked_seed
from wordknit.vectors import Vectors
from wordknit.workflows.agreement import check_all_agree, check_folder_is_shared, check_same_files
from wordknit.workflows.flags import Copies, given_inputs, reading_options
from wordknit.workflows.inputs import Inputs
from wordknit.workflows.stages.base import Run, Work
from wordknit.workflows.stages.planning import plan_training
from wordknit.workflows.update import plan_update
from wordknit.workflows.update.recording import refreshed

_TOLERATED_OVERRUN = 0.1


@overload
def train(path: PathLike, *, dry_run: Literal[True], **flags: Any) -> dict[str, Any]: ...
@overload
def train(path: PathLike, *, dry_run: Literal[False] = False, **flags: Any) -> Project: ...
def train(
    path: PathLike,
    *,
    corpus: Corpus | Paths | None = None,
    graph: Graph | Rows | None = None,
    names: Rows | None = None,
    aliases: Rows | None = None,
    language: str | None = None,
    entity_vectors: Vectors | PathLike | None = None,
    valid_triples: Graph | Rows | None = None,
    links: Paths | None = None,
    overrides: PathLike | None = None,
    retire_entities: PathLike | Iterable[str] | None = None,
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
) -> Project | dict[str, Any]:
    """Train every part that the recipe allows into the folder `path`, and return the project.

    The project remembers its inputs and settings. What is given here changes that recipe, and
    `forget` drops from it. Parts that are up to date are skipped. With `update`, the saved parts
    and tasks take in what is given. With `dry_run`, it returns the plan and changes nothing.
    Other keywords are settings, and override those of the TOML file `config`:
    `words={"dim": 50}`, or `**{"words.dim": 50}`.
    With `distributed`, the processes that torchrun started train together. All must make this call.
    """
    flags: dict[Role, Any] = {
        **{"corpus": corpus, "graph": graph, "names": names, "aliases": aliases},
        **{"entity-vectors": entity_vectors, "valid-triples": valid_triples},
        **{"links": links, "overrides": overrides},
        **{"retire-entities": retire_entities, "retire-triples": retire_triples},
    }
    flags = {role: value for role, value in flags.items() if value is not None}
    dropped = [forget] if isinstance(forget, str) else list(forget)
    with process_group(distributed, device) as cluster, ExitStack() as stack:
        parts, allowed = _parse_parts(only), parse_budget(budget)
        asked = given_settings(existing_paths(config)[0] if config else None, settings)
        runtime = Runtime.checked(threads, device, cluster)
        _check_combination(flags, dropped, update, force)
        folder = ProjectFolder(Path(path).expanduser())
        if cluster.is_leader:
            check_is_free(folder, is_to_write=not dry_run)

        state, copies = folder.state, Copies()
        recipe = state.recipe.moved_to(folder.path)
        for name in dropped:
            recipe = recipe.forgetting(name)
        recipe = _with_settings(recipe, asked, seed, language)
        reading = reading_options(encoding, columns)
        given = given_inputs(flags, reading, recipe, copies)
        recipe = recipe if update else _with_inputs(recipe, given, reading)

        gathered = gather_settings(None, recipe.settings)
        wants_graph = not {"entities", "linker"}.isdisjoint(parts or gathered.encoder.builds_on())
        inputs = Inputs(folder, recipe, copies, runtime, stack, wants_graph, dry_run)
        check_same_files(recipe, given, cluster)
        if not (update and given):  # such an update reads nothing else
            inputs = refreshed(inputs, but_for=given.values())
        run = Run(inputs, gathered)
        if update:
            work = plan_update(run, given, gather_settings(None, asked), parts)
        else:
            work = plan_training(run, parts, force, allowed.seconds)
        if dry_run:
            return work.plan.as_json()
        for line in work.plan.described():
            note(line)
        check_all_agree(run, work.plan, allowed)

        with writing(folder, "train --update" if update else "train", state, cluster) as writer:
            check_folder_is_shared(folder, cluster)
            if update or state.but(recipe=work.plan.recipe).gist() == state.gist():
                writer.go_on_with_last_command()
            copies.write(writer, work.plan.recipe)
            _do(work, writer, allowed)
        cluster.wait()  # all return the finished project
    return Project(path)


def _do(work: Work, writer: Writer, allowed: Allowance) -> None:
    """What one job leaves of its share of the budget goes to the later ones."""
    with within(allowed):
        for at, job in enumerate(work.jobs):
            shares = [later.budget_share for later in work.jobs[at:]]
            writer.cluster.wait()  # it may read what the leader has saved
            with within(share_of_the_rest(shares[0] / max(sum(shares), 1))):
                job.do(writer)
    if allowed.seconds_left() < -_TOLERATED_OVERRUN * allowed.seconds:
        warn(
            f"the run took {duration(-allowed.seconds_left())} more than its budget. Reading, "
            "loading, compiling and saving cannot be shortened."
        )


def _with_settings(
    recipe: Recipe, asked: dict[str, Any], seed: int | None, language: str | None
) -> Recipe:
    """A path among them becomes absolute, so that the recipe runs from any folder."""
    settings = gather_settings(None, recipe.settings | asked).of_training()
    for name in asked.keys() & settings.keys() & {"encoder.base", "encoder.lexicon"}:
        place = os.path.expanduser(settings[name])  # noqa: PTH111 (a hub's name is no path)
        if os.path.exists(place):  # noqa: PTH110
            settings[name] = os.path.realpath(place)
    if not isinstance(language, str | None):
        raise SettingsError(f"language must be a code such as 'en' or 'zh', not {language!r}.")
    seed = recipe.seed if seed is None else checked_seed(seed)
    return recipe.but(settings=settings, seed=seed, language=language or recipe.language)


def _with_inputs(recipe: Recipe, given: dict[Role, Input], reading: dict[str, Any]) -> Recipe:
    """With no file beside them, --encoding and --columns are for the recipe's own."""
    if reading and not given:
        given = {role: old.but(**reading) for role, old in recipe.inputs.items() if old.files}
    for role, new in given.items():
        updates, recipe = recipe.updates, recipe.replacing(role, new)
        if recipe.updates != updates:
            note(f"recipe: this --{role} also takes the place of what updates added to the last")
    if "corpus" in given and not recipe.inputs.get("graph", given["corpus"]).is_named:
        text = given["corpus"]  # a project from before recipes may have had a wiki's own graph
        if any(detect_format(path, text.encoding) == Format.MEDIAWIKI for path in text.paths):
            return recipe.but(
                inputs={role: old for role, old in recipe.inputs.items() if role != "graph"}
            )
    return recipe


def _check_combination(
    flags: Mapping[Role, Any], dropped: list[str], update: bool, force: bool
) -> None:
    if update and "entity-vectors" in flags:
        raise SettingsError("--entity-vectors replaces the entities, so leave out --update.")
    if update and (dropped or force):
        raise SettingsError("--forget and --force train parts anew, so leave out --update.")
    if not update and (retiring := [role for role in RETIRING if role in flags]):
        raise SettingsError(f"--{retiring[0]} changes a trained graph. Give it with --update.")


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
