import numpy as np
import pytest

import wordknit as wk

PHRASES = ["New York", "New York City", "Bank of England", "such as"]


@pytest.fixture
def corpus(write):
    generator = np.random.default_rng(0)
    lines = [
        " ".join([f"w{first}", phrase, *(f"w{number}" for number in rest), "new"])
        for phrase in PHRASES
        for first, *rest in generator.integers(0, 500, (60, 20))
    ]
    return write("corpus.txt", "\n".join(lines))


def joined(vectors):
    return {key for key in vectors if "_" in key}


def test_phrases_are_joined_only_when_asked(corpus):
    assert not joined(wk.train_words(wk.read_corpus(corpus), epochs=1).vectors)
    model = wk.train_words(wk.read_corpus(corpus), epochs=1, phrases=True)
    counts = dict(zip(model.vectors.keys, model.counts, strict=True))
    assert joined(counts) == {"new_york", "new_york_city", "bank_of_england"}
    assert [counts[key] for key in ("new_york", "new_york_city", "new", "such")] == [
        60,
        60,
        240,
        60,
    ]
    assert "york" not in counts


def test_a_saved_project_knows_its_phrases_in_queries_and_in_new_text(corpus, write, tmp_path):
    project = wk.train(tmp_path / "out", corpus=corpus, words={"phrases": True, "epochs": 1})
    assert project.similar("New York") == project.similar("new_york")
    news = write("news.txt", "ferries reach New York")
    words = wk.train(tmp_path / "out", corpus=news, update=True).words
    assert words.counts[words.vectors.row("new_york")] == 61
    assert "york" not in words.vectors
