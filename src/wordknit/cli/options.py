"""Arguments and options that several commands share."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import click

from wordknit.runtime.devices import DEVICES

Command: TypeAlias = Callable[..., Any]
Decorator: TypeAlias = Callable[[Command], Command]

PATH = click.Path(path_type=Path)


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


def together(*options: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def file_option(flag: str, help: str, metavar: str = "FILE", **more: Any) -> Decorator:
    help += " Repeatable." if more.get("multiple") else ""
    return click.option(flag, metavar=metavar, type=PATH, help=help, **more)


def choice_option(names: str, choices: Sequence[str], help: str) -> Decorator:
    """`names` is the flag, and after a space the parameter's name if that differs."""
    return click.option(*names.split(), type=click.Choice(choices, case_sensitive=False), help=help)


def top_option(default: int) -> Decorator:
    help = "How many to show."
    return click.option("--top", type=int, default=default, show_default=True, help=help)


project_argument = click.argument("folder", metavar="DIR", type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
threads_option = click.option("--threads", type=int, help="[default: all cores]")
language_option = click.option(
    "--language", metavar="CODE", help="Of the names in an RDF or Wikidata graph.  [default: en]"
)
device_option = choice_option(
    "--device", DEVICES, "auto takes a GPU if there is one.  [default: auto]"
)
running_device_option = click.option(
    "--device",
    type=click.Choice(DEVICES, case_sensitive=False),
    default="cpu",
    show_default=True,
    help="Where the network runs. auto takes a GPU if there is one.",
)
reading_options = together(
    click.option("--encoding", default="utf-8", show_default=True, help="Of the files read."),
    click.option(
        "--columns",
        metavar="[FILE:]ROLE=NAME",
        multiple=True,
        callback=_assignments,
        help="The header or number of the column for a role: "
        "text, head, relation, tail, id, name, alias, label and others. "
        "FILE, or a flag such as valid, limits it to that input. Repeatable.",
    ),
)
example_options = together(
    file_option(
        "--train",
        "Labelled examples: a table, JSON, an annotation tool's export, CoNLL(-U) or PubTator.",
        multiple=True,
        required=True,
    ),
    file_option("--valid", "Examples to stop early on.  [default: a tenth of --train]"),
)
training_options = together(
    file_option("--config", "Read settings from a file.", metavar="FILE.toml"),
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
)
