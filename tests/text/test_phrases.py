import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordknit.text import phrases
from wordknit.text.phrases import Lexicon, mine_phrases

tokens = st.lists(st.integers(-1, 3), max_size=60)


def mine(blocks, **limits):
    arrays = [np.array(block, np.int32) for block in blocks]
    joined = np.concatenate(arrays)
    return mine_phrases(lambda: arrays, np.bincount(joined[joined >= 0]), **limits)


@given(st.lists(tokens, min_size=1, max_size=4), st.integers(1, 3), st.sampled_from([-1, 0.123]))
def test_mining_equals_counting_every_n_gram(blocks, min_count, threshold):
    blocks = [*blocks, [0]]
    grams = Counter(
        tuple(block[start:stop])
        for block in blocks
        for start in range(len(block))
        for stop in range(start + 1, min(start + 4, len(block)) + 1)
        if -1 not in block[start:stop]
    )
    total = sum(count for gram, count in grams.items() if len(gram) == 1)

    def score(gram):
        chance = max(grams[gram[:cut]] * grams[gram[cut:]] for cut in range(1, len(gram))) / total
        return math.log(grams[gram] / chance) / math.log(total / grams[gram])

    expected = {
        gram: (count, pytest.approx(score(gram), abs=1e-9))
        for gram, count in grams.items()
        if len(gram) > 1 and count >= min_count and score(gram) >= threshold
    }
    mined = mine(blocks, longest=4, min_count=min_count, threshold=threshold)
    assert {gram: tuple(rest) for gram, *rest in mined} == expected


def test_a_common_phrase_survives_the_forgetting_of_rare_ones(monkeypatch):
    monkeypatch.setattr(phrases, "_MOST_CANDIDATES", 500)
    noise = np.random.default_rng(0).integers(2, 200, (50, 400)).tolist()
    mined = mine([block + [0, 1] * 4 for block in noise], longest=2, min_count=160, threshold=0.5)
    assert mined == [((0, 1), 200, pytest.approx(1))]


@given(
    tokens, st.lists(st.lists(st.integers(0, 3), min_size=2, max_size=4).map(tuple), unique=True)
)
def test_a_lexicon_finds_every_occurrence_with_the_longest_first(text, known):
    expected = [
        (start, stop, known.index(tuple(text[start:stop])))
        for start in range(len(text))
        for stop in range(len(text), start, -1)
        if tuple(text[start:stop]) in known
    ]
    assert list(zip(*Lexicon(known).find(np.array(text, np.int32)), strict=True)) == expected
