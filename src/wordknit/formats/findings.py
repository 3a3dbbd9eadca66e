"""What the readers make of a file, kept only while `inspect` asks."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass
class Findings:
    format: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # each role's header or key
    skipped: Counter[str] = field(default_factory=Counter)


_kept = ContextVar[Findings | None]("findings", default=None)


@contextmanager
def keeping_findings() -> Iterator[Findings]:
    token = _kept.set(kept := Findings())
    try:
        yield kept
    finally:
        _kept.reset(token)


def findings() -> Findings:
    return _kept.get() or Findings()


def read_as(format: str) -> Findings:
    """Begin a pass over a file. What an earlier pass found would count twice."""
    found = findings()
    found.format, found.columns, found.skipped = format, {}, Counter()
    return found
