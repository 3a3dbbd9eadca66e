"""The errors that a user's mistake raises, and helpers for wording them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike


class WordknitError(Exception):
    """Something the user can put right. The message says what is wrong and what to do."""


class InputError(WordknitError):
    """A file that is missing, empty or not laid out as expected."""

    @classmethod
    def at(cls, path: str | PathLike[str], line: int, problem: str) -> "InputError":
        return cls(f"{path}, line {line}: {problem}")


class SettingsError(WordknitError):
    """An unknown setting, or a value that cannot work."""


class ProjectError(WordknitError):
    """A project folder, or a part of one, that is missing, damaged, busy or out of date."""


class ClusterError(WordknitError):
    """Another process of the job has failed. It has no message if that one has given its own."""


class UnknownKeyError(WordknitError, KeyError):
    """A word or entity that has no vector."""

    def __str__(self) -> str:
        return str(self.args[0])  # KeyError would wrap the whole message in quotes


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


@contextmanager
def reporting_damage(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except ProjectError:
        raise
    except Exception as error:  # JSON, NumPy, safetensors and tokenizers each have their own
        cause = first_line(error)
        raise ProjectError(f"{what} ({type(error).__name__}: {cause}).\n{advice}") from error


def check_converged(is_sound: bool, section: str, when: str, learning_rate: float) -> None:
    """Stop a run whose numbers have blown up, before anything is saved."""
    if not is_sound:
        raise SettingsError(
            f"Training diverged in {when}: its values grew out of bounds.\n"
            f"Lower {section}.learning_rate, which is {learning_rate:g}."
        )
