import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordknit.linking.scoring.context import SAME_ENTITY_INSIDE, Layout, context_features

#: A first token, a further number of them, an entity, and a probability in tenths.
CANDIDATES = st.tuples(st.integers(1, 8), st.integers(0, 3), st.integers(0, 1), st.integers(1, 9))


@given(st.lists(CANDIDATES, min_size=1, max_size=8).map(sorted))
def test_the_rivals_are_those_that_comparing_every_pair_finds(candidates):
    firsts, extents, entities, tenths = np.array(candidates).T
    none, chances = np.zeros_like(firsts), np.float32(tenths / 10)
    layout = Layout(firsts, firsts + extents, none, entities, *[none] * 6)
    features = context_features(layout, chances, chances)
    spans = [set(range(first, first + extent + 1)) for first, extent, *_ in candidates]
    for own, span in enumerate(spans):
        others = [at for at, other in enumerate(spans) if at != own and other & span]
        inside = [at for at in others if spans[at] < span and entities[at] == entities[own]]
        assert features[own, :8].max() == chances[others].max(initial=0)
        assert features[own, SAME_ENTITY_INSIDE] == chances[inside].max(initial=0)
