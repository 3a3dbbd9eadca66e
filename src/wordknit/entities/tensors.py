"""What the models need in PyTorch, beside `Interaction.score`."""

import torch
from torch import Tensor
from torch.nn import functional

from wordknit.entities.interactions import ComplEx, Interaction, RotatE, TransE, TransH

_LEAST_SQUARE = 1e-12  # rounding can leave one under zero


def is_product(model: Interaction) -> bool:
    """Tell whether scoring a block takes matrix products, or else a value for each dimension."""
    return type(model) is ComplEx or (isinstance(model, TransE | TransH) and model.norm == 2)


def all_scores(model: Interaction, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
    """Return `model.score` with a row for each query, and a column for each tail."""
    if not is_product(model):
        scores: Tensor = model.score(heads[:, None], relations[:, None], tails[None])
        return scores
    if isinstance(model, ComplEx):
        return torch.view_as_real(_pairs(heads) * _pairs(relations)).flatten(1) @ tails.T
    points, squares = heads + relations[:, : model.dim], tails.square().sum(1)
    if isinstance(model, TransH):
        normals = functional.normalize(relations[:, model.dim :], dim=1)
        points, squares = _flattened(points, normals), squares - (normals @ tails.T).square()
    squares = torch.addmm(squares + points.square().sum(1, True), points, tails.T, alpha=-2)
    return -squares.clamp(min=_LEAST_SQUARE).sqrt()


def penalties(model: Interaction, entities: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
    """Return the sums whose derivatives are `model.penalty_gradients`."""
    if type(model) is ComplEx:
        return _pairs(entities).abs().pow(3).sum(), _pairs(relations).abs().pow(3).sum()
    return entities.square().sum(), relations.new_zeros(())


def constrained(model: Interaction, relations: Tensor) -> Tensor:
    if isinstance(model, RotatE):
        return functional.normalize(relations.unflatten(1, (-1, 2)), dim=2).flatten(1)
    if isinstance(model, TransH):
        normals = functional.normalize(relations[:, model.dim :], dim=1)
        return torch.cat([_flattened(relations[:, : model.dim], normals), normals], dim=1)
    return relations


def _flattened(vectors: Tensor, normals: Tensor) -> Tensor:
    return vectors - (vectors * normals).sum(1, keepdim=True) * normals


def _pairs(vectors: Tensor) -> Tensor:
    return torch.view_as_complex(vectors.unflatten(1, (-1, 2)))
