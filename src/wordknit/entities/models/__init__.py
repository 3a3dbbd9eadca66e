"""The graph embedding models, one to a file. Their registry is `settings.entities.MODELS`."""

from importlib import import_module

from wordknit.entities.models.base import Interaction
from wordknit.settings.entities import MODELS


def make_interaction(model: str, dim: int | None, norm: int) -> Interaction:
    class_name = MODELS[model].class_name
    kind: type[Interaction] = getattr(import_module(f"{__name__}.{model}"), class_name)
    return kind(dim or kind.default_dim, norm)
