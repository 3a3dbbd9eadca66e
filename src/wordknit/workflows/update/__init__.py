"""`--update`: train the saved parts further on new text or a changed graph, and keep the tasks."""

from dataclasses import replace
from typing import Any

from wordknit.errors import SettingsError
from wordknit.progress import warn
from wordknit.project.plan import LEFT_AS_IT_IS, UNAFFECTED, Plan
from wordknit.project.recipe import Input, Role
from wordknit.settings.run import gather_settings
from wordknit.workflows.stages import STAGES, all_sections
from wordknit.workflows.stages.base import Run, Work
from wordknit.workflows.update.entities_and_linker import plan_entities_and_linker
from wordknit.workflows.update.words import plan_words


def plan_update(
    run: Run, given: dict[Role, Input], settings: dict[str, Any], only: list[str] | None
) -> Work:
    """Given no input, it takes in what the recipe's own files hold now.

    `settings` are this run's. The others come from the saved parts. An update's files join
    the recipe in the commit that takes them in, and not before.
    """
    folder, corpus = run.folder, given.get("corpus")
    asked = gather_settings(None, settings, all_sections())
    graph_inputs: dict[Role, Input] = {role: given[role] for role in given if role != "corpus"}
    has_words, has_graph = folder.has("words"), folder.has("entities") or folder.has("linker")
    wants_words = (bool(corpus) if given else has_words) and "words" in (only or ["words"])
    wants_graph = bool(graph_inputs) if given else has_graph
    wants_graph &= not {"entities", "linker"}.isdisjoint(only or ["linker"])
    if not wants_words and not wants_graph:
        raise SettingsError(
            "--update goes on from trained parts: the words with a new --corpus, and the entities "
            "and the linker with a new --graph, --names, --aliases, --types, --descriptions, "
            "--links, --overrides or something to retire. Give one of those."
        )
    for is_missing, part, role in (
        (wants_words and not has_words, "words", "corpus"),
        (wants_graph and not has_graph, "entities", next(iter(graph_inputs), "graph")),
    ):
        if is_missing:
            raise SettingsError(
                f"{folder.path} has no {part} to update.\n"
                f"Leave out --{role} here, or train on it without --update."
            )

    left_out = [role for role in given if not (wants_words if role == "corpus" else wants_graph)]
    if left_out:
        warn(f"--{left_out[0]} is not for the parts of --only, so it is not taken in.")

    work = Work(Plan(run.inputs.recipe, tasks=dict.fromkeys(folder.state.tasks, UNAFFECTED)), [])
    if wants_words:
        plan_words(run, corpus, asked.words, work)
    if wants_graph:
        run = replace(run, inputs=run.inputs.at(work.plan.recipe))  # with the words' corpus
        plan_entities_and_linker(run, graph_inputs, asked, work)
    for stage in STAGES:
        if folder.has(stage.part) and stage.part not in ("words", "entities", "linker"):
            work.plan.steps.setdefault(stage.part, LEFT_AS_IT_IS)
    return work
