import numpy as np
import pytest
from gensim.models import KeyedVectors

import wordknit as wk


@pytest.fixture
def both(monkeypatch):
    """One table here and in gensim, searched in many small blocks."""
    monkeypatch.setattr("wordknit.nearest._TABLE_BLOCK", 16)
    monkeypatch.setattr("wordknit.nearest._QUERY_BLOCK", 7)
    keys, matrix = [f"w{i}" for i in range(50)], np.random.default_rng(0).normal(size=(50, 8))
    peer = KeyedVectors(8)
    peer.add_vectors(keys, matrix)
    return wk.Vectors(keys, matrix), peer


def as_in_gensim(neighbours):
    return [(near.key, pytest.approx(near.score, abs=1e-6)) for near in neighbours]


@pytest.mark.parametrize("top", [1, 10, 49, 10**9])
def test_neighbours_agree_with_gensim(both, top):
    ours, peer = both
    for key, neighbours in zip(ours.keys, ours.similar_many(ours.keys, top), strict=True):
        assert as_in_gensim(neighbours) == peer.most_similar(key, topn=top)
    assert as_in_gensim(ours.similar("w7", top)) == peer.most_similar("w7", topn=top)
    assert ours.similar_many([], top) == []


def test_analogies_agree_with_gensim(both):
    ours, peer = both
    for a, b, c in np.random.default_rng(1).choice(ours.keys, (20, 3)).tolist():
        assert as_in_gensim(ours.analogy(a, b, c)) == peer.most_similar([b, c], [a])


@pytest.mark.parametrize(
    ("typed", "meant"), [("teh", "the"), ("feriess", "ferries"), ("码投", "码头"), ("tode", "tide")]
)
def test_an_unknown_word_suggests_the_nearest_spelling_and_then_the_commonest(typed, meant):
    keys = ["the", "tide", "code", "ferry", "ferries", "码头"]
    with pytest.raises(KeyError, match=f"Did you mean '{meant}'"):
        wk.Vectors(keys, np.eye(6)).similar(typed)


def test_a_changed_table_gives_fresh_answers_and_a_zero_vector_is_harmless():
    vectors = wk.Vectors("abc", [[1, 0], [0, 1], [0, 0]])
    assert [near.score for near in vectors.similar("a")] == [0, 0]
    vectors.matrix[2] = 3, 4
    assert vectors.similar("a", top=1) == [("c", "c", pytest.approx(0.6))]


def test_an_unknown_key_is_both_our_error_and_a_key_error():
    with pytest.raises(KeyError, match="Did you mean 'ferry'") as error:
        wk.Vectors(["ferry"], [[1]])["fery"]
    assert isinstance(error.value, wk.WordknitError)
