"""The planner, which alone decides what is out of date, and the plan that a run then follows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from wordknit.progress import duration
from wordknit.project.folder import ProjectFolder
from wordknit.project.recipe import Recipe


class Need(NamedTuple):
    """An input of a part."""

    key: str  # changes with its bytes
    #: Reads it, and returns digests of what it holds: none if it is absent, or else the one to
    #: record and then any that also counts the order of its rows.
    digests: Callable[[], Sequence[str]]


class Wanted(NamedTuple):
    """What the recipe says that a part should be made from."""

    needs: Mapping[str, Need]
    asked: dict[str, Any]  # without defaults, so that a release's new setting outdates nothing
    seed: int | None

    def keys(self) -> dict[str, str]:
        return {name: need.key for name, need in self.needs.items()}

    def record(self, is_ordered: bool = False) -> dict[str, Any]:
        """Return what a manifest says of it. A checkpoint depends on the rows' order too."""
        digests = {name: need.digests() for name, need in self.needs.items()}
        inputs = {name: some[-1 if is_ordered else 0] for name, some in digests.items() if some}
        return {"inputs": inputs, "asked": self.asked, "seed": self.seed}


def reasons_to_train(folder: ProjectFolder, part: str, wanted: Wanted, budget: float) -> list[str]:
    """Say how the current version of a part falls short of the recipe."""
    pointer = folder.pointer(part)
    if not folder.is_whole(pointer.version):
        return ["it is damaged"]
    saved = folder.manifest(part)
    reasons = [
        f"other {name}" if name in saved["inputs"] else f"new {name}"
        for name, need in wanted.needs.items()
        if pointer.keys.get(name) != need.key
        and saved["inputs"].get(name, "") not in (need.digests() or [""])
    ]
    reasons += [f"no more {name}" for name in saved["inputs"] if name not in wanted.needs]
    if wanted.seed != saved.get("seed"):
        reasons.append(f"seed was {saved.get('seed')}")
    reasons += _changed_settings(part, wanted.asked, saved)
    if saved.get("hurried", budget) < budget:
        reasons.append("--budget cut it short")
    return reasons


def is_saved(folder: ProjectFolder, task: str, record: Mapping[str, Any]) -> bool:
    """Tell whether a task's current version is whole, and was made as `record` says."""
    is_whole = folder.has(task) and folder.is_whole(folder.pointer(task).version)
    return is_whole and record.items() <= folder.manifest(task).items()


def has_earlier_graph(folder: ProjectFolder, network: str) -> bool:
    """Tell whether the entities were trained anew since the encoder or a task learned from them."""
    if "entities" not in folder.manifest(network)["inputs"]:
        return False
    tables = (
        folder.pointer(network).entities,
        folder.has("entities") and folder.pointer("entities").version,
    )
    lineages = {folder.manifest_of(table)["lineage"] if table else None for table in tables}
    return len(lineages) > 1 or None in lineages


def _changed_settings(part: str, asked: Mapping[str, Any], saved: Mapping[str, Any]) -> list[str]:
    before, used = saved["asked"], saved["settings"]

    def is_as_it_was(name: str) -> bool:
        former = used.get(name), before.get(name), saved.get(f"{name}_folder")
        return name in asked and asked[name] in former

    reasons = [
        f"{part}.{name} was {used.get(name)}, now {asked.get(name, 'the default')}"
        for name in {**asked, **before}
        if name != "lexicon" and not is_as_it_was(name)  # a lexicon counts by its contents
    ]
    if part == "entities":  # setting one of these has an effect, even with the value that it had
        if "margin" in asked and "loss" not in asked and used["loss"] != "margin":
            reasons.append(f"entities.loss was {used['loss']}, and entities.margin chooses margin")
        has_stopped = len(saved["losses"]) != used["epochs"]
        is_now_fixed = "epochs" in asked and "epochs" not in before
        if is_now_fixed and has_stopped and "valid-triples" not in saved["inputs"]:
            reasons.append("it stopped early, and entities.epochs now asks for all")
    return reasons


@dataclass(frozen=True)
class Step:
    action: Literal["train", "replace", "update", "keep", "skip"]
    reasons: Sequence[str] = ()
    seconds: float = 0  # a rough guess

    def described(self) -> str:
        reasons = "; ".join(self.reasons)
        if self.action in ("keep", "skip"):
            return f"skipped, {reasons}" if self.action == "skip" else reasons or "up to date"
        verb = {"train": "trained", "replace": "replaced", "update": "updated"}[self.action]
        why = f" ({reasons})" if reasons else ""
        return f"will be {verb}{why}, in roughly {_rounded(self.seconds)}"


@dataclass
class Plan:
    recipe: Recipe
    steps: dict[str, Step] = field(default_factory=dict)
    tasks: dict[str, str] = field(default_factory=dict)  # what it means for each

    def described(self) -> list[str]:
        return [
            *(f"recipe: {line}" for line in self.recipe.described()),
            *(f"{part}: {step.described()}" for part, step in self.steps.items()),
            *(f"task {name}: {meaning}" for name, meaning in self.tasks.items()),
        ]

    def as_json(self) -> dict[str, Any]:
        return {
            "recipe": self.recipe.model_dump(exclude_defaults=True),
            "parts": {
                part: asdict(step) | {"reasons": list(step.reasons), "seconds": round(step.seconds)}
                for part, step in self.steps.items()
            },
            "tasks": self.tasks,
            "seconds": round(sum(step.seconds for step in self.steps.values())),
            "lines": self.described(),
        }


def _rounded(seconds: float) -> str:
    """More digits would promise too much."""
    if seconds < 50:
        return f"{max(round(seconds / 5) * 5, 1)}s"
    minutes = round(float(f"{seconds / 60:.2g}"))
    return f"{minutes}m" if minutes < 60 else duration(60 * minutes)
