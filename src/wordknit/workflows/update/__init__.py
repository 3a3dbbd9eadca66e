"""`--update`: the saved parts take in new text and a changed graph, and the tasks go along."""

from dataclasses import replace

from wordknit.errors import SettingsError
from wordknit.progress import warn
from wordknit.project.plan import Plan, Step
from wordknit.project.recipe import Input, Role
from wordknit.settings.run import RunSettings
from wordknit.workflows.stages.base import Run, Work
from wordknit.workflows.update.knowledge import plan_knowledge
from wordknit.workflows.update.reach import UNCHANGED
from wordknit.workflows.update.words import plan_words


def plan_update(
    run: Run, given: dict[Role, Input], asked: RunSettings, only: list[str] | None
) -> Work:
    """Given no input, it takes in what the recipe's own files hold now.

    `asked` has this run's settings. The others come from the saved parts. An update's files join
    the recipe in the commit that takes them in, and not before.
    """
    folder, recipe = run.folder, run.inputs.recipe
    corpus = given.get("corpus")
    of_graph: dict[Role, Input] = {role: value for role, value in given.items() if role != "corpus"}
    has_words, has_graph = folder.has("words"), folder.has("entities") or folder.has("linker")
    wants_words = (bool(corpus) if given else has_words) and "words" in (only or ["words"])
    wants_graph = bool(of_graph) if given else has_graph
    wants_graph &= not {"entities", "linker"}.isdisjoint(only or ["linker"])
    if not wants_words and not wants_graph:
        raise SettingsError(
            "--update goes on from trained parts: the words with a new --corpus, and the entities "
            "and the linker with a new --graph, --names, --aliases, --links, --overrides or "
            "something to retire. Give one of those."
        )
    for is_missing, part, role in (
        (wants_words and not has_words, "words", "corpus"),
        (wants_graph and not has_graph, "entities", next(iter(of_graph), "graph")),
    ):
        if is_missing:
            raise SettingsError(
                f"{folder.path} has no {part} to update.\n"
                f"Leave out --{role} here, or train on it without --update."
            )

    if left_out := [
        role for role in given if not (wants_words if role == "corpus" else wants_graph)
    ]:
        warn(f"--{left_out[0]} is not for the parts of --only, so it is not taken in.")

    work = Work(Plan(recipe), [])
    work.plan.tasks = dict.fromkeys(folder.state.tasks, UNCHANGED)
    if wants_words:
        plan_words(_at(run, work), corpus, asked.words, work)
    if wants_graph:
        plan_knowledge(_at(run, work), of_graph, asked, work)
    if folder.has("encoder"):
        work.plan.steps.setdefault("encoder", Step("keep", ["left as it is"]))
    return work


def _at(run: Run, work: Work) -> Run:
    """Return the run with the recipe as far as it has been planned."""
    return replace(run, inputs=run.inputs.at(work.plan.recipe))
