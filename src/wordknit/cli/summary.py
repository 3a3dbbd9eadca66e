"""The closing summary of a training run."""

from typing import Any

from wordknit.cli.audit import show_audit
from wordknit.cli.output import command_line, disk_line, encoder_title, show, with_links
from wordknit.cli.report import show_report_path


def show_summary(summary: dict[str, Any]) -> None:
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
    if rates := {
        name: own for name, own in after.get("entity_accuracy", {}).items() if own is not None
    }:
        listed = ", ".join(f"{name} {own:.2f}" for name, own in rates.items())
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
        commands.append(
            ["similar", project, parts["entities"]["examples"][0]["name"], "--in", "entities"]
        )
        if question := parts["entities"]["question"]:
            commands.append(["complete", project, *question])
    if "linker" in parts:
        text = min(
            (example["text"] for example in parts["linker"]["examples"]),
            key=len,
            default="Your text",
        )
        commands.append(["link", project, text])
        if "encoder" in parts and not parts["encoder"]["out_of_date"]:
            commands.append(["encode", project, text])
    elif "encoder" in parts:
        commands.append(["encode", project, "Your text"])
    for table in ("words", "entities"):
        if table in parts:
            return [*commands, ["export", project, table, f"{table}.txt"]]
    return commands
