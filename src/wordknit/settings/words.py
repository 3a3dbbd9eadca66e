"""The `words.*` settings."""

from typing import Literal

from pydantic import Field

from wordknit.settings.section import Section


class WordSettings(Section):
    section = "words"

    architecture: Literal["skipgram"] = "skipgram"
    objective: Literal["negative"] = "negative"
    dim: int = Field(100, ge=1, le=10_000)
    window: int = Field(5, ge=1, le=1_000)
    negatives: int = Field(5, ge=1, le=1_000)
    epochs: int | None = Field(None, ge=1)
    min_count: int | None = Field(None, ge=1)
    sample: float = Field(1e-3, ge=0, le=1)
    learning_rate: float = Field(0.025, gt=0)


def default_epochs(corpus_words: int) -> int:
    """Five passes suit ten million words or more; a smaller corpus needs more."""
    return min(max(round(5 * (10_000_000 / corpus_words) ** 0.5), 5), 50)


def default_min_count(corpus_words: int) -> int:
    """The usual cut-off of 5 would leave a small corpus with hardly any words."""
    for size, min_count in ((10_000, 1), (100_000, 2), (1_000_000, 3)):
        if corpus_words < size:
            return min_count
    return 5
