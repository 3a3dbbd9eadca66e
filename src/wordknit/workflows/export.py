"""`wordknit export`. The writers are in `project.export`, where `Project.export` can reach them."""

from pathlib import Path
from typing import Any

from wordknit.project.export import format_for
from wordknit.project.exported import load
from wordknit.project.folder import ProjectFolder


def export_and_describe(
    project: Path, table: Any, out: Path, **options: Any
) -> tuple[dict[str, Any], list[str]]:
    """Return what was written, as JSON and as lines for a reader."""
    disclosure = load(project).export(table, out, **options)
    format = options.get("format") or format_for(ProjectFolder(project.expanduser()), table, out)
    result = {"table": table, "format": format, "path": str(out)}
    title = f"Wrote the {'task' if options.get('task') else table} to {out}"
    if disclosure is None:
        return result, [title]
    return result | disclosure._asdict(), [title, *(f"  {line}" for line in disclosure.sentences())]
