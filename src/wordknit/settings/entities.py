"""The `entities.*` settings."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from wordknit.settings.section import Section


def _read_norm(value: Any) -> Any:
    return {"1": 1, "l1": 1, "2": 2, "l2": 2}.get(str(value).lower(), value)


class EntitySettings(Section):
    section = "entities"

    model: Literal["transe"] = "transe"
    loss: Literal["margin"] = "margin"
    norm: Annotated[Literal[1, 2], BeforeValidator(_read_norm)] = 2
    margin: float = Field(1.0, gt=0)
    dim: int = Field(100, ge=1, le=10_000)
    negatives: int = Field(1, ge=1, le=1_000)
    epochs: int | None = Field(None, ge=1)
    learning_rate: float = Field(0.02, gt=0)


def default_epochs(triples: int) -> int:
    """Aim at 100 million steps, in 50 to 200 passes."""
    return min(max(100_000_000 // triples, 50), 200)
