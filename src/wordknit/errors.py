"""The errors that a user's mistake raises, and helpers for wording them."""

import errno
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike

from wordknit.keywords import for_the_caller

# PyTorch, C++, Python's threads and the dynamic loader raise no MemoryError: only the text tells.
_NO_MEMORY = re.compile(
    r"can(no|')t allocate memory|not enough memory|bad_alloc|can't start new thread"
    r"|failed to map segment",
    re.IGNORECASE,
)
_NOT_DAMAGE = (errno.EACCES, errno.EPERM, errno.EMFILE, errno.ENFILE)


class WordknitError(Exception):
    """Something the user can put right. The message says what is wrong and what to do."""

    def __str__(self) -> str:
        return for_the_caller(Exception.__str__(self))  # KeyError's would wrap it in quotes


class InputError(WordknitError):
    """A file that is missing, empty or not laid out as expected."""

    @classmethod
    def at(cls, path: str | PathLike[str], line: int, problem: str) -> "InputError":
        return cls(f"{path}, line {line}: {problem}")


class TooLittleTextError(InputError):
    """Text in which no word has a neighbour to learn from."""


class SettingsError(WordknitError):
    """An unknown setting, or a value that cannot work."""


class ProjectError(WordknitError):
    """A project folder, or a part of one, that is missing, damaged, busy or out of date."""


class DamageError(ProjectError):
    """Saved files that are missing, or not what was saved."""


class WriteError(WordknitError):
    """A disk that is full, or a place that may not be written to."""

    def __init__(self, message: str, lacks_room: bool = False) -> None:
        super().__init__(message)
        self.lacks_room = lacks_room


class ClusterError(WordknitError):
    """Another process of the job has failed. The message is empty if that one printed it."""


class UnknownKeyError(WordknitError, KeyError):
    """A word or entity that has no vector."""


def suggestion(
    typed: str, choices: Iterable[str], most: int = 3, shown: Callable[[str], str] = str
) -> str:
    """Return " Did you mean ...?" with the nearest choices, or "" when none is near."""
    from rapidfuzz import fuzz, process
    from rapidfuzz.distance import OSA

    # One slip of the fingers comes first, then general likeness. A tie goes to the earlier choice.
    known = list(choices)
    slips = process.extract(typed, known, scorer=OSA.distance, score_cutoff=1, limit=most)
    alike = process.extract(typed, known, scorer=fuzz.ratio, score_cutoff=70, limit=most)
    found = [choice for choice, *_ in slips + alike if set(choice) & set(typed)]
    nearest = list(dict.fromkeys(found))[:most]
    listed = " or ".join(repr(shown(choice)) for choice in nearest)
    return f" Did you mean {listed}?" if nearest else ""


def excerpt(text: str, length: int = 80) -> str:
    """Quote the start of a user's text in a message."""
    return repr(text if len(text) <= length else text[:length] + "…")


def first_line(error: BaseException) -> str:
    """Return the gist of a library's error, whose message may run to a page."""
    return str(error).strip().partition("\n")[0]


def is_out_of_memory(error: BaseException | None) -> bool:
    """Check the causes too: a library that runs out of memory may report a bad input."""
    if error is None:
        return False
    is_told = not isinstance(error, WordknitError) and _NO_MEMORY.search(str(error))
    cause = error.__cause__ or error.__context__
    return isinstance(error, MemoryError) or bool(is_told) or is_out_of_memory(cause)


def error_number(error: BaseException) -> int | None:
    """Return the system's code. safetensors and tokenizers have it only in their message."""
    if isinstance(error, OSError) and error.errno:
        return error.errno
    found = re.search(r"os error (\d+)", str(error))
    return int(found[1]) if found else None


@contextmanager
def reporting_damage(what: str, advice: str) -> Iterator[None]:
    """Turn a failure to read into a DamageError, unless memory or permissions caused it."""
    try:
        yield
    except (ProjectError, WriteError):
        raise
    except Exception as error:  # JSON, NumPy, safetensors and tokenizers each have their own
        if is_out_of_memory(error):
            raise MemoryError(first_line(error)) from error
        if (number := error_number(error)) in _NOT_DAMAGE:
            raise ProjectError(
                f"Cannot read {getattr(error, 'filename', None) or 'a saved file'}: "
                f"{os.strerror(number)}.\nNothing is wrong with its contents."
            ) from error
        cause = first_line(error)
        raise DamageError(f"{what} ({type(error).__name__}: {cause}).\n{advice}") from error


@contextmanager
def reporting_writes(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        number = error_number(error)
        is_refused = number is not None or isinstance(error, OSError)
        if not is_refused or isinstance(error, WordknitError) or is_out_of_memory(error):
            raise
        raise WriteError(
            f"Cannot write {path}: {os.strerror(number) if number else first_line(error)}. "
            "What was there is unchanged.\n"
            "Check that its folder exists, can be written to and has room.",
            lacks_room=number in (errno.ENOSPC, errno.EDQUOT),
        ) from error


def check_converged(is_sound: bool, section: str, when: str, learning_rate: float) -> None:
    """Stop a run whose numbers have blown up, before anything is saved."""
    if not is_sound:
        raise SettingsError(
            f"Training diverged in {when}: its values grew out of bounds.\n"
            f"Lower {section}.learning_rate, which is {learning_rate:g}."
        )
