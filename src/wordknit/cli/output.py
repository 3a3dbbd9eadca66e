"""Writing results, for people and as JSON."""

import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

import click

from wordknit.progress import counted, printable, size_on_disk

INTERRUPTED = 130  # the exit status after Ctrl-C
NO_ANSWER = "  blank, so no answer"


def show(text: str = "", *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def show_json(value: Any) -> None:
    click.echo(json.dumps(value))


def command_line(*arguments: object) -> str:
    """Return a command that can be pasted into a shell, whatever the arguments hold."""
    return shlex.join(["wordknit", *map(str, arguments)])


def labelled(key: str, name: str) -> str:
    return name if key.replace("_", " ") == name or key == name else f"{name} ({key})"


def link_target(written: str, name: str) -> str:
    """Return " → Bob Dylan" for "Dylan", and nothing for the name itself."""
    return "" if written.lower() == name.lower() else f" → {name}"


def with_links(text: str, mentions: Iterable[Mapping[str, Any]]) -> str:
    """Mark each mention in its text: "[Dylan → Bob Dylan] sang", or "[Bob Dylan] sang"."""
    marked, at = [], 0
    for mention in mentions:
        written = text[mention["start"] : mention["end"]]
        target = link_target(written, mention["name"])
        marked += [text[at : mention["start"]], f"[{written}{target}]"]
        at = mention["end"]
    return "".join([*marked, text[at:]])


def encoder_title(settings: Mapping[str, Any]) -> str:
    masking = "" if settings["masking"] == "token" else f" with {settings['masking']} masking"
    return f"{settings['architecture'].upper()}{masking}"


def disk_line(disk: Mapping[str, int]) -> str:
    line = f"Its versions take {size_on_disk(disk['current'])}"
    if not disk["undo_steps"] and not disk["undo"]:
        return f"{line}."
    steps = counted(disk["undo_steps"], "step")
    return f"{line}, and those kept for undo ({steps}) another {size_on_disk(disk['undo'])}."


def show_row(row_id: str | int | None, text: str) -> None:
    show(text if row_id is None else f"{row_id}\t{text}")


def show_json_row(row_id: str | int | None, answer: dict[str, Any]) -> None:
    show_json(answer if row_id is None else {"id": row_id} | answer)
