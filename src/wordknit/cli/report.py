"""The command that writes the report, and the writing of it that ends a training."""

from pathlib import Path

import click

import wordknit
from wordknit.cli.options import json_option, project_argument
from wordknit.cli.output import show, show_json
from wordknit.errors import first_line
from wordknit.progress import warn


@click.command()
@project_argument
@json_option
def report(folder: Path, as_json: bool) -> None:
    """Write DIR/report.html: maps, losses, the linker's audit and comparisons on one page.

    The page needs no network. `train` and `demo` write it too.

    Example: wordknit report out
    """
    path = str(wordknit.report(folder))
    if as_json:
        show_json({"path": path})
    else:
        show(path)


def closing_report(folder: Path) -> str | None:
    """Return the report's path, or None: the training is saved, whatever becomes of its report."""
    try:
        return str(wordknit.report(folder))
    except Exception as error:
        warn(f"the report was not written. {first_line(error) or type(error).__name__}")
        return None


def show_report_path(path: str | None) -> None:
    if path:
        show(f"\nThe report, to open in a browser: {path}")
