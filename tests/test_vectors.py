import numpy as np
import pytest
from gensim.models import KeyedVectors

import wordknit as wk


def test_neighbours_agree_with_gensim():
    keys, matrix = [f"w{i}" for i in range(50)], np.random.default_rng(0).normal(size=(50, 8))
    peer = KeyedVectors(8)
    peer.add_vectors(keys, matrix)
    ours = [
        (near.key, pytest.approx(near.score, abs=1e-6))
        for near in wk.Vectors(keys, matrix).similar("w7")
    ]
    assert ours == peer.most_similar("w7")


def test_a_changed_table_gives_fresh_answers_and_a_zero_vector_is_harmless():
    vectors = wk.Vectors("abc", [[1, 0], [0, 1], [0, 0]])
    assert [near.score for near in vectors.similar("a")] == [0, 0]
    vectors.matrix[2] = 3, 4
    assert vectors.similar("a", top=1) == [("c", "c", pytest.approx(0.6))]


def test_an_unknown_key_is_both_our_error_and_a_key_error():
    with pytest.raises(KeyError, match="Did you mean 'ferry'") as error:
        wk.Vectors(["ferry"], [[1]])["fery"]
    assert isinstance(error.value, wk.WordknitError)
