"""What a text's other candidates say of one: its rivals, its repeats and its entity's mentions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.disambiguation.segments import cells_of
from wordknit.linking.scoring.network import Scores
from wordknit.nearest import Matrix, Rows

#: The column of the likeliest candidate within a span that has the same entity.
SAME_ENTITY_INSIDE = 5


class Layout(NamedTuple):
    """Where the candidates lie, in the order of their first tokens."""

    firsts: Rows
    lasts: Rows
    texts: Rows
    entities: Rows
    wordings: NDArray[np.int64]  # equal for those with the same stems, in the same text
    is_exact: NDArray[np.bool_]
    follows_an_item: NDArray[np.bool_]  # a comma or an "and" stands before it
    precedes_an_item: NDArray[np.bool_]
    long_firsts: Rows  # the tokens of a short form's long form, or 0
    long_lasts: Rows

    def among(self, rows: Rows) -> "Layout":
        return Layout._make(column[rows] for column in self)


def context_features(layout: Layout, log_odds: Scores, chances: Scores) -> Matrix:
    """`log_odds` are the local network's, and `chances` its probabilities."""
    firsts, lasts, entities, size = layout.firsts, layout.lasts, layout.entities, len(chances)
    earlier, later = cells_of(np.arange(1, size + 1), firsts.searchsorted(lasts, "right"))
    own, other = np.append(earlier, later), np.append(later, earlier)
    is_around = (firsts[other] <= firsts[own]) & (lasts[other] >= lasts[own])
    is_inside = (firsts[other] >= firsts[own]) & (lasts[other] <= lasts[own])
    is_same = entities[own] == entities[other]
    # The likeliest that crosses it, is around it, is inside it or has its span; by entity.
    rivals = np.zeros((size, 8), np.float32)
    np.maximum.at(rivals.ravel(), 8 * own + 4 * is_inside + 2 * is_around + is_same, chances[other])
    beliefs = chances * (chances >= rivals.max(axis=1))

    repeats = np.unique(layout.wordings + entities, return_inverse=True)[1]
    others = np.bincount(repeats)[repeats] - 1
    namesakes = np.unique(layout.texts << 32 | entities, return_inverse=True)[1]
    elsewhere = _sums(namesakes, beliefs) - _sums(repeats, beliefs)
    elsewhere -= np.bincount(own, beliefs[other] * is_same, size)
    log_odds = log_odds.clip(-8, 8)

    def mean_of_repeats(values: Scores) -> NDArray[np.float64]:
        means: NDArray[np.float64] = (_sums(repeats, values) - values) / np.maximum(others, 1)
        return means

    # The winner that starts and ends at each token. One more row stands for none.
    winners, beliefs = np.flatnonzero(beliefs), np.append(beliefs, 0)
    starting, ending = np.full((2, max(lasts.max(), layout.long_lasts.max()) + 3), -1)
    starting[firsts[winners]] = ending[lasts[winners]] = winners
    long = ending[layout.long_lasts]
    columns = [
        *(log_odds, layout.is_exact, firsts == lasts),
        *(np.log1p(np.minimum(others, 8)), mean_of_repeats(log_odds)),
        *(mean_of_repeats(rivals[:, 2:4].max(axis=1)), np.log1p(elsewhere.clip(0, 4))),
        *(beliefs[ending[firsts - 1]], beliefs[ending[firsts - 2]] * layout.follows_an_item),
        *(beliefs[starting[lasts + 1]], beliefs[starting[lasts + 2]] * layout.precedes_an_item),
        *(layout.long_lasts > 0, beliefs[long], beliefs[long] * (entities[long] == entities)),
        beliefs[long] * (firsts[long] <= layout.long_firsts),
    ]
    return np.hstack([rivals, np.array(columns, np.float32).T])


def _sums(groups: Rows, values: Scores) -> NDArray[np.float64]:
    """Give each value the sum of its group's."""
    return np.asarray(np.bincount(groups, values), np.float64)[groups]
