"""What the page says of each result that `compare` left in a project."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wordknit import store
from wordknit.errors import ProjectError
from wordknit.project.folder import ProjectFolder
from wordknit.project.plan import has_earlier_graph
from wordknit.project.tasks import encoder_version
from wordknit.report.charts import axis_over
from wordknit.report.rendering import render
from wordknit.report.sections import Section


def result_files(folder: ProjectFolder) -> list[Path]:
    """The latest first."""
    files = [own for own in sorted(folder.path.glob("comparisons/*/result.json")) if own.is_file()]
    return sorted(files, key=lambda own: -own.stat().st_mtime)


def comparison_section(title: str, file: Path, folder: ProjectFolder) -> Section:
    result = store.read_versioned(file)
    gains = _gain_rows(result["gains"])
    ends = [0.0, *(row[end] for row in gains for end in ("low", "high"))]
    is_earlier = result["inputs"] != _current_version(folder)
    body = render(
        "comparison.html", result=result, gains=gains, axis=axis_over(ends), is_earlier=is_earlier
    )
    plain = result["gains"]["plain"]
    caption = f"{plain['gain']:+.3f} over the plain model".replace("-", "−")
    caption += ", with an earlier encoder" if is_earlier else ""
    return Section(title, result["verdict"].capitalize(), caption, body)


def _current_version(folder: ProjectFolder) -> dict[str, str] | None:
    try:
        return None if has_earlier_graph(folder, "encoder") else encoder_version(folder)
    except ProjectError:  # the part's own section tells of that
        return None


def _gain_rows(gains: Mapping[str, Any]) -> list[dict[str, Any]]:
    rows = []
    for control, overall in gains.items():
        rows.append(overall | {"title": f"over {control}", "is_subset": False})
        if overall["with_links"] and overall["without_links"]:
            for key in ("with_links", "without_links"):
                title = f"{overall[key]['examples']:,} {key.replace('_', ' ')}"
                rows.append(overall[key] | {"title": title, "is_subset": True})
    return rows
