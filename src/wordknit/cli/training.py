"""The commands `train` and `demo`, and the summary that they end with."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import wordknit
from wordknit.cli.audit import show_audit
from wordknit.cli.comparison import show_comparison
from wordknit.cli.options import (
    PATH,
    file_option,
    given_options,
    json_option,
    language_option,
    project_argument,
    reading_options,
    training_options,
)
from wordknit.cli.output import command_line, disk_line, encoder_title, show, show_json, with_links
from wordknit.cli.project import closing_report, show_report_path


@click.command()
@project_argument
@file_option(
    "--corpus", "Text, a table, a folder of those, or MediaWiki XML.", multiple=True, metavar="PATH"
)
@file_option(
    "--graph",
    "Rows of head, relation and tail; or OWL, RDF, OBO, Neo4j, KGX, Wikidata JSON or OpenKE.",
    multiple=True,
)
@file_option("--names", "Rows of id and name. Without it, ids are names.")
@file_option("--aliases", "Rows of id and another name.")
@file_option("--types", "Rows of id and type. An id may have several.")
@file_option("--descriptions", "Rows of id and text.")
@language_option
@file_option(
    "--entity-vectors",
    "Vectors from elsewhere, in a word2vec format, to use instead of training them.",
)
@file_option(
    "--valid-triples",
    "True triples outside the graph, to stop early on.  [default: a few of the graph's own]",
)
@file_option(
    "--links", "JSON Lines of text with gold mentions, for the linker to learn from.", multiple=True
)
@file_option(
    "--overrides", "For the linker: on each line a name to block, or NAME = ENTITY to link."
)
@click.option(
    "--update",
    is_flag=True,
    help="Add what is given to the saved parts and tasks. Alone: what the recipe's files hold now.",
)
@file_option("--retire-entities", "With --update: an id or name on each line.")
@file_option("--retire-triples", "With --update: triples that no longer hold.")
@click.option(
    "--forget",
    metavar="NAME",
    multiple=True,
    help="Drop an input or a setting from the recipe, such as aliases or words.dim. Repeatable.",
)
@click.option("--only", metavar="PARTS", help="Some of words,entities,linker,encoder.")
@click.option("--force", is_flag=True, help="Train parts anew even if they are up to date.")
@click.option("--dry-run", is_flag=True, help="Print the plan, and change nothing.")
@click.option("--budget", metavar="TIME", help="Fit the run into this time, such as 10m or 1h30m.")
@training_options
@reading_options
@json_option
def train(folder: Path, settings: dict[str, Any], as_json: bool, **options: Any) -> None:
    """Train every part that the inputs allow into DIR.

    DIR remembers its inputs and settings: a flag changes that part of the recipe.
    Parts that are up to date are skipped, and those that were cut off resume.
    Given a corpus and no graph, it extracts one. Files may be compressed.
    It ends by writing DIR/report.html. Under torchrun, all the processes train together.

    Example: wordknit train out --corpus docs/ --graph graph.csv
    """
    from wordknit.project.summary import summarise
    from wordknit.runtime.context import process_group
    from wordknit.settings.run import given_settings
    from wordknit.workflows.stages import all_sections

    if click.get_current_context().get_parameter_source("encoding") == ParameterSource.DEFAULT:
        del options["encoding"]  # the recipe's holds
    with process_group(True, options["device"] or "auto") as processes:
        settings = given_settings(None, settings, all_sections())  # or "seed" would be a keyword
        keywords = given_options(options | {"distributed": processes}) | settings
        result = wordknit.train(folder, **keywords)
    if processes.is_leader and options["dry_run"]:
        (show_json if as_json else _show_plan)(result)
    elif processes.is_leader:
        summary = summarise(result) | {"report": closing_report(folder)}
        (show_json if as_json else _show_summary)(summary)


def _show_plan(plan: Any) -> None:
    for line in plan["lines"]:
        show(line)
    show("Nothing was changed, since this is a dry run.")


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, default="wordknit-demo")
@training_options
@json_option
def demo(folder: Path, settings: dict[str, str], as_json: bool, **options: Any) -> None:
    """Train on the Human Phenotype Ontology and test whether its graph helps, in a few minutes.

    Example: wordknit demo my-demo
    """
    from wordknit.workflows.demo import run_demo

    def on_trained(summary: dict[str, Any]) -> None:
        if not as_json:
            _show_summary(summary)
            show("\nDoes the graph help to tell the body system of a term that was not trained on?")

    result, commands = run_demo(folder, settings, given_options(options), on_trained)
    result["report"] = closing_report(folder)
    if as_json:
        show_json(result)
        return
    show_comparison(result["comparison"])
    show_report_path(result["report"])
    show("\nTo bring your own examples, text and graph, change the files in the commands that ran:")
    for command in reversed(commands):
        show(f"  {command}")


def _show_summary(summary: dict[str, Any]) -> None:
    from wordknit.entities.model import described

    parts = summary["parts"]
    show(f"\nSaved in {summary['project']}")
    for name in ("words", "entities"):
        if part := parts.get(name):
            size = f"{part['count']:,} vectors of dim {part['settings']['dim']}"
            show(f"\n{name.title()}: {size}{_losses(part)}")
            if validation := part.get("validation"):
                show(f"  {described(validation)}")
            for example in part["examples"]:
                neighbours = " | ".join(near["name"] for near in example["similar"])
                show(f"  {example['name']}: {neighbours}")
    if (part := parts.get("linker")) and (part["audit"] or part["examples"]):
        show("\nLinks:")
        if part["audit"]:
            show_audit(part["audit"])
        for example in part["examples"]:
            show(f"  {with_links(example['text'], example['mentions'])}")
    if part := parts.get("encoder"):
        settings = part["settings"]
        steps = f"{settings['steps']:,} steps{_losses(part)}"
        steps = steps if settings["steps"] else "ready to fine-tune, with no pretraining"
        show(f"\nEncoder: {encoder_title(settings)} from {settings['base']}, {steps}")
        if part["held_out"]:
            _show_held_out(**part["held_out"])
        if part["out_of_date"]:
            show("  It is out of date: it keeps the earlier entity vectors that it learned from.")
    show(f"\n{disk_line(summary['disk'])}")
    show_report_path(summary.get("report"))
    show("\nTry next:")
    for arguments in _next_commands(summary["project"], parts):
        show(f"  {command_line(*arguments)}")


def _show_held_out(before: dict[str, Any], after: dict[str, Any]) -> None:
    names = [name for name in ("mlm", "nsp", "entity") if after.get(name) is not None]
    losses = ", ".join(f"{name} {before[name]:.2f} → {after[name]:.2f}" for name in names)
    show(f"  on held-out text: {losses}")
    rates = after.get("entity_accuracy", {}).items()
    if listed := ", ".join(f"{name} {rate:.2f}" for name, rate in rates if rate is not None):
        show(f"  share of its entities guessed right: {listed}")


def _losses(part: dict[str, Any]) -> str:
    return "".join(
        f", {name} {first:.2f} → {last:.2f}" for name, (first, last) in part["losses"].items()
    )


def _next_commands(project: str, parts: dict[str, Any]) -> list[list[str]]:
    commands = []
    if "words" in parts:
        commands.append(["similar", project, parts["words"]["examples"][0]["key"]])
    if "entities" in parts:
        entity = parts["entities"]["examples"][0]["name"]
        commands.append(["similar", project, entity, "--in", "entities"])
        if question := parts["entities"]["question"]:
            commands += [["complete", project, *question], ["suggest", project]]
    if "linker" in parts:
        examples = parts["linker"]["examples"]
        text = min((example["text"] for example in examples), key=len, default="Your text")
        names = (one["name"] for example in examples for one in example["mentions"])
        commands += [["link", project, text], ["lookup", project, next(names, "Your term")]]
        if "encoder" in parts and not parts["encoder"]["out_of_date"]:
            commands.append(["encode", project, text])
    elif "encoder" in parts:
        commands.append(["encode", project, "Your text"])
    for table in ("words", "entities"):
        if table in parts:
            return [*commands, ["export", project, table, f"{table}.txt"]]
    return commands
