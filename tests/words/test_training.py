import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from invented import TOWNS, documents
from processes import run_python
from wordknit.settings.words import WordSettings
from wordknit.words.data.windows import WindowSampler

TEXTS = [" ".join(text.split()[-9:]) for text in documents(2000)]


@pytest.fixture(
    params=product(["skipgram", "cbow"], ["negative", "hierarchical", "softmax"]), ids="-".join
)
def method(request):
    return dict(zip(["architecture", "objective"], request.param, strict=True))


@pytest.mark.parametrize("threads", [1, 2])
def test_words_of_one_town_become_neighbours(method, threads):
    model = wk.train_words(TEXTS, dim=16, epochs=10, threads=threads, **method)
    for words in TOWNS.values():
        assert {near.key for near in model.vectors.similar(words[0], top=3)} == set(words[1:])
    assert model.losses[-1] < model.losses[0]
    assert list(model.counts) == sorted(model.counts, reverse=True)


def test_the_loss_is_the_mean_for_a_predicted_word(method):
    """Nothing is learned at this rate, so v' stays 0 and every choice is as likely as any other."""
    text = [" ".join(f"w{number}" for number in range(1024))]
    model = wk.train_words(text, epochs=2, sample=0, learning_rate=1e-9, dim=4, **method)
    targets = 6 if method["objective"] == "negative" else 10
    assert model.losses == pytest.approx([targets * np.log(2)] * 2, rel=5e-3)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("objective", ["hierarchical", "softmax"])
def test_context_probabilities_approach_the_shares_in_the_text(architecture, objective):
    text = ["ferry tide"] * 600 + ["ferry rope"] * 200 + ["mill flour"] * 400
    settings = {"architecture": architecture, "objective": objective, "dim": 8, "sample": 0}
    model = wk.train_words(np.random.default_rng(0).permutation(text).tolist(), **settings)
    shares = dict(zip(model.vectors.keys, model.context_probabilities("Ferry"), strict=True))
    assert sum(shares.values()) == pytest.approx(1)
    assert shares == pytest.approx(
        {"tide": 0.75, "rope": 0.25, "ferry": 0, "mill": 0, "flour": 0}, abs=0.02
    )


def test_a_slow_softmax_is_announced_and_timing_it_changes_nothing(monkeypatch, capsys):
    def train():
        return wk.train_words(TEXTS[:99], objective="softmax", epochs=1, threads=1).vectors.matrix

    quick = train()
    assert "Warning" not in capsys.readouterr().err
    monkeypatch.setattr("wordknit.words.training._SLOW_SECONDS", 0)
    train()
    assert re.search(r"Warning: .* all \d+ words .* about [\d.]+s", capsys.readouterr().err)
    monkeypatch.setattr("wordknit.words.training._warn_if_slow", lambda *_: None)
    np.testing.assert_array_equal(train(), quick)


def test_defaults_follow_the_size_of_the_corpus_and_are_printed(capsys):
    small, large = (WordSettings().for_corpus(words) for words in (10**5, 10**8))
    assert (small.epochs, small.min_count, large.epochs, large.min_count) == (50, 3, 5, 5)
    wk.train_words(TEXTS[:50], architecture="cbow")
    assert re.search(
        "min_count 1.*\n.*50 epochs, sample 0.022, learning_rate 0.05", capsys.readouterr().err
    )


def test_traditional_and_simplified_forms_share_a_vector_only_when_asked(capsys):
    text = ["码头的猫在睡觉。", "碼頭的貓在睡覺。"] * 5
    assert {"码头", "碼頭"} <= set(wk.train_words(text, sample=0).vectors.keys)
    assert "words.simplify=true" in capsys.readouterr().err
    model = wk.train_words(text, sample=0, simplify=True, objective="softmax")
    assert set(model.vectors.keys) == {"码头", "的", "猫", "在", "睡觉"}
    np.testing.assert_array_equal(*map(model.context_probabilities, "貓猫"))


def test_every_epoch_of_a_tiny_corpus_trains():
    assert min(wk.train_words(["the cat sat on the mat"]).losses) > 0


def test_the_other_objectives_need_no_negatives():
    assert min(wk.train_words(TEXTS[:9], objective="hierarchical", negatives=0).losses) > 0


def test_numbers_serve_as_tokens():
    assert wk.train_words([[1, 2, 3, 4] * 20]).vectors.keys == [1, 2, 3, 4]


def test_unsegmented_chinese_is_cut_into_words():
    vectors = wk.train_words(["码头的猫在睡觉。"] * 5, sample=0).vectors
    assert set(vectors.keys) == {"码头", "的", "猫", "在", "睡觉"}


@pytest.fixture
def trained_words(monkeypatch):
    """Count the centre words that reach the kernels."""
    sizes, sample = [], WindowSampler.sample

    def counting(*arguments):
        windows = sample(*arguments)
        sizes.append(len(windows.centres))
        return windows

    monkeypatch.setattr(WindowSampler, "sample", counting)
    return lambda: sum(sizes)


def test_the_end_of_a_very_long_line_is_trained(trained_words):
    line = "ferry tide rope mill " * 7_475 + "beacon reef " * 50
    settings = {"dim": 8, "epochs": 1, "min_count": 1, "sample": 0}
    model = wk.train_words([line], **settings)
    assert trained_words() == 30_000
    untrained = wk.train_words([line], **settings, learning_rate=1e-9)
    for word in ("beacon", "reef"):
        assert not np.allclose(model.vectors[word], untrained.vectors[word], atol=1e-3)


def test_a_generator_trains_like_a_list():
    from_list, from_generator = (
        wk.train_words(corpus, epochs=3, threads=1).vectors.matrix
        for corpus in (list(documents()), documents())
    )
    np.testing.assert_array_equal(from_list, from_generator)


@given(st.lists(st.sampled_from("abcdefgh"), max_size=30), st.integers(1, 3))
def test_rare_words_are_dropped_and_equal_counts_keep_the_order_of_the_text(tokens, min_count):
    tokens = [*tokens, *"yz" * 3]
    model = wk.train_words([tokens], dim=1, epochs=1, sample=0, min_count=min_count)
    assert list(zip(model.vectors.keys, model.counts, strict=True)) == [
        pair for pair in Counter(tokens).most_common() if pair[1] >= min_count
    ]


def test_a_generator_is_trained_in_every_epoch(trained_words):
    wk.train_words(("ferry tide rope mill reef" for _ in range(20)), epochs=3, sample=0)
    assert trained_words() == 300


def test_divergence_names_the_epoch_and_the_rate_and_saves_nothing(method, write, tmp_path):
    corpus = write("corpus.txt", "\n".join(TEXTS[:50]))
    with pytest.raises(wk.WordknitError, match=r"epoch \d+(?s:.*)1e\+30"):
        wk.train(tmp_path / "out", corpus=corpus, words=method | {"learning_rate": 1e30})
    assert not list((tmp_path / "out").rglob("*.npy"))


def test_one_seed_and_one_thread_repeat_in_any_process():
    script = """
import itertools, wordknit as wk
for seed, architecture, objective in itertools.product(
    [7, 8], ["skipgram", "cbow"], ["negative", "hierarchical", "softmax"]
):
    method = {"architecture": architecture, "objective": objective, "sample": 0}
    vectors = wk.train_words(["b a c d e"] * 9, dim=2, seed=seed, threads=1, **method).vectors
    print(vectors.keys, vectors.matrix.tolist())
"""
    first, second = (run_python("-c", script, PYTHONHASHSEED=salt) for salt in "12")
    assert first == second
    assert len(set(first.splitlines())) == 12


@pytest.mark.parametrize(
    ("corpus", "settings", "message"),
    [
        (["ferry tide"], {"min_count": 5}, "words.min_count"),
        (["ferry tide"], {"negatives": 0}, "words.negatives"),
        (["ferry tide"], {"dimm": 5}, "Did you mean 'words.dim'"),
        (["ferry tide rope"] * 50, {"learning_rate": 3, "epochs": 1, "dim": 2}, "diverged"),
        (["ferry tide", {"id": 1, "text": "ferry tide"}], {}, "Document 2"),
        ([[["ferry"], ["tide"]]], {}, "flat list"),
        (["ferry tide"], {"start": wk.Vectors("a", [[1]])}, "lack the output weights"),
        (["ferry", "tide"], {}, "No word had another beside it"),
        (["..."], {}, "empty"),
        ("corpus.txt", {}, "read_corpus"),
        (["ferry tide", float("nan")], {}, "Document 2"),
    ],
)
def test_a_run_that_can_learn_nothing_says_why(corpus, settings, message):
    with pytest.raises(wk.WordknitError, match=message):
        wk.train_words(corpus, **settings)
