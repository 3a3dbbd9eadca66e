import numpy as np
import pytest
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from invented import TRIPLES
from subwordtext import SETTINGS, TOPICS, lines, topic_of
from wordknit.errors import UnknownKeyError
from wordknit.kernels.tables import zero_table
from wordknit.settings.words import WordSettings
from wordknit.subwords import NgramHasher, spelled
from wordknit.words.data.windows import WindowSampler
from wordknit.words.kernels import cbow, skipgram
from wordknit.words.kernels.types import Rates, Weights
from wordknit.words.losses import NegativeSamplingLoss, SoftmaxLoss, UnigramSampler
from wordknit.words.subwords import SubwordTables
from wordsteps import random_weights


@given(st.lists(st.text(max_size=9), max_size=5), st.integers(1, 4), st.integers(0, 3))
def test_the_buckets_are_those_of_gensim_s_fasttext(words, shortest, more):
    buckets, sizes = NgramHasher(shortest, shortest + more, 2_000_000).bags(spelled(words))
    expected = [ft_ngram_hashes(word, shortest, shortest + more, 2_000_000) for word in words]
    assert sizes.tolist() == list(map(len, expected))
    assert buckets.tolist() == [bucket for bag in expected for bucket in bag]


@pytest.mark.parametrize("architecture", [skipgram, cbow], ids=["sg", "cbow"])
@pytest.mark.parametrize("objective", ["negative", "softmax"])
@pytest.mark.parametrize("span", [(40, 41), (20, 29), (7, 250)])
def test_every_part_takes_the_whole_of_its_word_s_steps(architecture, objective, span):
    """At a small rate, the steps are those of a model whose word vectors are the parts' means."""
    words = [f"{stem}{end}" for stem in ("walk", "talk", "a") for end in ("", "s", "ed", "ing")]
    generator, counts, rates = np.random.default_rng(0), np.ones(12, int), Rates(2e-4, 2e-4)
    tables = SubwordTables(words, WordSettings(dim=10, window=3, buckets=90), None, generator)
    tables.parts[:, :10] = generator.normal(size=(len(tables.parts), 10))
    stream = generator.integers(0, 12, 300).astype(np.int32)
    stream[[60, 62, 150]] = -1
    windows = WindowSampler(counts, 0, 3).sample(stream, *span, np.uint64(0))
    bags = [ft_ngram_hashes(word, 3, 6, 90) for word in words]
    used = sorted(set().union(*bags))
    holds = np.hstack([np.eye(12), [[bag.count(bucket) for bucket in used] for bag in bags]])
    before = tables.parts.copy()
    means = holds @ before / holds.sum(axis=1, keepdims=True)

    def train(has_subwords):
        weights = Weights(zero_table(12, 10), zero_table(300, 10), 10)
        weights.inputs[:], weights.outputs[:12] = means, random_weights(12, 10).outputs[:12]
        sampler = UnigramSampler(counts, 5)
        loss = NegativeSamplingLoss(weights, sampler, counts * 1.0, 1)
        loss = SoftmaxLoss(weights, 4) if objective == "softmax" else loss
        composition = tables.composition(weights, np.zeros(12), 1) if has_subwords else None
        return loss.train(architecture, windows, rates, np.uint64(0), composition)[0], weights

    (plain_loss, plain), (loss, _) = train(False), train(True)
    expected = holds.T @ (plain.inputs - means)
    assert loss == pytest.approx(plain_loss, rel=0.01)
    assert np.linalg.norm(tables.parts - before - expected) < 0.03 * np.linalg.norm(expected)


@pytest.fixture(scope="module")
def model():
    return wk.train_words(lines(), **SETTINGS)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("objective", ["negative", "hierarchical", "softmax"])
def test_a_misspelt_word_is_near_the_words_of_its_topic(architecture, objective):
    model = wk.train_words(lines(), architecture=architecture, objective=objective, **SETTINGS)
    for typo, topic in [("guitarr", "guitar"), ("hepatitus", "hepatitis")]:
        assert typo not in model.vectors
        near = model.vectors.similar(typo, top=4)
        assert {topic_of(word.key) for word in near} == {topic_of(topic)}
    if objective != "negative":
        assert model.context_probabilities("Guitarr").sum() == pytest.approx(1)


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
@pytest.mark.parametrize("window", [5, 15])
def test_words_that_all_share_their_start_train_steadily(architecture, window):
    generator = np.random.default_rng(0)
    baskets = generator.integers(0, 50, (3_000, 30)) + 50 * (np.arange(3_000) % 4)[:, None]
    ids = [[f"product_id_{number:06}" for number in basket] for basket in baskets]
    settings = SETTINGS | {"architecture": architecture, "window": window, "threads": 2}
    losses = wk.train_words(ids, **settings).losses
    assert losses[-1] < losses[0] < 6 * np.log(2)


def test_a_word_with_no_known_ngram_has_no_vector():
    vectors = wk.train_words(lines(), **SETTINGS | {"buckets": 10**9}).vectors
    assert len(vectors.ngrams.matrix) < 1_000
    for key in ("qqq", "", 3):
        with pytest.raises(UnknownKeyError):
            vectors[key]


def test_a_saved_model_builds_the_same_vectors(model, tmp_path):
    model.save(tmp_path / "saved")
    loaded = wk.WordModel.load(tmp_path / "saved").vectors
    for word in ("guitar", "guitarr"):
        np.testing.assert_array_equal(loaded[word], model.vectors[word])
    assert loaded.analogy("guitarr", "violin", "liver") == model.vectors.analogy(
        "guitarr", "violin", "liver"
    )


def test_an_update_starts_from_the_same_vectors_and_learns_new_ngrams(model):
    more = ["saxophone guitar violin piano"] * 50
    same = wk.train_words(more, start=model, learning_rate=1e-12, threads=1).vectors
    for word in ("guitar", "liver", "hepatitis"):
        np.testing.assert_allclose(same[word], model.vectors[word], atol=1e-5)
    updated = wk.train_words(more, start=model, threads=1).vectors
    assert updated.similar("saxophones", top=1)[0].key == "saxophone"
    with pytest.raises(wk.WordknitError, match="an update cannot make it 4"):
        wk.train_words(more, start=model, max_ngram=4)


def test_pairs_with_unseen_words_are_scored(model):
    pairs = [("Guitarr", "violin", 9), ("guitar", "hepatitus", 1), ("two words", "liver", 5)]
    scores = model.evaluate(pairs=pairs)
    assert (scores["scored"], scores["spearman"]) == (2, pytest.approx(1))


def test_a_model_of_the_user_s_own_tokens_keeps_their_case():
    model = wk.train_words([line.upper().split() for line in lines()], **SETTINGS)
    scores = model.evaluate(pairs=[("GUITARR", "VIOLIN", 9), ("GUITAR", "HEPATITUS", 1)])
    assert (scores["scored"], scores["spearman"]) == (2, pytest.approx(1))


def test_settings_that_cannot_work_or_do_nothing_are_told(capsys):
    with pytest.raises(wk.WordknitError, match="min_ngram is 3, and cannot be above"):
        wk.train_words(lines(), subwords=True, max_ngram=2)
    wk.train_words(lines(), **SETTINGS | {"subwords": False})
    assert "words.buckets has no effect" in capsys.readouterr().err


def test_a_project_tries_its_words_then_its_entities_and_then_subwords(tmp_path, write, capsys):
    words = {name: value for name, value in SETTINGS.items() if name != "threads"}
    entity = TRIPLES[0][0]
    project = wk.train(
        tmp_path / "out",
        corpus=write("text.txt", "\n".join(lines())),
        graph=[*TRIPLES, ("guitars", "near", entity)],
        only="words,entities",
        words=words,
        entities={"epochs": 1},
        threads=1,
    )
    assert project.similar("GUITARR", top=1)[0].key in TOPICS[0]
    assert "n-grams: 1 unseen word" in capsys.readouterr().err
    assert project.similar("guitars", top=1)[0].key in project.entities.vectors
    assert project.similar("guitars", among="words", top=1)[0].key in TOPICS[0]
    first, second, third = project.similar_many(["guitarr", "guitars", "no such name"], top=1)
    assert (first, second) == (project.similar("guitarr", top=1), project.similar("guitars", top=1))
    assert third is None
    assert len(project.analogy("guitarr", "violin", "liver", top=2)) == 2
    with pytest.raises(UnknownKeyError, match="not among the project's words or entities"):
        project.similar("no such name")
