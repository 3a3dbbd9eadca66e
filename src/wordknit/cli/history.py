"""The commands that take back a change, and free what is kept for that."""

from pathlib import Path
from typing import Any

import click

import wordknit
from wordknit.cli.options import json_option, project_argument
from wordknit.cli.output import command_line, disk_line, show, show_json
from wordknit.cli.report import closing_report


@click.command()
@project_argument
@click.option("--redo", is_flag=True, help="Take back the last undo.")
@json_option
def undo(folder: Path, redo: bool, as_json: bool) -> None:
    """Go back to before the last command that changed the project. It keeps three such steps.

    Example: wordknit undo out
    """
    result = wordknit.undo(folder, redo=redo)
    _renew_report(folder)
    if as_json:
        show_json(result)
        return
    show(f"{'Redid' if redo else 'Took back'} `{result['command']}`.")
    for title, key in (("Restored", "restored"), ("Removed", "removed")):
        if result[key]:
            show(f"  {title}: {', '.join(result[key])}")
    show(disk_line(result["disk"]))
    if not redo:
        show(f"Until the next change, `{command_line('undo', folder, '--redo')}` brings it back.")


@click.command()
@project_argument
@click.option("--task", metavar="NAME", multiple=True, help="A task to remove. Repeatable.")
@click.option("--history", is_flag=True, help="Delete all that is kept for undo, for good.")
@json_option
def remove(folder: Path, as_json: bool, **options: Any) -> None:
    """Remove a task, or free the disk that earlier versions take.

    Example: wordknit remove out --task topics
    """
    result = wordknit.remove(folder, **options)
    _renew_report(folder)
    if as_json:
        show_json(result)
        return
    for name in result["removed"]:
        show(f"Removed the task {name}.")
    show(disk_line(result["disk"]))


def _renew_report(folder: Path) -> None:
    if (folder.expanduser() / "report.html").exists():
        closing_report(folder)
