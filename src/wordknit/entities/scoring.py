"""A model together with its vectors."""

from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordknit.entities.interactions import INTERACTIONS, Interaction
from wordknit.entities.model import EntityModel
from wordknit.entities.triples import Sizes
from wordknit.errors import WordknitError
from wordknit.nearest import Matrix

Floats = TypeVar("Floats", NDArray[np.float32], NDArray[np.float64])

_VALUES_AT_ONCE = 100_000


class Scorer(NamedTuple):
    interaction: Interaction
    entities: Matrix
    relations: Matrix  # followed by their inverses

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.entities), len(self.relations) // 2)

    @np.errstate(all="ignore")
    def of_all_tails(self, head: int, relation: int) -> NDArray[np.float32]:
        given = self.entities[head], self.relations[relation]
        step = _VALUES_AT_ONCE // self.interaction.dim
        blocks = (self.entities[at : at + step] for at in range(0, len(self.entities), step))
        return checked(np.concatenate([self.interaction.score(*given, block) for block in blocks]))

    @np.errstate(all="ignore")
    def of_all_relations(self, head: int, tail: int) -> NDArray[np.float32]:
        """Return the mean of the scores in both directions."""
        (forward, backward), score = np.split(self.relations, 2), self.interaction.score
        ends = self.entities[head], self.entities[tail]
        mean: Matrix = (score(ends[0], forward, ends[1]) + score(ends[1], backward, ends[0])) / 2
        return checked(mean)


def with_mirrored(interaction: Interaction, relations: Matrix) -> Matrix:
    """Add inverses to relations that were learned without."""
    return np.vstack([relations, relations * interaction.inverse_signs()])


def scorer_of(model: EntityModel) -> Scorer:
    interaction = INTERACTIONS[model.settings["model"]](model.vectors.dim, model.settings["norm"])
    forward, inverse = model.relations.matrix, model.inverse_relations
    every = (
        with_mirrored(interaction, forward) if inverse is None else np.vstack([forward, inverse])
    )
    return Scorer(interaction, model.vectors.matrix, every)


def checked(scores: Floats) -> Floats:
    if not np.isfinite(scores).all():
        raise WordknitError(
            "Some scores are NaN or infinite, so there is no ranking. "
            "The vectors are damaged or have diverged: train them again."
        )
    return scores
