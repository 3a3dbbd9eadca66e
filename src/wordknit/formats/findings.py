"""What the readers make of a file: `inspect` shows all of it, and training what was skipped."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from wordknit.progress import note


@dataclass
class Findings:
    format: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # each role's header or key
    skipped: Counter[str] = field(default_factory=Counter)  # in this pass over this file
    _skipped_before: Counter[str] = field(default_factory=Counter)

    def end_file(self) -> None:
        self._skipped_before.update(self.skipped)
        self.skipped = Counter()

    def all_skipped(self) -> dict[str, int]:
        return dict(self._skipped_before + self.skipped)


_kept = ContextVar[Findings | None]("findings", default=None)


@contextmanager
def keeping_findings() -> Iterator[Findings]:
    token = _kept.set(kept := Findings())
    try:
        yield kept
    finally:
        _kept.reset(token)


@contextmanager
def noting_skipped(sources: Sequence[object]) -> Iterator[None]:
    """Count aloud what the block skips, unless `inspect` is there to show it."""
    if _kept.get():
        yield
        return
    with keeping_findings() as found:
        yield
    if skipped := found.all_skipped():
        counts = ", ".join(f"{reason} ({count:,})" for reason, count in skipped.items())
        note(f"{sources[0]}{' and others' * (len(sources) > 1)}: skipped {counts}")


def findings() -> Findings:
    return _kept.get() or Findings()


def read_as(format: str) -> Findings:
    """Begin a pass over a file. What an earlier pass found would count twice."""
    found = findings()
    found.format, found.columns, found.skipped = format, {}, Counter()
    return found
