"""The command that shows how a file is read, or what a project holds."""

from pathlib import Path
from textwrap import indent
from typing import Any

import click

import wordknit
from wordknit.cli.options import (
    PATH,
    choice_option,
    given_options,
    json_option,
    language_option,
    reading_options,
)
from wordknit.cli.output import disk_line, show, show_json
from wordknit.errors import excerpt
from wordknit.progress import counted, size_on_disk

_KINDS = [
    *("graph", "names", "aliases", "types", "descriptions"),
    *("corpus", "examples", "vectors", "pairs", "analogies"),
]
_LONGEST_ID = 50
_TELLING_SETTINGS = ("architecture", "objective", "model", "dim", "base", "steps", "epochs")


@click.command()
@click.argument("path", type=PATH)
@choice_option("--as kind", _KINDS, "What to read it as.  [default: what it looks like]")
@language_option
@reading_options
@json_option
def inspect(path: Path, as_json: bool, **options: Any) -> None:
    """Show how a file is read and what is skipped, or what a project holds.

    Example: wordknit inspect graph.xlsx
    """
    result = wordknit.inspect(path, **given_options(options))
    (show_json if as_json else _show_project if result["kind"] == "project" else _show_file)(result)


def _show_file(result: dict[str, Any]) -> None:
    task = f" of {result['task']}" if "task" in result else ""
    show(f"{result['path']}: {result['kind']}{task}, read as {result['format']}")
    if result["columns"]:
        show("Columns: " + ", ".join(f"{role} = {at}" for role, at in result["columns"].items()))
    show("Counts: " + ", ".join(f"{what} {count:,}" for what, count in result["counts"].items()))
    show("\nFirst rows:")
    for row in result["rows"]:
        show("  " + "  ".join(_cell(role, value) for role, value in row.items()))
    show("\nSkipped:" if result["skipped"] else "\nNothing was skipped.")
    for reason, count in result["skipped"].items():
        show(f"  {reason}: {count:,}")


def _cell(role: str, value: str | float | list[object]) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(str, value[:12]))}{', …' * (len(value) > 12)})"
    if isinstance(value, float):
        return str(value)
    if role in ("head", "relation", "tail", "id") and len(value) > _LONGEST_ID:
        value = f"{value[:15]}…{value[15 - _LONGEST_ID :]}"  # IRIs differ in their ends
    return excerpt(value)


def _show_project(result: dict[str, Any]) -> None:
    show(f"{result['path']}: a project")
    tasks = {f"task {name}": part for name, part in result["tasks"].items()}
    for name, part in (result["parts"] | tasks).items():
        facts = [part["state"]]
        if "count" in part:
            facts.append(f"{part['count']:,} {'words' if name == 'words' else 'entities'}")
        if settings := part.get("settings"):
            facts += [f"{key} {settings[key]}" for key in _TELLING_SETTINGS if settings.get(key)]
            facts.append(size_on_disk(part["bytes"]))
        if part.get("types"):
            facts.append(counted(part["types"], "type"))
        if part.get("descriptions"):
            facts.append(counted(part["descriptions"], "description"))
        if part.get("hierarchy"):
            facts.append(f"hierarchy {' + '.join(part['hierarchy'])}")
        if part.get("has_earlier_graph"):
            facts.append("with earlier entity vectors")
        show(f"  {name}: {', '.join(facts)}")
        if "problem" in part:
            show(indent(part["problem"], "    "))
        if part["has_checkpoint"]:
            show("    Its training is under way, or was cut off: the same command goes on with it.")
    if result["flags"]:
        show("\nIts recipe, which `wordknit train DIR` runs again:")
        show(indent("\n".join(result["flags"]), "  "))
    show(f"\n{disk_line(result['disk'])}")
