"""The `words.*` settings."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field

from wordknit.errors import SettingsError
from wordknit.settings.section import Section

_RATES = {"skipgram": 0.025, "cbow": 0.05}
_FIXED_BY_FIRST_RUN = ("architecture", "objective", "dim", "simplify")


class WordSettings(Section):
    section = "words"

    architecture: Literal["skipgram", "cbow"] = "skipgram"
    objective: Literal["negative", "hierarchical", "softmax"] = "negative"
    dim: int = Field(100, ge=1, le=10_000)
    window: int = Field(5, ge=1, le=1_000)
    negatives: int = Field(5, ge=1, le=1_000)
    epochs: int | None = Field(None, ge=1)
    min_count: int | None = Field(None, ge=1)
    sample: float = Field(1e-3, ge=0, le=1)
    learning_rate: float | None = Field(None, gt=0)
    phrases: bool = False
    phrase_threshold: float = Field(0.5, ge=0, le=1)
    simplify: bool = False

    def for_corpus(self, corpus_words: int, earlier: Mapping[str, Any]) -> Self:
        """Fill in the defaults that depend on the corpus. An update is no stricter than before."""
        usual = default_min_count(corpus_words)
        chosen = {
            "epochs": self.epochs or default_epochs(corpus_words),
            "min_count": self.min_count or min(usual, earlier.get("min_count", usual)),
            "learning_rate": self.learning_rate or _RATES[self.architecture],
        }
        return self.model_copy(update=chosen)

    def after(self, earlier: Mapping[str, Any]) -> Self:
        """Take what was not set from the run that this one goes on from."""
        asked = self.model_dump(exclude_unset=True, exclude_none=True)
        before = self.parse(earlier).model_dump()
        for name in _FIXED_BY_FIRST_RUN:
            if asked.get(name, before[name]) != before[name]:
                raise SettingsError(
                    f"words.{name} is {before[name]} in the trained model, so an update cannot "
                    f"make it {asked[name]}.\nLeave it out, or train anew on all the text."
                )
        return self.parse(before | {"min_count": None} | asked)


def default_epochs(corpus_words: int) -> int:
    """Five passes suit a hundred million words or more; a smaller corpus needs more."""
    return min(max(round(5 * math.cbrt(100_000_000 / corpus_words)), 5), 50)


def default_min_count(corpus_words: int) -> int:
    """The usual cut-off of 5 would leave a small corpus with hardly any words."""
    for size, min_count in ((10_000, 1), (100_000, 2), (1_000_000, 3)):
        if corpus_words < size:
            return min_count
    return 5
