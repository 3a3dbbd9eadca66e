import os

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import wordknit as wk
from wordknit.formats.vectors.word2vec import write_word2vec

KEYS = st.text(min_size=1).filter(lambda key: key.split() == [key])
VALUES = st.floats(width=32, allow_nan=False, allow_infinity=False)


@given(
    st.lists(KEYS, min_size=3, max_size=3, unique=True),
    arrays(np.float32, (3, 4), elements=VALUES),
    st.sampled_from(["out.txt", "out.txt.gz"]),
    st.booleans(),
)
def test_gensim_reads_back_the_same_keys_and_values(tmp_path, keys, matrix, name, binary):
    write_word2vec(wk.Vectors(keys, matrix), tmp_path / name, binary=binary)
    loaded = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=binary)
    assert loaded.index_to_key == keys
    np.testing.assert_array_equal(loaded.vectors, matrix)


def test_a_space_in_a_key_is_changed_only_when_asked(tmp_path):
    vectors, out = wk.Vectors(["Port Elwin"], [[1.5]]), tmp_path / "out.txt"
    with pytest.raises(wk.WordknitError, match=r"'Port Elwin'(?s:.*)underscores=True"):
        write_word2vec(vectors, out)
    assert not any(tmp_path.iterdir())
    write_word2vec(vectors, out, underscores=True)
    assert out.read_text() == "1 1\nPort_Elwin 1.5\n"


def test_a_link_is_written_through_and_a_pipe_is_left_alone(tmp_path, write):
    vectors, link, pipe = wk.Vectors(["a"], [[1]]), tmp_path / "link.txt", tmp_path / "pipe"
    link.symlink_to(target := write("real/out.txt", "old"))
    write_word2vec(vectors, link)
    assert (link.is_symlink(), target.read_text()) == (True, "1 1\na 1\n")
    os.mkfifo(pipe)
    with pytest.raises(wk.WordknitError, match="pipe"):
        write_word2vec(vectors, pipe)
    assert pipe.is_fifo()


@pytest.mark.parametrize("binary", [False, True])
def test_two_keys_never_merge(tmp_path, binary):
    vectors = wk.Vectors(["Port Elwin", "Port_Elwin", " "], np.eye(3))
    with pytest.raises(wk.WordknitError, match="'Port Elwin' and 'Port_Elwin'"):
        write_word2vec(vectors, tmp_path / "out.txt", binary=binary, underscores=True)
    with pytest.raises(wk.WordknitError, match="the key ' '"):
        write_word2vec(wk.Vectors([" "], [[1]]), tmp_path / "out.txt", binary=binary)


@given(
    st.lists(KEYS, min_size=3, max_size=3, unique=True),
    arrays(np.float32, (3, 4), elements=VALUES),
    st.sampled_from(["out", "out.bin", "out.txt.gz"]),
    st.booleans(),
)
def test_what_is_exported_reads_back_the_same(tmp_path, keys, matrix, name, binary):
    write_word2vec(wk.Vectors(keys, matrix), tmp_path / name, binary=binary)
    loaded = wk.read_vectors(tmp_path / name)
    assert loaded.keys == keys
    np.testing.assert_array_equal(loaded.matrix, matrix)


@pytest.mark.parametrize("layout", [{}, {"binary": True}, {"write_header": False}], ids=str)
def test_what_gensim_saves_is_read(tmp_path, layout):
    theirs = KeyedVectors(5)
    theirs.add_vectors(["7", "东京", "1.5", "a"], np.random.default_rng(0).normal(size=(4, 5)))
    theirs.save_word2vec_format(str(tmp_path / "theirs"), **layout)
    ours = wk.read_vectors(tmp_path / "theirs")
    assert ours.keys == theirs.index_to_key
    np.testing.assert_array_equal(ours.matrix, theirs.vectors)
