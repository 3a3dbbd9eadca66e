import numpy as np
import pytest

import wordknit as wk
from invented import TOWNS, documents
from processes import run_python


@pytest.mark.parametrize("threads", [1, 2])
def test_words_of_one_town_become_neighbours(threads):
    texts = [" ".join(text.split()[-9:]) for text in documents(2000)]
    model = wk.train_words(texts, dim=16, epochs=10, threads=threads)
    for words in TOWNS.values():
        assert {near.key for near in model.vectors.similar(words[0], top=3)} == set(words[1:])
    assert model.losses[-1] < model.losses[0]
    assert list(model.counts) == sorted(model.counts, reverse=True)


def test_unsegmented_chinese_is_cut_into_words():
    vectors = wk.train_words(["码头的猫在睡觉。"] * 5, sample=0).vectors
    assert set(vectors.keys) == {"码头", "的", "猫", "在", "睡觉"}


def test_the_end_of_a_very_long_line_is_trained():
    line = "ferry tide rope " * 9_967 + "beacon reef " * 50
    settings = {"dim": 8, "epochs": 1, "min_count": 1, "sample": 0}
    model = wk.train_words([line], **settings)
    untrained = wk.train_words([line], **settings, learning_rate=1e-9)
    assert model.counts.sum() == 30_001
    for word in ("beacon", "reef"):
        assert not np.allclose(model.vectors[word], untrained.vectors[word], atol=1e-3)


def test_a_generator_trains_like_a_list():
    from_list, from_generator = (
        wk.train_words(corpus, epochs=3, threads=1).vectors.matrix
        for corpus in (list(documents()), documents())
    )
    np.testing.assert_array_equal(from_list, from_generator)


def test_one_seed_and_one_thread_repeat_in_any_process():
    script = (
        "import wordknit as wk\n"
        "for seed in 7, 8:\n"
        "    vectors = wk.train_words(['b a c d e'] * 9, dim=2, seed=seed, threads=1).vectors\n"
        "    print(vectors.keys, vectors.matrix.tolist())"
    )
    first, second = (run_python("-c", script, PYTHONHASHSEED=salt) for salt in "12")
    assert first == second
    assert len(set(first.splitlines())) == 2


@pytest.mark.parametrize(
    ("corpus", "settings", "message"),
    [
        (["ferry tide"], {"min_count": 5}, "words.min_count"),
        (["ferry tide"], {"negatives": 0}, "words.negatives"),
        (["ferry tide"], {"dimm": 5}, "Did you mean 'words.dim'"),
        (["ferry tide rope"] * 50, {"learning_rate": 1e30}, r"epoch \d+(?s:.*)1e\+30"),
        (["ferry", "tide"], {}, "No word had another beside it"),
        (["..."], {}, "empty"),
        ("corpus.txt", {}, "read_corpus"),
        (["ferry tide", float("nan")], {}, "Document 2"),
    ],
)
def test_a_run_that_can_learn_nothing_says_why(corpus, settings, message):
    with pytest.raises(wk.WordknitError, match=message):
        wk.train_words(corpus, **settings)
