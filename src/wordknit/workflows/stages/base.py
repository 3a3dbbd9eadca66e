"""What every stage does: say what its part is made from, and train it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias

from wordknit.checkpoint import Resumable
from wordknit.progress import note
from wordknit.project.folder import ProjectFolder
from wordknit.project.plan import Need, Plan, Wanted
from wordknit.project.state import Pointer, State
from wordknit.project.versions import Fill
from wordknit.project.writer import Writer
from wordknit.runtime.budget import allowance
from wordknit.runtime.context import Runtime
from wordknit.settings.run import RunSettings
from wordknit.settings.section import Section
from wordknit.workflows.inputs import Inputs

#: Takes what writes the part's files, and what its manifest says beside where it came from.
Save: TypeAlias = Callable[[Fill, dict[str, Any]], None]


@dataclass(frozen=True)
class Run:
    """What all the stages of one run share."""

    inputs: Inputs
    settings: RunSettings

    @property
    def folder(self) -> ProjectFolder:
        return self.inputs.folder

    @property
    def seed(self) -> int:
        return self.inputs.recipe.seed

    @property
    def runtime(self) -> Runtime:
        return self.inputs.runtime


class Job(NamedTuple):
    budget_share: int
    do: Callable[[Writer], None]


class Work(NamedTuple):
    """A plan, and what carries it out."""

    plan: Plan
    jobs: list[Job]


class Stage(ABC):
    part: ClassVar[str]
    budget_share: ClassVar[int]

    def __init__(self, run: Run) -> None:
        self.run, self.inputs = run, run.inputs

    def builds_on(self) -> list[str]:
        """Return the parts that must be trained first."""
        return []

    @abstractmethod
    def lacks(self, parts: Collection[str]) -> str | None:
        """Say what it needs that is neither in the recipe nor among `parts`."""

    @abstractmethod
    def wanted(self) -> Wanted: ...

    @abstractmethod
    def prepare(self, earlier: Collection[str]) -> float:
        """Read and check all that it needs, before the `earlier` parts train.

        Return a rough guess of its seconds, from rates measured on a laptop's kind of core.
        """

    @abstractmethod
    def train(self, resumable: Resumable, save: Save) -> None: ...

    def pointed(self, state: State, pointer: Pointer) -> State:
        """Return the state in which the new version is the current one."""
        return state.pointing(self.part, pointer)

    def _wanted(self, settings: Section, needs: dict[str, Need]) -> Wanted:
        return Wanted(needs, settings.model_dump(exclude_defaults=True), self.run.seed)

    def _has_corpus(self) -> bool:
        """A corpus that the recipe cannot name counts only for the parts that were made from it."""
        given, pointer = (
            self.inputs.recipe.all_of("corpus"),
            self.run.folder.state.parts.get(self.part),
        )
        was_used = pointer is not None and "corpus" in pointer.keys
        return bool(given) and (given[0].is_named or was_used)

    def _corpus_need(self) -> Need:
        return self.inputs.need("corpus", lambda: [self.inputs.corpus.survey.fingerprint])


def budget_record(part: str) -> dict[str, float]:
    """Return what a manifest says of a run that `--budget` cut short."""
    if not allowance().was_short:
        return {}
    note(f"{part}: cut short to fit --budget")
    return {"hurried": allowance().whole_budget()}
