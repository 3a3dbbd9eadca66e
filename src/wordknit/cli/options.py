"""Arguments and options that several commands share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)

project_argument = click.argument("folder", metavar="DIR", type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
threads_option = click.option("--threads", type=int, help="[default: all cores]")
language_option = click.option(
    "--language", metavar="CODE", help="Of the names in an RDF or Wikidata graph.  [default: en]"
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False),
    help="auto takes a GPU if there is one.  [default: auto]",
)


def _assignments(
    _: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str]:
    pairs = [item.partition("=") for item in given]
    for key, equals, _value in pairs:
        if not equals:
            raise click.BadParameter(f"{key!r} should have the form {option.metavar}.")
    return {key.strip(): value.strip() for key, _equals, value in pairs}


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the flags that were not given, so that the library's defaults hold."""
    return {name: value for name, value in options.items() if value not in (None, ())}


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def reading_options(command: Command) -> Command:
    return _together(
        click.option("--encoding", default="utf-8", show_default=True, help="Of the files read."),
        click.option(
            "--columns",
            metavar="ROLE=NAME",
            multiple=True,
            callback=_assignments,
            help="The header or number of the column for a role: "
            "text, head, relation, tail, id, name, alias, label and others. Repeatable.",
        ),
    )(command)


def example_options(command: Command) -> Command:
    return _together(
        click.option(
            "--train",
            metavar="FILE",
            type=PATH,
            multiple=True,
            required=True,
            help="Labelled examples: a table, JSON, CoNLL or SemEval-2010. Repeatable.",
        ),
        click.option(
            "--valid",
            metavar="FILE",
            type=PATH,
            help="Examples to stop early on.  [default: a tenth of --train]",
        ),
    )(command)


def training_options(command: Command) -> Command:
    return _together(
        click.option("--config", metavar="FILE.toml", type=PATH, help="Read settings from a file."),
        click.option(
            "--set",
            "settings",
            metavar="KEY=VALUE",
            multiple=True,
            callback=_assignments,
            help="A setting, such as words.dim=300 or encoder.steps=200. Repeatable.",
        ),
        click.option("--seed", type=int, help="Of all random choices.  [default: 0]"),
        threads_option,
        device_option,
    )(command)
