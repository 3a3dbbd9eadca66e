"""What the features are computed from: each entity's place in the graph."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.entities.triples import Triples

Facts: TypeAlias = dict[str, float]  # weights, by name

_STEM = "neighbourhoods"
_FEWEST_TO_SHARE = 3  # entities with one neighbour, before that tells what they have in common
_MOST_NEIGHBOURS = 32


class Neighbourhoods(NamedTuple):
    """A summary of each entity's triples, as two tables with compressed rows.

    A role is an end of a relation: 2r is the head of relation r, and 2r + 1 its tail.
    """

    role_starts: NDArray[np.int64]
    roles: NDArray[np.int32]  # rows of a role, and how often the entity has it
    neighbour_starts: NDArray[np.int64]
    neighbours: NDArray[np.int32]  # rows of a role, and the entity at the other end

    @classmethod
    def of(cls, triples: Triples, size: int) -> Self:
        """Keep the neighbours that most entities share: a film's genre, not a genre's films."""
        from scipy import sparse

        heads, relations, tails = triples.T
        entities, others = np.concatenate([heads, tails]), np.concatenate([tails, heads])
        roles = np.concatenate([2 * relations, 2 * relations + 1])
        shape = size, roles.max(initial=0) + 1
        counts = sparse.csr_array((np.ones(len(roles), np.int32), (entities, roles)), shape)
        sharing = counts[others, roles ^ 1] if len(roles) else roles  # the other end's count
        kept = np.flatnonzero(sharing >= _FEWEST_TO_SHARE)
        kept = kept[np.lexsort((others[kept], roles[kept], -sharing[kept], entities[kept]))]
        ranks = np.arange(len(kept)) - _starts(entities[kept], size)[entities[kept]]
        kept = kept[ranks < _MOST_NEIGHBOURS]
        return cls(
            counts.indptr.astype(np.int64),
            np.column_stack([counts.indices, counts.data]).astype(np.int32, copy=False),
            _starts(entities[kept], size),
            np.column_stack([roles[kept], others[kept]]),
        )

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """Format 1 saved none."""
        is_saved = any(folder.glob(f"{_STEM}_*"))
        return cls(*store.read_fields(folder, _STEM, cls._fields)) if is_saved else None

    def save(self, folder: Path) -> None:
        store.write_fields(folder, _STEM, self)

    def roles_of(self, row: int) -> list[list[int]]:
        roles: list[list[int]] = self.roles[slice(*self.role_starts[row : row + 2])].tolist()
        return roles

    def neighbours_of(self, row: int) -> list[list[int]]:
        start, stop = self.neighbour_starts[row : row + 2]
        neighbours: list[list[int]] = self.neighbours[start:stop].tolist()
        return neighbours


def _starts(owners: NDArray[np.integer], size: int) -> NDArray[np.int64]:
    return np.append(0, np.bincount(owners, minlength=size).cumsum())


class Knowledge(NamedTuple):
    entities: Sequence[str]  # the ids, by row
    relations: Sequence[str]  # a lasting name for each
    neighbourhoods: Neighbourhoods
    types_of: Callable[[str], Sequence[str]]  # by id: labels, or the ids of classes
    parents_of: Callable[[str], Sequence[str]]
    description_of: Callable[[str], str]
