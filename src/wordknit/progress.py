"""Notes, warnings and progress bars, all on standard error.

Raising the level of the `wordknit` logger silences them: WARNING hides notes and bars.
"""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from wordknit.keywords import for_the_caller

_SECONDS_BETWEEN_LOG_LINES = 30
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

_console = Console(stderr=True, markup=False, emoji=False, highlight=False)
_logger = logging.getLogger("wordknit")


def printable(text: str) -> str:
    """Replace the characters that a terminal would obey rather than show."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


def note(message: str) -> None:
    if _logger.level <= logging.INFO:
        _console.print(printable(for_the_caller(message)), soft_wrap=True)


def warn(message: str) -> None:
    if _logger.level <= logging.WARNING:
        shown = printable(for_the_caller(message))
        _console.print(f"Warning: {shown}", style="yellow", soft_wrap=True)


@contextmanager
def silenced() -> Iterator[None]:
    level = _logger.level
    _logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        _logger.setLevel(level)


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def size_on_disk(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def _abbreviated(number: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:.1f}{suffix}"
    return f"{number:.3g}"


class Bar:
    """A progress bar with speed, loss and time left: live, or a line now and then in a log."""

    def __init__(self, title: str, unit: str, total: int | None = None, done: int = 0) -> None:
        self._title, self._unit, self._total = title, unit, total
        self._done = self._done_before = done
        self._detail = ""
        self._live = _console.is_terminal or _console.is_jupyter
        self._started = self._last_logged = time.monotonic()
        self._display = Progress(
            TextColumn("{task.description}"),
            BarColumn(bar_width=16),
            TextColumn("{task.fields[status]}", markup=False),
            console=_console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not self._live or _logger.level > logging.INFO,
        )
        self._task = self._display.add_task(title, total=total, status="")

    def __enter__(self) -> Self:
        if not self._display.disable:
            self._display.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._display.disable:
            self._display.stop()
        if kind is None and self._total:
            elapsed = duration(time.monotonic() - self._started)
            note(f"{self._title}: done in {elapsed}, {self._speed_and_detail()}")

    def advance(self, amount: int, detail: str = "") -> None:
        self._done += amount
        self._detail = detail or self._detail
        if self._live:
            self._display.update(self._task, completed=self._done, status=self._status())
        elif time.monotonic() - self._last_logged >= _SECONDS_BETWEEN_LOG_LINES:
            self._last_logged = time.monotonic()
            note(f"{self._title}: {self._status()}")

    def reach(self, done: int, detail: str = "") -> None:
        self.advance(done - self._done, detail)

    def _speed(self) -> float:
        return (self._done - self._done_before) / max(time.monotonic() - self._started, 1e-9)

    def _speed_and_detail(self) -> str:
        speed = f"{_abbreviated(self._speed())} {self._unit}/s"
        return f"{speed}, {self._detail}" if self._detail else speed

    def _status(self) -> str:
        if not self._total or self._done == self._done_before:
            return f"{_abbreviated(self._done)} {self._unit}, {self._speed_and_detail()}"
        left = duration((self._total - self._done) / self._speed())
        return f"{self._done / self._total:.0%}, {left} left, {self._speed_and_detail()}"
