"""The results that a command prints as one JSON object."""

from collections.abc import Mapping
from typing import Any

from wordknit.results import html
from wordknit.results.frames import Hints, Row
from wordknit.results.records import Result


class Figures(dict[str, Any], Result):
    """A dict whose keys are attributes too. A subclass declares their types, and its table."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            problem = f"{type(self).__name__} has no {name!r}. It has: {', '.join(self)}."
            raise AttributeError(problem) from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self)]

    def _rows(self) -> list[Row]:
        return [self]

    def _columns(self) -> Hints:
        return dict.fromkeys(name for row in self._rows() for name in row)

    def _title(self) -> str:
        return ""

    def _remarks(self) -> list[str]:
        return []

    def _repr_html_(self) -> str:
        return html.output(self._title(), html.table(self._shown_rows()), *self._remarks())


def picked(figures: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: figures.get(name) for name in names}
