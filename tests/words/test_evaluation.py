import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import wordknit as wk
from wordknit.formats.readers.judgements import Pair
from wordknit.words.evaluation import score_pairs
from wordknit.words.model import WordModel

KEYS = ["ferry", "tide", "rope", "mill", "reef", "flour", "nan", "007"]
VECTORS = wk.Vectors(KEYS, np.random.default_rng(0).normal(size=(8, 3)))
MODEL = WordModel(VECTORS, None, None, {}, [])
PEER = KeyedVectors(3)
PEER.add_vectors(KEYS, VECTORS.matrix)

PAIRS = "ferry\ttide\t7.5\nRope\tmill\t2\nnan\t007\t2\nreef\tflour\t9.25\nferry\tzebra\t1\n"
ANALOGIES = ": sea\nferry tide rope mill\nReef ferry tide zebra\n: land\nmill flour rope reef\n"


def test_pairs_score_as_in_gensim(write):
    path = write("pairs.tsv", PAIRS)
    _, spearman, percent_skipped = PEER.evaluate_word_pairs(path)
    assert MODEL.evaluate(pairs=path) == pytest.approx(
        {"spearman": spearman[0], "total": 5, "scored": 4, "skipped": percent_skipped / 100}
    )


@given(st.lists(st.tuples(st.integers(1, 7), st.integers(0, 3)), max_size=20))
def test_tied_scores_and_cosines_rank_as_in_scipy(rows):
    rows = [(1, 0), (2, 1), *rows]
    pairs = [Pair(["ferry", KEYS[row]], score) for row, score in rows]
    expected = spearmanr(*zip(*((PEER.similarity(*words), s) for words, s in pairs), strict=True))
    assert score_pairs(VECTORS, str, pairs)["spearman"] == pytest.approx(expected[0], abs=1e-12)


def test_analogies_score_as_in_gensim(write):
    generator = np.random.default_rng(0)
    rows = [" ".join(generator.choice([*KEYS, "zebra"], 4, replace=False)) for _ in range(200)]
    path = write("questions.txt", "\n".join([": sea", *rows[:80], ": land", *rows[80:]]))
    accuracy, sections = PEER.evaluate_word_analogies(path)
    result = MODEL.evaluate(analogies=path)
    assert 0 < result["accuracy"] == pytest.approx(accuracy)
    assert result["skipped"] == sum("zebra" in row for row in rows) / 200
    for theirs in sections[:2]:
        ours = result["sections"][theirs["section"]]
        assert ours["scored"] == len(theirs["correct"]) + len(theirs["incorrect"])
        assert ours["accuracy"] == len(theirs["correct"]) / ours["scored"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("spaces.txt", PAIRS.replace("\t", " ")),
        ("commas.csv", "Word 1,Word 2,Human (mean)\n" + PAIRS.replace("\t", ",")),
        ("european.csv", PAIRS.replace("\t", ";").replace(".", ",")),
        ("wide_digits.tsv", PAIRS.replace("7.5", "７．５")),
        ("pandas.csv", "0,1,2\n" + PAIRS.replace("\t", ",")),
        ("decimal.txt", "# a comment\n" + PAIRS.replace("\t", " ").replace(".", ",")),
        ("loose.txt", "Word 1 Word 2 Human (mean)\n" + PAIRS.replace("\t", "  ")),
        ("wide.txt", "WORD1 WORD2 SCORE POS\n" + PAIRS.replace("\t", " ").replace("\n", " n\n")),
        ("custom_header.tsv", "left\tright\tjudgement\n" + PAIRS),
        ("comments.tsv", "# A test set\n# Word 1\tWord 2\tHuman (mean)\n" + PAIRS),
        (
            "title.csv",
            "\ufeffMy pairs,,\r\n,,\r\n" + PAIRS.replace("\t", ",").replace("\n", "\r\n"),
        ),
        ("more.tsv", "word1\tword2\tSimLex999\tSD\n" + PAIRS.upper().replace("\n", "\t0.4\n\n")),
    ],
)
def test_pairs_read_alike_however_they_were_saved(name, text, write):
    clean = MODEL.evaluate(pairs=write("clean.tsv", PAIRS))
    assert MODEL.evaluate(pairs=write(name, text)) == clean


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tabs.tsv", ANALOGIES.replace(" ", "\t")),
        ("sheet.csv", "A,B,C,D\n" + ANALOGIES.replace(" ", ",").replace(":,sea", ": sea,,,")),
        ("titled.txt", "My questions\n\n" + ANALOGIES.replace("\n", " \r\n\r\n")),
        ("starred.csv", "a,a*,b,b*\n" + ANALOGIES.replace(" ", ",")),
        ("ordinal.txt", "first second third fourth\n" + ANALOGIES),
        ("notice.txt", "// Copyright, and all that\nMy questions\n" + ANALOGIES),
        ("tight.txt", "# made by hand\n" + ANALOGIES.replace(": ", ":")),
    ],
)
def test_analogies_read_alike_however_they_were_saved(name, text, write):
    clean = MODEL.evaluate(analogies=write("clean.txt", ANALOGIES))
    assert [section["total"] for section in clean["sections"].values()] == [2, 1]
    assert MODEL.evaluate(analogies=write(name, text)) == clean


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("pairs", PAIRS + "ferry\ttide\thigh\n", "line 6: expected two words and a number"),
        ("pairs", "ferry\ttide\t\n" + PAIRS, "line 1"),
        ("pairs", "ferry\ttide\t1\nrope\tmill\t1\n", "cannot be ranked"),
        ("pairs", "zebra\ttide\t1\n", "such as 'zebra'"),
        ("pairs", "", "holds no pairs"),
        ("analogies", ANALOGIES + "ferry tide rope\n", "line 6: expected four words"),
        ("analogies", PAIRS, "expected 4 columns"),
        ("analogies", ": sea\n", "holds no analogies"),
    ],
)
def test_a_file_that_cannot_be_scored_says_why(kind, text, message, write):
    with pytest.raises(wk.WordknitError, match=message):
        MODEL.evaluate(**{kind: write("test.txt", text)})
