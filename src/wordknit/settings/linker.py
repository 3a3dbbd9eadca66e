"""The `linker.*` settings."""

from pydantic import Field

from wordknit.settings.section import Names, Section

DEFAULT_THRESHOLD = 0.4  # F1 gains from any link whose probability is over half of that F1


class LinkerSettings(Section):
    section = "linker"

    threshold: float = Field(DEFAULT_THRESHOLD, ge=0, le=1)
    inexact: bool = True
    dim: int = Field(100, ge=0, le=10_000)
    epochs: int | None = Field(None, ge=1)
    sample: int = Field(100_000_000, ge=1)
    hierarchy: Names = None  # relations; by default, those that are recognised
