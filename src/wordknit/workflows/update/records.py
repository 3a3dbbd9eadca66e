"""What an update writes of itself: into the recipe, a part's manifest and its pointer."""

from collections.abc import Iterable, Mapping
from typing import Any

from wordknit import store
from wordknit.project.recipe import GRAPH_ROLES, Input, Recipe, Role, Update
from wordknit.project.state import Pointer
from wordknit.settings.section import Section
from wordknit.workflows.inputs import Inputs
from wordknit.workflows.stages.base import Run


def sorted_out(
    recipe: Recipe, given: Mapping[Role, Input]
) -> tuple[Recipe, dict[Role, Input], dict[Role, Input]]:
    """Return the recipe with new digests, the given files that it has already, and the others.

    A graph's changes depend on their order, so a file of an earlier update counts as another.
    """
    known, others = dict[Role, Input](), dict[Role, Input]()
    for role, new in given.items():
        if role == "overrides":  # the new rules replace the earlier ones
            recipe, known[role] = recipe.but(inputs=recipe.inputs | {role: new}), new
            continue
        places = [recipe.inputs.get(role, Input())] if role in GRAPH_ROLES else recipe.all_of(role)
        paths = {file.path for place in places for file in place.files}
        again = {file.path: file for file in new.files if file.path in paths}
        if again:
            known[role] = new.but(files=list(again.values()))
            recipe = _with_digests(recipe, role, new.but(files=list(again.values())))
        if len(again) < len(new.files) or (new.kept and (role in GRAPH_ROLES or new not in places)):
            others[role] = new.but(files=[file for file in new.files if file.path not in again])
    return recipe, known, others


def with_update(recipe: Recipe, inputs: dict[Role, Input], change: str | None = None) -> Recipe:
    """Add an update. An earlier one whose file it uses again is left with its copy of the change.

    So a file that holds other additions each week loses none of them.
    """
    of_graph = {role: given for role, given in inputs.items() if role in GRAPH_ROLES}
    update = Update(inputs=inputs, change=change)
    is_repeated = any(of_graph.items() <= earlier.inputs.items() for earlier in recipe.updates)
    if (is_repeated and not change) or any(given.kept for given in of_graph.values()):
        update = update.without(GRAPH_ROLES)
    used = {path for role in GRAPH_ROLES for path in update.inputs.get(role, Input()).paths}

    def freed(earlier: Update) -> Update:
        paths = (path for role in GRAPH_ROLES for path in earlier.inputs.get(role, Input()).paths)
        return earlier if used.isdisjoint(paths) else earlier.without(GRAPH_ROLES)

    updates = [*map(freed, recipe.updates), update]
    return recipe.but(updates=[step for step in updates if step.inputs or step.change])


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


def in_step(
    pointer: Pointer, before: Inputs | None, after: Inputs, names: Iterable[str]
) -> Pointer:
    """A part that stood for the recipe `before` an update stands for it afterwards.

    Without `before`, the update has read the whole recipe.
    """
    held = [name for name in names if not before or pointer.keys.get(name) == before.key(name)]
    return pointer.but(keys=pointer.keys | {name: after.key(name) for name in held})


def _with_digests(recipe: Recipe, role: Role, given: Input) -> Recipe:
    files = {file.path: file for file in given.files}

    def renewed(inputs: dict[Role, Input]) -> dict[Role, Input]:
        if role not in inputs or files.keys().isdisjoint(file.path for file in inputs[role].files):
            return inputs
        return inputs | {
            role: given.but(files=[files.get(file.path, file) for file in inputs[role].files])
        }

    if role in GRAPH_ROLES:
        return recipe.but(inputs=renewed(recipe.inputs))
    updates = [update.but(inputs=renewed(update.inputs)) for update in recipe.updates]
    return recipe.but(inputs=renewed(recipe.inputs), updates=updates)
