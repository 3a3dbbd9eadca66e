"""The `entities.*` settings."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from wordknit.settings.section import Section

_FIXED_BY_FIRST_RUN = ("model", "loss", "dim", "norm")
_COMPLEX_MODELS = ("rotate", "complex")
_PATIENCE = 5
_BATCHES_ON_GPU = 256  # in an epoch


class Recipe(NamedTuple):
    """A model's defaults under the softmax loss, chosen on validation splits."""

    dim: int
    negatives: int
    effort: int  # epochs times the root of the number of triples
    learning_rate: float
    penalty: float  # times the root of the triples for each entity: a sparse graph needs more


RECIPES = {
    "transe": Recipe(100, 128, 10_000, 0.4, 0.008),
    "transh": Recipe(100, 128, 10_000, 0.4, 0.008),
    "rotate": Recipe(200, 64, 15_000, 0.2, 1.15),
    "complex": Recipe(256, 256, 15_000, 0.25, 0.14),
}


def _read_norm(value: Any) -> Any:
    return {"1": 1, "l1": 1, "2": 2, "l2": 2}.get(str(value).lower(), value)


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


class EntitySettings(Section):
    section = "entities"

    model: Annotated[Literal["transe", "transh", "rotate", "complex"], BeforeValidator(_lower)] = (
        "transe"
    )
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
        if dim and dim % 2 and others.data.get("model") in _COMPLEX_MODELS:
            raise PydanticCustomError(
                "odd_dim", "It should be even, since two of its numbers make a complex one"
            )
        return dim

    def chosen_loss(self) -> str:
        return self.loss or ("softmax" if self.margin is None else "margin")

    def chosen_dim(self) -> int:
        return self.dim or RECIPES[self.model].dim

    def for_graph(self, triples: int, entities: int, has_valid_triples: bool) -> "ChosenSettings":
        """Fill in the defaults that depend on the graph's size, or on another setting."""
        is_margin = self.chosen_loss() == "margin"
        defaults = {
            "loss": self.chosen_loss(),
            "dim": self.chosen_dim(),
            "margin": 1.0,
            # Epochs that were asked for are all run, unless there are triples given to stop on.
            "patience": _PATIENCE if self.epochs is None or has_valid_triples else 0,
        }
        defaults |= (
            _margin_defaults(triples) if is_margin else self._softmax_defaults(triples, entities)
        )
        return ChosenSettings.parse(defaults | self.model_dump(exclude_none=True))

    def for_update(self, used: Mapping[str, Any], triples: int, entities: int) -> "ChosenSettings":
        """New vectors are like the old ones only under the loss that those were trained with."""
        same_loss = {name: used[name] for name in ("margin", "penalty")}
        asked = self.parse(same_loss | self.model_dump(exclude_none=True))
        return asked.for_graph(triples, entities, has_valid_triples=False)

    def batch_on_gpu(self, triples: int, on_cpu: int) -> int:
        """A small batch would leave a GPU idle."""
        if self.batch_size or self.chosen_loss() == "margin":
            return on_cpu
        largest = 256 if self._sums_absolutes() else 4_096  # each score then holds a whole vector
        return min(max(triples // _BATCHES_ON_GPU, on_cpu), largest)

    def unused(self, has_valid_triples: bool) -> dict[str, str]:
        """Return the settings that were set in vain, each with the reason."""
        loss = self.chosen_loss()
        others = ["penalty", "batch_size"] if loss == "margin" else ["margin"]
        reasons = {name: f"with the {loss} loss" for name in others if name in self.given()}
        if self.norm == 1 and self.model in _COMPLEX_MODELS:
            reasons["norm"] = f"on {self.model}"
        if has_valid_triples and self.held_out is not None:
            reasons["held_out"] = "with --valid-triples"
        return reasons

    def after(self, used: Mapping[str, Any], asked_before: Mapping[str, Any]) -> Self:
        """Take what was not set from the runs that this one goes on from."""
        self.check_keeps(used, _FIXED_BY_FIRST_RUN)
        fixed = {name: used[name] for name in _FIXED_BY_FIRST_RUN}
        # A number to hold out suited the earlier graph, and may be most of an update.
        return self.parse({**asked_before, "held_out": None} | fixed | self.given())

    def _sums_absolutes(self) -> bool:
        return self.model == "rotate" or (self.norm == 1 and self.model != "complex")

    def _softmax_defaults(self, triples: int, entities: int) -> dict[str, Any]:
        recipe = RECIPES[self.model]
        rate, penalty = recipe.learning_rate, recipe.penalty
        # A sum of absolute values grows with its number of terms, and the penalty must keep up.
        if self._sums_absolutes():
            terms, like = (
                self.chosen_dim() // (2 if self.model == "rotate" else 1),
                RECIPES["rotate"],
            )
            rate, penalty = like.learning_rate, like.penalty * terms / (like.dim // 2)
        return {
            "negatives": recipe.negatives,
            "batch_size": min(max(triples // 32, 16), 128),
            "epochs": min(max(round(recipe.effort / math.sqrt(triples)), 10), 200),
            "learning_rate": rate,
            "penalty": float(f"{penalty * min(math.sqrt(entities / triples), 0.7):.2g}"),
        }


class ChosenSettings(EntitySettings):
    """The settings of one run, with none left open but the size of its own split."""

    loss: Literal["softmax", "margin"]
    margin: float
    dim: int
    negatives: int
    epochs: int
    learning_rate: float
    penalty: float
    batch_size: int
    patience: int


def _margin_defaults(triples: int) -> dict[str, Any]:
    """Aim at 100 million steps, in 50 to 200 passes."""
    epochs = min(max(100_000_000 // triples, 50), 200)
    return {"negatives": 1, "epochs": epochs, "learning_rate": 0.02, "penalty": 0, "batch_size": 1}
