"""Many documents at once: the scanner's arrays, and the helper processes."""

import multiprocessing
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from wordknit.linking import bulk
from wordknit.linking.mentions.casing import is_linkable
from wordknit.linking.mentions.forms import forms_of
from wordknit.linking.mentions.index import NameIndex
from wordknit.linking.mentions.labels import Label
from wordknit.linking.mentions.scanning import Scanner
from wordknit.linking.mentions.units import UnitText, match_key, units_of
from wordknit.text import memo

PIECES = st.sampled_from([*"  -,\n\t\r茶", "'s", "old", "Mills", "the", "3.5", "\u00ad"])


@given(
    st.lists(st.lists(PIECES, max_size=4).map("".join)), st.lists(PIECES, max_size=30).map("".join)
)
def test_the_scanner_finds_what_trying_every_span_finds(names, text):
    keys = {
        match_key(own) for name in names for form in forms_of(name) if (own := units_of(form[0]))
    }
    whole = UnitText(text)
    expected = [
        (whole.starts[first], whole.ends[last])
        for first, unit in enumerate(whole.units)
        for last in reversed(range(first, len(whole.units)))
        if match_key(whole.units[first : last + 1]) in keys
        and (last > first or is_linkable([unit]))
        and not any("\n" in own for own in whole.units[first : last + 1])
    ]
    names = [name for name in names if not any("\n" in own for own in units_of(name))]
    index = NameIndex.build([Label(name, 0, 1) for name in names])
    assert list(Scanner(index).spans(text)) == expected


def test_a_memo_stays_small(monkeypatch):
    monkeypatch.setattr(memo, "_MOST_WORDS", 2)
    upper = memo.Memo(str.upper)
    assert [upper[word] for word in ("a", "b", "c", "d" * 99)] == ["A", "B", "C", "D" * 99]
    assert list(upper) == ["c"]


@pytest.fixture
def project_and_texts(tmp_path, write, monkeypatch):
    monkeypatch.setattr(bulk, "_CHARACTERS_WITHOUT_HELP", 100)
    monkeypatch.setattr(bulk, "_BATCH", 200)
    chance, words = random.Random(0), ["Mercury", "Zinc", "Venus", "ore", "sky", "茶", "Hg", "and"]
    texts = [" ".join(chance.choices(words, k=chance.randrange(12))) for _ in range(300)]
    triples = [("planet", "near", "Venus"), ("metal", "near", "Zinc"), ("茶", "has", "Zinc")]
    project = wk.train(
        tmp_path / "out",
        corpus=write("corpus.txt", "\n".join(texts)),
        graph=wk.Graph(triples, {"planet": "Mercury", "metal": "Mercury"}),
        overrides=write("overrides.txt", "Hg = metal\n"),
        only="linker",
        linker={"dim": 16, "epochs": 2, "threshold": 0.6},
        threads=1,
    )
    return project, texts


def test_several_cores_give_the_links_of_one_in_order(project_and_texts):
    project, texts = project_and_texts
    found = list(project.link_many(iter(texts), threads=3))
    assert found == list(map(project.link, texts))
    assert {"planet", "metal", "茶"} <= {mention.entity for own in found for mention in own}
    with pytest.raises(wk.WordknitError, match="For one text"):
        project.link_many("Mercury")


def test_a_bad_text_ends_the_helpers_too(project_and_texts):
    project, texts = project_and_texts
    with pytest.raises(wk.WordknitError):
        list(project.link_many([*texts, None], threads=2))
    assert multiprocessing.active_children() == []
