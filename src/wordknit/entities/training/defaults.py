"""Filling in the settings that depend on the model and the graph. Planning a run needs no more."""

import math
from typing import Any

from wordknit.entities.models import make_interaction
from wordknit.progress import warn
from wordknit.settings.entities import ChosenSettings, EntitySettings

_PATIENCE = 5
_BATCHES_ON_GPU = 256  # in an epoch


def chosen_entity_dim(asked: EntitySettings) -> int:
    return make_interaction(asked.model, asked.dim, asked.norm).dim


def settings_for_graph(
    asked: EntitySettings, triples: int, entities: int, has_valid_triples: bool = False
) -> ChosenSettings:
    interaction = make_interaction(asked.model, asked.dim, asked.norm)
    chosen: dict[str, Any] = {"loss": asked.chosen_loss(), "dim": interaction.dim, "margin": 1.0}
    # Epochs that were asked for are all run, unless there are triples given to stop on.
    chosen["patience"] = _PATIENCE if asked.epochs is None or has_valid_triples else 0
    if chosen["loss"] == "margin":
        chosen |= {"negatives": 1, "learning_rate": 0.02, "penalty": 0, "batch_size": 1}
        chosen["epochs"] = min(max(100_000_000 // triples, 50), 200)  # aims at 100 million steps
    else:
        defaults = interaction.defaults()
        chosen |= {
            "negatives": defaults.negatives,
            "batch_size": min(max(triples // 32, 16), 128),
            "epochs": min(max(round(defaults.effort / math.sqrt(triples)), 10), 200),
            "learning_rate": defaults.learning_rate,
            "penalty": float(f"{defaults.penalty * min(math.sqrt(entities / triples), 0.7):.2g}"),
        }
    return ChosenSettings.parse(chosen | asked.model_dump(exclude_none=True))


def batch_on_gpu(settings: ChosenSettings, triples: int) -> int:
    """Return the default batch size for a GPU, which the CPU's would leave idle."""
    if settings.loss == "margin":
        return settings.batch_size
    interaction = make_interaction(settings.model, settings.dim, settings.norm)
    largest = 4_096 if interaction.is_matrix_product else 256
    return min(max(triples // _BATCHES_ON_GPU, settings.batch_size), largest)


def warn_of_unused(asked: EntitySettings, has_valid_triples: bool) -> None:
    loss = asked.chosen_loss()
    for name in ["penalty", "batch_size"] if loss == "margin" else ["margin"]:
        if name in asked.given():
            warn(f"entities.{name} has no effect with the {loss} loss.")
    if asked.norm == 1 and make_interaction(asked.model, asked.dim, 1).similarity != "manhattan":
        warn(f"entities.norm has no effect on {asked.model}.")
    if has_valid_triples and asked.held_out is not None:
        warn("entities.held_out has no effect with --valid-triples.")
