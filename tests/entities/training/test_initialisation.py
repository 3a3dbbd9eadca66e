import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wordknit.entities.training.initialisation import start_among_peers
from wordknit.entities.triples import Sizes

_triples = st.lists(st.tuples(*map(st.integers, (0, 0, 0), (7, 2, 7))), min_size=1, unique=True)


@given(_triples, st.integers(0, 8))
def test_a_new_entity_starts_at_the_mean_of_its_peers(triples, old):
    vectors = np.random.default_rng(0).normal(size=(8, 3)).astype(np.float32)
    expected = vectors.copy()
    facts = [*triples, *((t, r + 3, h) for h, r, t in triples)]
    for entity in range(old, 8):
        for shared in (slice(1, 2), slice(1, 3)):
            groups = [
                [other[0] for other in facts if other[0] < old and other[shared] == fact[shared]]
                for fact in facts
                if fact[0] == entity
            ]
            if means := [vectors[peers].mean(0) for peers in groups if peers]:
                expected[entity] = np.mean(means, axis=0)
    start_among_peers(vectors, np.array(triples, np.int32), Sizes(8, 3), old)
    np.testing.assert_allclose(vectors, expected, atol=1e-5)
