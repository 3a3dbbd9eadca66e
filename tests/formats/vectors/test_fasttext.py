"""fastText's `.bin`, against gensim, and against fastText itself where that is installed."""

import gzip
import struct

import numpy as np
import pytest
from gensim.models import FastText
from gensim.models.fasttext import load_facebook_model, save_facebook_model

import wordknit as wk
from subwordtext import SETTINGS, lines
from wordknit.errors import InputError
from wordknit.workflows.export import export_and_describe

WORDS = ["guitar", "flûte", "guitarr", "flûtes", "肝硬", "liver"]


def trained(folder, **changes):
    words = {name: value for name, value in (SETTINGS | changes).items() if name != "threads"}
    return wk.train(folder / "project", corpus=lines(), only="words", words=words, threads=1)


def assert_same(ours, theirs, words=WORDS):
    np.testing.assert_allclose([ours[w] for w in words], [theirs[w] for w in words], atol=1e-5)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    project = trained(folder := tmp_path_factory.mktemp("fasttext"), min_ngram=1, max_ngram=4)
    result, _ = export_and_describe(project.path, "words", folder / "words.bin")
    assert result["format"] == "fasttext"
    return project.words, folder / "words.bin"


def test_gensim_and_wordknit_read_an_export_as_it_was_trained(exported):
    model, path = exported
    theirs, ours = load_facebook_model(path), wk.read_vectors(path)
    assert theirs.wv.index_to_key == ours.keys == model.vectors.keys
    assert theirs.wv.get_vecattr("liver", "count") == model.counts[model.vectors.row("liver")]
    np.testing.assert_array_equal(theirs.syn1neg, model.output_matrix)
    assert_same(model.vectors, theirs.wv)
    assert_same(model.vectors, ours)
    assert wk.inspect(path)["format"] == "fastText model"


def test_a_model_of_gensim_s_gives_its_vectors(tmp_path):
    theirs = FastText([line.split() for line in lines()], vector_size=7, bucket=300, workers=1)
    save_facebook_model(theirs, str(tmp_path / "theirs.bin"))
    (tmp_path / "theirs.bin.gz").write_bytes(gzip.compress((tmp_path / "theirs.bin").read_bytes()))
    for name in ("theirs.bin", "theirs.bin.gz"):
        assert_same(wk.read_vectors(tmp_path / name), theirs.wv)


@pytest.mark.parametrize("changes", [{"objective": "hierarchical"}, {"subwords": False}])
def test_fasttext_reads_an_export(tmp_path, changes):
    fasttext, project = pytest.importorskip("fasttext"), trained(tmp_path, **changes)
    project.export("words", tmp_path / "model", format="fasttext")
    words = WORDS if project.words.settings["subwords"] else WORDS[:2]
    assert_same(project.words.vectors, fasttext.load_model(str(tmp_path / "model")), words)


@pytest.mark.parametrize("how", ["train_unsupervised", "train_supervised"])
def test_a_model_of_fasttext_s_gives_its_vectors(tmp_path, write, how):
    text = write("text.txt", "".join(f"__label__a {line}\n" for line in lines()))
    train = getattr(pytest.importorskip("fasttext"), how)
    theirs = train(str(text), dim=8, minn=2, maxn=5, bucket=300, thread=11, lr=0.01, verbose=0)
    theirs.save_model(str(tmp_path / "theirs.bin"))
    ours = wk.read_vectors(tmp_path / "theirs.bin")
    assert ours.keys == theirs.words
    assert_same(ours, theirs, [*WORDS, "</s>"])


def test_without_subwords_a_bin_stays_word2vec_s(tmp_path):
    project = trained(tmp_path, subwords=False)
    project.export("words", tmp_path / "words.bin")
    project.export("words", tmp_path / "other.bin", format="fasttext")
    assert wk.inspect(tmp_path / "words.bin")["format"] == "word2vec binary"
    assert_same(wk.read_vectors(tmp_path / "other.bin"), project.words.vectors, WORDS[:2])


@pytest.mark.parametrize(
    ("at", "value", "message"),
    [
        (4, 13, "version 13"),
        (8, 10**6, "claims 5,012 vectors of 1,000,000"),
        (8, 15, "does not fit its dictionary"),
        (48, 10**9, "its header"),
        (64, 2 * 10**9, "damaged"),
        (84, 7, "quantised"),
    ],
)
def test_a_model_that_cannot_be_read_says_why(exported, write, at, value, message):
    data = bytearray(exported[1].read_bytes())
    struct.pack_into("<i", data, at, value)
    with pytest.raises(InputError, match=message):
        wk.read_vectors(write("model.bin", bytes(data)))


@pytest.mark.parametrize("size", [4, 91, 100, 300, 9_000])
def test_a_model_that_is_cut_short_is_refused(exported, write, size):
    with pytest.raises(InputError, match="damaged fastText model: it ends"):
        wk.read_vectors(write("model.bin", exported[1].read_bytes()[:size]))
