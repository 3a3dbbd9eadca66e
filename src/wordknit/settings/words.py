"""The `words.*` settings."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from wordknit.errors import SettingsError
from wordknit.settings.section import Section

_LEARNING_RATES = {"skipgram": 0.025, "cbow": 0.05}
_CHOSEN_BY_CORPUS_SIZE = ("epochs", "min_count", "sample")
OF_SUBWORDS = ("min_ngram", "max_ngram", "buckets")
_FIXED_BY_FIRST_RUN = ("architecture", "objective", "dim", "simplify", "subwords", *OF_SUBWORDS)


class WordSettings(Section):
    section = "words"

    architecture: Literal["skipgram", "cbow"] = "skipgram"
    objective: Literal["negative", "hierarchical", "softmax"] = "negative"
    dim: int = Field(100, ge=1, le=10_000)
    window: int = Field(5, ge=1, le=1_000)
    negatives: int = Field(5, ge=0, le=1_000)
    epochs: int | None = Field(None, ge=1)
    min_count: int | None = Field(None, ge=1)
    sample: float | None = Field(None, ge=0, le=1)
    learning_rate: float | None = Field(None, gt=0)
    phrases: bool = False
    phrase_threshold: float = Field(0.5, ge=0, le=1)
    simplify: bool = False
    subwords: bool = False
    min_ngram: int = Field(3, ge=1, le=20)
    max_ngram: int = Field(6, ge=1, le=20)
    buckets: int = Field(2_000_000, ge=1, le=1_000_000_000)

    @field_validator("negatives")
    @classmethod
    def _require_negatives(cls, negatives: int, others: ValidationInfo) -> int:
        if negatives == 0 and others.data.get("objective") == "negative":
            raise PydanticCustomError(
                "no_negatives", "Negative sampling needs 1 or more; or set another words.objective"
            )
        return negatives

    def unused(self) -> list[str]:
        """Return the settings that differ from their default, and yet have no effect."""
        changed = self.model_dump(exclude_defaults=True)
        return [name for name in OF_SUBWORDS if name in changed and not self.subwords]

    def for_corpus(self, new_words: int, earlier_words: int = 0) -> "ResolvedWordSettings":
        """Fill in the defaults that depend on the corpus, or on another setting."""
        if self.min_ngram > self.max_ngram:
            raise SettingsError(
                f"words.min_ngram is {self.min_ngram}, and cannot be above words.max_ngram, "
                f"which is {self.max_ngram}."
            )
        defaults = {
            "epochs": default_epochs(earlier_words + new_words),
            "min_count": default_min_count(new_words),
            "sample": default_sample(earlier_words + new_words),
            "learning_rate": _LEARNING_RATES[self.architecture],
        }
        return ResolvedWordSettings.parse(defaults | self.model_dump(exclude_none=True))

    def after(self, used: Mapping[str, Any], asked_before: Mapping[str, Any]) -> Self:
        """Return the settings of an update: what is not set comes from the earlier runs."""
        before = self.parse(used).model_dump()
        self.check_keeps(before, _FIXED_BY_FIRST_RUN)
        by_size = {name: asked_before.get(name) for name in _CHOSEN_BY_CORPUS_SIZE}
        return self.parse(before | by_size | self.given())


class ResolvedWordSettings(WordSettings):
    """The settings of one run, with every default filled in."""

    epochs: int
    min_count: int
    sample: float
    learning_rate: float


def default_sample(corpus_words: int) -> float:
    """The usual 0.001, but in a tiny corpus a word is not frequent for being seen a few times."""
    return min(max(round(10 / corpus_words, 3), 0.001), 1)


def default_epochs(corpus_words: int) -> int:
    """Five passes suit a hundred million words or more; a smaller corpus needs more."""
    return min(max(round(5 * math.cbrt(100_000_000 / corpus_words)), 5), 50)


def default_min_count(corpus_words: int) -> int:
    """The usual cut-off of 5 would leave a small corpus with hardly any words."""
    for size, min_count in ((10_000, 1), (100_000, 2), (1_000_000, 3)):
        if corpus_words < size:
            return min_count
    return 5
