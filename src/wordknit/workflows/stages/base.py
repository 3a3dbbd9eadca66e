"""`Stage`, the base class of the steps of `train`, and what a run's stages share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeAlias, TypeVar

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
from wordknit.workflows.inputs.reader import Inputs

Settings = TypeVar("Settings", bound=Section)
#: Commits a part. It takes a function that fills the part's folder, and facts for its manifest.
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

    def with_budget_shares(self) -> Iterator[tuple[Job, float]]:
        """Yield each job with its share of the time left, so what one spares goes to the rest."""
        for at, job in enumerate(self.jobs):
            yield job, job.budget_share / max(sum(rest.budget_share for rest in self.jobs[at:]), 1)


class Stage(ABC):
    """Says what one part is made from, and trains it.

    The planner does the rest: staleness, `--dry-run`, versions, checkpoints and undo.
    """

    part: ClassVar[str]  # of the letters a to z
    budget_share: ClassVar[int] = 1  # its weight when `--budget` is shared out
    #: Settings that it brings, beside those of `wordknit.settings`. `_section` returns them.
    sections: ClassVar[tuple[type[Section], ...]] = ()

    def __init__(self, run: Run) -> None:
        self.run, self.inputs = run, run.inputs

    def builds_on(self) -> list[str]:
        """Return the parts that must be trained first."""
        return []

    @abstractmethod
    def lacks(self, parts: Collection[str]) -> str | None:
        """Say what it needs beyond the recipe and `parts`, if anything: `needs --corpus`."""

    @abstractmethod
    def wanted(self) -> Wanted:
        """Return its inputs and settings. The part is stale if it was saved with others."""

    @abstractmethod
    def prepare(self, earlier: Collection[str]) -> float:
        """Read and check all that it needs, before the `earlier` parts train.

        Return a rough guess of its seconds, from rates measured on a laptop's kind of core.
        """

    @abstractmethod
    def train(self, resumable: Resumable, save: Save) -> None:
        """Train the part, with a checkpoint from `resumable` if it takes long, and `save` it."""

    def is_optional(self) -> bool:
        """Tell whether a run goes on without it, if `prepare` refuses the settings."""
        return False

    def remarks_if_kept(self) -> list[str]:
        """Return what the plan says of an up-to-date part."""
        return []

    def pointed(self, state: State, pointer: Pointer) -> State:
        """Return the state in which the new version is the current one."""
        return state.pointing(self.part, pointer)

    def _wanted(self, settings: Section, needs: dict[str, Need]) -> Wanted:
        return Wanted(needs, settings.model_dump(exclude_defaults=True), self.run.seed)

    def _section(self, kind: type[Settings]) -> Settings:
        return parse_section(kind, self.inputs.recipe.settings)

    def _has_corpus(self) -> bool:
        """Format 1's corpus has no path, and counts only for the parts that were made from it."""
        given = self.inputs.recipe.all_of("corpus")
        pointer = self.run.folder.state.parts.get(self.part)
        was_used = pointer is not None and "corpus" in pointer.keys
        return bool(given) and (given[0].is_named or was_used)

    def _corpus_need(self) -> Need:
        return self.inputs.need("corpus", lambda: [self.inputs.corpus.survey.fingerprint])


def parse_section(kind: type[Settings], settings: Mapping[str, Any]) -> Settings:
    names = [name for name in settings if name.startswith(f"{kind.section}.")]
    return kind.parse({name.partition(".")[2]: settings[name] for name in names})


def budget_record(part: str) -> dict[str, float]:
    """Return what a manifest says of a run that `--budget` cut short."""
    if not allowance().was_short:
        return {}
    note(f"{part}: cut short to fit --budget")
    return {"hurried": allowance().whole_budget()}
