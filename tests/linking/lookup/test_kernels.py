"""The lookup's kernels, against NumPy, RapidFuzz and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Indel
from scipy.special import log_softmax

from wordknit.linking.candidates.aliases import Alias
from wordknit.linking.lookup import training
from wordknit.linking.lookup.bags import letter_bags, ngram_bags
from wordknit.linking.lookup.encoder import encode
from wordknit.linking.lookup.features import FEATURES
from wordknit.linking.lookup.index import Lookup

WORDS = st.text("abcя", min_size=1, max_size=64)


def ngrams_of(word):
    padded = f" {word} "
    return [(word,)] + [
        padded[at : at + size] for size in (3, 4) for at in range(len(padded) - size + 1)
    ]


@given(st.lists(WORDS, max_size=5))
def test_hashes_are_equal_just_where_ngrams_are(words):
    ngrams = [ngram for word in words for ngram in ngrams_of(word)]
    hashes = ngram_bags(letter_bags(words)).members.tolist()
    assert len(set(zip(ngrams, hashes, strict=True))) == len(set(ngrams)) == len(set(hashes))


def test_untrained_cosines_approximate_those_of_ngram_counts():
    words = ["hypertension", "hypotension", "hypertensive", "tension", "aspirin"]
    texts, _ = encode(Lookup.untrained([]).encoder, words)
    vectors = texts.codes * texts.scales[:, None]
    bags = [set(ngrams_of(word)) for word in words]
    expected = [[len(a & b) / (len(a) * len(b)) ** 0.5 for b in bags] for a in bags]
    assert vectors @ vectors.T == pytest.approx(np.array(expected), abs=0.2)


@given(WORDS, WORDS)
def test_the_similarity_of_letters_is_rapidfuzzs(term, name):
    features = Lookup.untrained([Alias(name, 0, 1)]).candidates([term]).features[0, 0]
    expected = Indel.normalized_similarity(term, name)
    assert features[FEATURES.index("letters")] == pytest.approx(expected, abs=1e-6)


def test_a_scan_of_every_cell_lists_the_entities_with_the_nearest_aliases():
    generator = np.random.default_rng(0)
    texts = ["".join(generator.choice(list("abcde"), 20)) for _ in range(1020)]
    names, terms = texts[:1000], texts[1000:]
    lookup = Lookup.untrained([Alias(name, at // 4, 1) for at, name in enumerate(names)])
    encoded, _ = encode(lookup.encoder, texts)
    vectors = encoded.codes * encoded.scales[:, None].astype(float)
    cosines = (vectors[1000:] @ vectors[:1000].T).reshape(len(terms), -1, 4)
    found, _, features = lookup.candidates(terms)
    assert found.tolist() == np.argsort(-cosines.max(axis=2))[:, :16].tolist()
    means = np.take_along_axis(cosines.mean(axis=2), found, axis=1)
    assert features[..., FEATURES.index("mean cosine")] == pytest.approx(means, abs=1e-5)


def test_the_gradients_are_those_of_infonce():
    entities = np.array([0, 1, 1, 2], np.int32)
    vectors, direction = np.random.default_rng(0).normal(size=(2, 8, 16))

    def loss(points):
        anchors, positives = np.split(points / np.linalg.norm(points, axis=1, keepdims=True), 2)
        logits = anchors @ positives.T / training._TEMPERATURE
        logits[[1, 2], [2, 1]] = -np.inf
        return -sum(np.trace(log_softmax(logits, axis)) for axis in (0, 1)) * training._TEMPERATURE

    slope = (loss(vectors + 1e-6 * direction) - loss(vectors - 1e-6 * direction)) / 2e-6
    gradients = training._gradients(vectors.astype(np.float32), entities)
    assert (gradients * direction).sum() == pytest.approx(slope, rel=1e-3)
