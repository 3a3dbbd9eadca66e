"""A conditional logit model of which candidate a mention means. See benchmarks/link_choices.py."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordknit.linking.disambiguation.segments import softmax


class Features(NamedTuple):
    """An entry for each candidate of each ambiguous match. One that a linker lacks is 0."""

    matches: NDArray[np.intp]  # counted among the ambiguous ones
    entities: NDArray[np.intp]
    gold_mentions: NDArray[np.float64]
    prior: NDArray[np.float64]
    inward_share: NDArray[np.float64]
    exact_spelling: NDArray[np.float64]
    coherence: NDArray[np.float64]
    keywords: NDArray[np.float64]
    context_similarity: NDArray[np.float64]
    kind_similarity: NDArray[np.float64]


class Ranker(NamedTuple):
    """The weight of each feature, as `python benchmarks/link_choices.py DATA FOLDER` fits them."""

    prior: float = 0.353
    inward_share: float = 0.35
    exact_spelling: float = 1.464
    coherence: float = 0.309
    coherence_scale: float = 0.002
    keywords: float = 4.586
    context_similarity: float = 2.596
    kind_similarity: float = 4.255

    def probabilities(self, features: Features) -> NDArray[np.float64]:
        """The graph's guess from the name counts as one gold mention. The context then sways it."""
        matches, gold = features.matches, features.gold_mentions
        from_graph = features.prior * (np.bincount(matches, gold)[matches] + 1) - gold
        from_name = (
            self.prior * np.log(np.maximum(from_graph, 1e-12))  # a learned wording has none
            + self.inward_share * features.inward_share
            + self.exact_spelling * features.exact_spelling
        )
        from_context = (
            self.coherence * np.log1p(features.coherence / self.coherence_scale)
            + self.keywords * features.keywords
            + self.context_similarity * features.context_similarity
            + self.kind_similarity * features.kind_similarity
        )
        return softmax(np.log(gold + softmax(from_name, matches)) + from_context, matches)


#: For a linker of format 1, which has no other features than these weights were fitted to.
WITHOUT_KEYWORDS = Ranker(
    prior=1.0, exact_spelling=0.0, coherence=1.2, coherence_scale=0.04, context_similarity=9.0
)
