"""The commands that train."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import wordknit
from wordknit.cli.comparison import compare, compared, show_comparison
from wordknit.cli.options import (
    PATH,
    given_options,
    json_option,
    language_option,
    project_argument,
    reading_options,
    training_options,
)
from wordknit.cli.output import command_line, show, show_json
from wordknit.cli.report import closing_report, show_report_path
from wordknit.cli.summary import show_summary


@click.command()
@project_argument
@click.option(
    "--corpus",
    metavar="PATH",
    type=PATH,
    multiple=True,
    help="Text, a table, a folder of those, or MediaWiki XML. Repeatable.",
)
@click.option(
    "--graph",
    metavar="FILE",
    type=PATH,
    multiple=True,
    help="Rows of head, relation and tail; or RDF, OBO, Wikidata JSON or OpenKE. Repeatable.",
)
@click.option(
    "--names", metavar="FILE", type=PATH, help="Rows of id and name. Without it, ids are names."
)
@click.option("--aliases", metavar="FILE", type=PATH, help="Rows of id and another name.")
@language_option
@click.option(
    "--entity-vectors",
    metavar="FILE",
    type=PATH,
    help="Vectors from elsewhere, in a word2vec format, to use instead of training them.",
)
@click.option(
    "--valid-triples",
    metavar="FILE",
    type=PATH,
    help="True triples outside the graph, to stop early on.  [default: a few of the graph's own]",
)
@click.option(
    "--links",
    metavar="FILE",
    type=PATH,
    multiple=True,
    help="JSON Lines of text with gold mentions, for the linker to learn from. Repeatable.",
)
@click.option(
    "--overrides",
    metavar="FILE",
    type=PATH,
    help="For the linker: on each line a name to block, or NAME = ENTITY to link.",
)
@click.option(
    "--update",
    is_flag=True,
    help="Add what is given to the saved parts and tasks. Alone: what the recipe's files hold now.",
)
@click.option(
    "--retire-entities",
    metavar="FILE",
    type=PATH,
    help="With --update: an id or name on each line.",
)
@click.option(
    "--retire-triples",
    metavar="FILE",
    type=PATH,
    help="With --update: triples that no longer hold.",
)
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
    from wordknit.runtime.context import process_group
    from wordknit.settings.run import given_settings

    if click.get_current_context().get_parameter_source("encoding") == ParameterSource.DEFAULT:
        del options["encoding"]  # the recipe's holds
    with process_group(True, options["device"] or "auto") as processes:
        settings = given_settings(None, settings)  # or "threads" would pass for a keyword
        keywords = given_options(options | {"distributed": processes}) | settings
        result = wordknit.train(folder, **keywords)
    if processes.is_leader and options["dry_run"]:
        (show_json if as_json else _show_plan)(result)
    elif processes.is_leader:
        summary = _summary(result) | {"report": closing_report(folder)}
        (show_json if as_json else show_summary)(summary)


def _show_plan(plan: Any) -> None:
    for line in plan["lines"]:
        show(line)
    show("Nothing was changed, since this is a dry run.")


def _summary(project: "wordknit.Project") -> dict[str, Any]:
    from wordknit.project.summary import summarise

    return summarise(project)


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, default="wordknit-demo")
@training_options
@json_option
@click.pass_context
def demo(
    context: click.Context, /, folder: Path, settings: dict[str, str], as_json: bool, **options: Any
) -> None:
    """Train on the Human Phenotype Ontology and test whether its graph helps, in a few minutes.

    Example: wordknit demo my-demo
    """
    from wordknit.demo import DEMO_SETTINGS, task_files, write_demo_files
    from wordknit.settings.run import given_settings

    # The user's own config file takes the place of the demo's settings.
    chosen = ({} if options["config"] else DEMO_SETTINGS) | settings
    for_task = {name: own for name, own in chosen.items() if name.lower().startswith("finetune.")}
    for_training = {name: own for name, own in chosen.items() if name not in for_task}
    commands = []

    def run(
        command: click.Command, flags: dict[str, Any], values: dict[str, str]
    ) -> dict[str, Any]:
        """Print the command, and return its arguments as it would parse them."""
        arguments = [str(folder)]
        for flag, value in (flags | options).items():
            arguments += [] if value is None else [f"--{flag}", str(value)]
        for name, value in values.items():
            arguments += ["--set", f"{name}={value}"]
        commands.append(command_line(command.name, *arguments))
        show(f"\nRunning:\n  {commands[-1]}\n", err=True)
        parsed = command.make_context(command.name, arguments, parent=context).params
        return {name: value for name, value in parsed.items() if name != "as_json"}

    flags = run(train, write_demo_files(folder), for_training)
    keywords = given_settings(None, flags.pop("settings")) | given_options(flags)
    summary = _summary(wordknit.train(keywords.pop("folder"), **keywords))
    if not as_json:
        show_summary(summary)
        show("\nDoes the graph help to tell the body system of a term that was not trained on?")
    comparison = compared(**run(compare, {**task_files(folder), "seeds": 1}, for_task))
    report = closing_report(folder)
    if as_json:
        show_json(summary | {"comparison": comparison, "report": report})
        return
    show_comparison(comparison)
    show_report_path(report)
    show("\nTo bring your own examples, text and graph, change the files in the commands that ran:")
    for command in reversed(commands):
        show(f"  {command}")
