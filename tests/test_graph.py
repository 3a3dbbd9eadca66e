import hashlib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from wordknit import store
from wordknit.graph import (
    count_names,
    entity_names,
    given_names,
    named,
    relation_names,
    unordered_fingerprint,
)

ids = st.sampled_from(["a", "b_c", "d", "e"])


@given(triples=st.lists(st.tuples(ids, st.sampled_from("rst"), ids), min_size=1, unique=True))
def test_the_unordered_fingerprint_is_that_of_the_sorted_triples(triples):
    """Projects keep it, so another value would have them train again."""
    graph = wk.Graph(triples, {"a": "Ann"})
    entities, relations = sorted(graph.entities), sorted(graph.relations)
    rows = [(entities.index(h), relations.index(r), entities.index(t)) for h, r, t in triples]
    rows, keys = np.array(sorted(rows, key=lambda row: row[::-1]), np.int32), entities + relations
    assert unordered_fingerprint(graph) == store.fingerprint(rows, keys, map(graph.name, keys))


@given(
    texts=st.lists(st.sampled_from(["", "a", "é", "\ud800"]), max_size=3), copies=st.integers(1, 99)
)
def test_a_fingerprint_ends_each_text_however_many_there_are(texts, copies):
    data = b"".join(text.encode(errors="surrogatepass") + b"\xff" for text in texts) * copies
    assert store.fingerprint(texts * copies) == hashlib.sha256(data + b"\xfe").hexdigest()[:32]


@given(
    triples=st.lists(st.tuples(ids, ids, ids), min_size=1),
    names=st.dictionaries(ids, st.sampled_from(["", "Ann", "B_o"])),
)
def test_names_by_position_are_those_by_id_also_after_renaming(triples, names):
    first = wk.Graph(triples, {"a": "Earlier"})
    assert first.name("d") == "d"
    graph = named(first, names, [])
    keys = graph.entities + graph.relations
    expected = [names.get(key) or key.replace("_", " ") for key in keys]
    assert entity_names(graph) + relation_names(graph) == list(map(graph.name, keys)) == expected
    assert given_names(graph) == {key: names[key] for key in keys if key in names}
    assert count_names(graph) == len(given_names(graph))
    assert list(graph.triples()) == list(dict.fromkeys(triples))
