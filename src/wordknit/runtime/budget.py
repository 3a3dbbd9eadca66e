"""The time that `--budget` allows. Each step of a run takes a share of what is left."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from wordknit.errors import SettingsError

_PART = re.compile(r"(\d+(?:\.\d+)?) *(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *")
_SECONDS = {"h": 3_600, "m": 60, "s": 1}


@dataclass
class Allowance:
    """The seconds that one step of a run may take, out of those of an `outer` step."""

    began: float
    seconds: float
    outer: "Allowance | None" = None
    was_short: bool = False

    @property
    def is_limited(self) -> bool:
        return math.isfinite(self.seconds)

    def seconds_left(self) -> float:
        return self.began + self.seconds - time.monotonic()

    def whole_budget(self) -> float:
        return self.outer.whole_budget() if self.outer else self.seconds

    def share_left(self) -> float:
        return max(self.seconds_left() / self.seconds, 0) if self.is_limited else 1.0

    def has_run_out(self) -> bool:
        """Call it only where a yes leaves work undone: it marks the run as cut short."""
        if self.seconds_left() > 0:
            return False
        self.mark_short()
        return True

    def mark_short(self) -> None:
        self.was_short = True
        if self.outer:
            self.outer.mark_short()


_current: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


def allowance() -> Allowance:
    return _current.get() or Allowance(0, math.inf)


def share_of_the_rest(share: float) -> Allowance:
    outer = allowance()
    return Allowance(time.monotonic(), max(share * outer.seconds_left(), 1e-3), outer)


@contextmanager
def within(allowed: Allowance) -> Iterator[Allowance]:
    token = _current.set(allowed)
    try:
        yield allowed
    finally:
        _current.reset(token)


def parse_budget(budget: str | None) -> Allowance:
    """The clock starts now."""
    if budget is None:
        return Allowance(time.monotonic(), math.inf)
    text = str(budget).strip().lower()
    seconds = sum(float(number) * _SECONDS[unit[0]] for number, unit in _PART.findall(text))
    if not seconds or _PART.sub("", text):
        raise SettingsError(
            f"--budget cannot be {budget!r}. Give a time such as 90s, 10m or 1h30m."
        )
    return Allowance(time.monotonic(), seconds)
