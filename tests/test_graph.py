import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from wordknit import store
from wordknit.graph import unordered_fingerprint

ids = st.sampled_from(["a", "b_c", "d", "e"])


@given(triples=st.lists(st.tuples(ids, st.sampled_from("rst"), ids), min_size=1, unique=True))
def test_the_unordered_fingerprint_is_that_of_the_sorted_triples(triples):
    """Projects keep it, so another value would have them train again."""
    graph = wk.Graph(triples, {"a": "Ann"})
    entities, relations = sorted(graph.entities), sorted(graph.relations)
    rows = [(entities.index(h), relations.index(r), entities.index(t)) for h, r, t in triples]
    rows, keys = np.array(sorted(rows, key=lambda row: row[::-1]), np.int32), entities + relations
    assert unordered_fingerprint(graph) == store.fingerprint(rows, keys, map(graph.name, keys))
