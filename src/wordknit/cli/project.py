"""The commands that manage a project folder: `undo`, `remove`, `report` and `export`."""

from pathlib import Path
from typing import Any

import click

import wordknit
from wordknit.cli.options import PATH, choice_option, given_options, json_option, project_argument
from wordknit.cli.output import command_line, disk_line, show, show_json
from wordknit.errors import first_line
from wordknit.progress import warn
from wordknit.project_layout import REPORT

_PARTS = ["words", "entities", "relations", "encoder"]
_FORMATS = ["word2vec", "word2vec-binary", "fasttext", "parquet", "csv", "projector", "onnx"]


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
    if (folder.expanduser() / REPORT).exists():
        closing_report(folder)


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


@click.command()
@project_argument
@click.argument("table", type=click.Choice(_PARTS, case_sensitive=False))
@click.argument("out", type=PATH)
@choice_option("--format", _FORMATS, "onnx is for the encoder.  [default: by OUT's ending]")
@click.option("--int8", is_flag=True, help="With onnx: 8-bit weights, for speed on a CPU.")
@click.option("--underscores", is_flag=True, help="In word2vec, write spaces in keys as _.")
@click.option("--task", metavar="NAME", help="With encoder: export this fine-tuned task.")
@click.option(
    "--allow-extracted", is_flag=True, help="With encoder: share a graph made from the corpus."
)
@click.option("--overwrite", is_flag=True, help="Replace any file, or an earlier export's folder.")
@json_option
def export(folder: Path, table: Any, out: Path, as_json: bool, **options: Any) -> None:
    """Write vectors for other tools, or the encoder or a task as a model that runs by itself.

    Example: wordknit export out entities entities.parquet
    """
    from wordknit.workflows.export import export_and_describe

    result, lines = export_and_describe(folder, table, out, **given_options(options))
    if as_json:
        show_json(result)
    else:
        show("\n".join(lines))
