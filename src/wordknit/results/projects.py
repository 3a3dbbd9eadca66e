"""What `inspect`, `undo`, `remove` and a dry run return."""

from typing import Any

from wordknit.results.figures import Figures, picked
from wordknit.results.frames import Row


class TrainingPlan(Figures):
    recipe: dict[str, Any]
    parts: dict[str, dict[str, Any]]  # each one's action, reasons and seconds
    tasks: dict[str, str]  # what the run means for each
    seconds: int  # a rough guess
    lines: list[str]  # as the command prints it

    def _rows(self) -> list[Row]:
        return [{"part": part, **step} for part, step in self.parts.items()]

    def _remarks(self) -> list[str]:
        return [f"Task {name}: {meaning}." for name, meaning in self.tasks.items()]


class ProjectSummary(Figures):
    path: str
    kind: str
    recipe: dict[str, Any]
    flags: list[str]  # the recipe, as a command gives it
    parts: dict[str, dict[str, Any]]
    tasks: dict[str, dict[str, Any]]
    disk: dict[str, int]

    def _rows(self) -> list[Row]:
        tasks = {f"task {name}": facts for name, facts in self.tasks.items()}
        return [
            {"part": part, **picked(facts, "state", "count", "bytes", "problem")}
            for part, facts in (self.parts | tasks).items()
        ]

    def _title(self) -> str:
        return f"{self.path}: a project"


class InputSummary(Figures):
    path: str
    kind: str  # what it was read as
    format: str
    columns: dict[str, str]  # the one that plays each role
    counts: dict[str, int]
    rows: list[Row]  # the first few
    skipped: dict[str, int]  # by reason

    def _rows(self) -> list[Row]:
        return self.rows

    def _title(self) -> str:
        task = f" of {self['task']}" if "task" in self else ""
        return f"{self.path}: {self.kind}{task}, read as {self.format}"

    def _remarks(self) -> list[str]:
        facts = {"Columns": self["columns"], "Counts": self["counts"], "Skipped": self["skipped"]}
        return [
            f"{title}: {', '.join(f'{name} = {value}' for name, value in values.items())}"
            for title, values in facts.items()
            if values
        ]


class Undone(Figures):
    command: str
    restored: list[str]
    removed: list[str]
    disk: dict[str, int]


class Removed(Figures):
    removed: list[str]
    disk: dict[str, int]
