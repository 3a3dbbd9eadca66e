"""The planner, which alone decides what is out of date, and the plan that a run then follows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from wordknit.progress import duration
from wordknit.project.folder import ProjectFolder
from wordknit.project.recipe import Recipe
from wordknit.project.state import task_part

UNAFFECTED = "answers as before"  # of a task


class Need(NamedTuple):
    """An input of a part."""

    key: str  # changes with its bytes
    #: Parses it, and returns digests of its contents, or none if it is absent. A manifest records
    #: the first, and a checkpoint the last, which may also depend on the order of the rows.
    digests: Callable[[], Sequence[str]]
    #: Nobody asked for it, and format 1 did not read it, so it outdates no part of that format.
    is_implied: bool = False


class Wanted(NamedTuple):
    """What the recipe says that a part should be made from."""

    needs: Mapping[str, Need]
    asked: dict[str, Any]  # without defaults, so that a release's new setting outdates nothing
    seed: int | None
    #: Given the saved manifest, finds changed settings that comparing their values would miss.
    hidden_changes: Callable[[Mapping[str, Any]], list[str]] = lambda _: []

    def keys(self) -> dict[str, str]:
        return {name: need.key for name, need in self.needs.items()}

    def record(self, is_ordered: bool = False) -> dict[str, Any]:
        """Return what a manifest says of it. A checkpoint depends on the rows' order too."""
        digests = {name: need.digests() for name, need in self.needs.items()}
        inputs = {name: some[-1 if is_ordered else 0] for name, some in digests.items() if some}
        return {"inputs": inputs, "asked": self.asked, "seed": self.seed}


def why_stale(folder: ProjectFolder, part: str, wanted: Wanted, budget: float) -> list[str]:
    """Say how the current version of a part falls short of the recipe."""
    pointer = folder.pointer(part)
    if not folder.is_whole(pointer.version):
        return ["it is damaged"]
    saved = folder.manifest(part)
    reasons = [
        f"other {name}" if name in saved["inputs"] else f"new {name}"
        for name, need in wanted.needs.items()
        if pointer.keys.get(name) != need.key
        and not (need.is_implied and saved["format"] == 1)
        and saved["inputs"].get(name, "") not in (need.digests() or [""])
    ]
    reasons += [f"no more {name}" for name in saved["inputs"] if name not in wanted.needs]
    if wanted.seed != saved.get("seed"):
        reasons.append(f"seed was {saved.get('seed')}")
    reasons += _changed_settings(part, wanted, saved) + wanted.hidden_changes(saved)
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


def effects_on_tasks(folder: ProjectFolder, replaced: Collection[str]) -> dict[str, str]:
    """Say for each task what it means that these parts are trained anew."""
    pointers = {name: folder.pointer(task_part(name)) for name in folder.state.tasks}
    # Check each once: that reads every byte, and tasks mostly share a table and a linker.
    versions = {version for pointer in pointers.values() for version in pointer.versions()}
    whole = set(filter(folder.is_whole, versions))

    def effect(name: str) -> str:
        if not whole.issuperset(pointers[name].versions()):
            return "it or its graph is damaged; `wordknit finetune` makes it again"
        takes_entities = "entities" in folder.manifest(task_part(name))["inputs"]
        if takes_entities and not pointers[name].entities:
            return "out of date, as before; `wordknit finetune` makes it again"
        used = ["entities", "linker", "encoder"] if takes_entities else ["encoder"]
        if parts := [part for part in used if part in replaced]:
            listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
            way = "`wordknit finetune`" if "encoder" in parts else "a new encoder and `finetune`"
            return f"{UNAFFECTED}, with the {listed} that it learned from, until {way}"
        return UNAFFECTED + ", with its earlier graph" * has_earlier_graph(folder, task_part(name))

    return {name: effect(name) for name in pointers}


def _changed_settings(part: str, wanted: Wanted, saved: Mapping[str, Any]) -> list[str]:
    asked, before, used = wanted.asked, saved["asked"], saved["settings"]

    def is_as_it_was(name: str) -> bool:
        former = used.get(name), before.get(name), saved.get(f"{name}_folder")
        return name in asked and asked[name] in former

    return [
        f"{part}.{name} was {used.get(name)}, now {asked.get(name, 'the default')}"
        for name in {**asked, **before}
        if name != "lexicon" and not is_as_it_was(name)  # a lexicon counts by its contents
    ]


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


LEFT_AS_IT_IS = Step("keep", ["left as it is"])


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
