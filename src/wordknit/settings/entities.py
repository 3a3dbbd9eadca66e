"""The `entities.*` settings."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from wordknit.settings.section import Section

_FIXED_BY_FIRST_RUN = ("preset", "model", "loss", "dim", "norm")


class ModelEntry(NamedTuple):
    class_name: str  # in `entities/models/<key>.py`, which is not imported to check the settings
    is_complex: bool = False  # if so, its dim is even


#: The registry of graph embedding models.
MODELS = {
    "transe": ModelEntry("TransE"),
    "transh": ModelEntry("TransH"),
    "rotate": ModelEntry("RotatE", is_complex=True),
    "complex": ModelEntry("ComplEx", is_complex=True),
}


def _read_norm(value: Any) -> Any:
    return {"1": 1, "l1": 1, "2": 2, "l2": 2}.get(str(value).lower(), value)


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


class EntitySettings(Section):
    section = "entities"

    preset: Annotated[Literal["fast", "best"], BeforeValidator(_lower)] = "fast"
    model: Annotated[Literal[*MODELS], BeforeValidator(_lower)] = "transe"  # type: ignore[valid-type]
    loss: Annotated[Literal["softmax", "margin"] | None, BeforeValidator(_lower)] = None
    norm: Annotated[Literal[1, 2], BeforeValidator(_read_norm)] = 2
    margin: float | None = Field(None, gt=0)
    dim: int | None = Field(None, ge=1, le=10_000)
    negatives: int | None = Field(None, ge=1, le=100_000)
    epochs: int | None = Field(None, ge=1)
    learning_rate: float | None = Field(None, gt=0)
    penalty: float | None = Field(None, ge=0)
    batch_size: int | None = Field(None, ge=1, le=4_096)
    held_out: int | None = Field(None, ge=0)
    patience: int | None = Field(None, ge=0)

    @field_validator("dim")
    @classmethod
    def _pair_up(cls, dim: int | None, others: ValidationInfo) -> int | None:
        if dim and dim % 2 and "model" in others.data and MODELS[others.data["model"]].is_complex:
            raise PydanticCustomError(
                "odd_dim", "It should be even, since two of its numbers make a complex one"
            )
        return dim

    def chosen_loss(self) -> str:
        return self.loss or ("softmax" if self.margin is None else "margin")

    def with_loss_of(self, used: Mapping[str, Any]) -> Self:
        """New vectors are like the old ones only under the loss that those were trained with."""
        same_loss = {name: used[name] for name in ("margin", "penalty")}
        return self.parse(same_loss | self.model_dump(exclude_none=True))

    def after(self, used: Mapping[str, Any], asked_before: Mapping[str, Any]) -> Self:
        """Take what was not set from the runs that this one goes on from."""
        used = {"preset": "fast", **used}  # format 1 had no other
        self.check_keeps(used, _FIXED_BY_FIRST_RUN)
        fixed = {name: used[name] for name in _FIXED_BY_FIRST_RUN}
        # A number to hold out suited the earlier graph, and may be most of an update.
        return self.parse({**asked_before, "held_out": None} | fixed | self.given())


class ChosenSettings(EntitySettings):
    """The settings of one run, with none left open but the number of triples to hold out."""

    #: The vectors are the same under both, and so is their checkpoint.
    preset: Literal["fast", "best"] = Field("fast", exclude=True)
    loss: Literal["softmax", "margin"]
    margin: float
    dim: int
    negatives: int
    epochs: int
    learning_rate: float
    penalty: float
    batch_size: int
    patience: int
