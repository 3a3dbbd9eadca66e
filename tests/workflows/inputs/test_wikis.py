"""Markup is slow to parse, so a run parses a wiki once, on all its cores."""

import multiprocessing
from io import BytesIO
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from invented import wiki
from wordknit.formats.corpora import mediawiki
from wordknit.formats.corpora.mediawiki import Spool
from wordknit.runtime.context import Runtime

SMALL = {"dim": 8, "epochs": 1}


@pytest.fixture
def path(write, monkeypatch):
    monkeypatch.setattr(mediawiki, "_BATCH", 500)
    return write("wiki.xml", wiki())


@pytest.fixture
def parsed(monkeypatch):
    """The markups that this process has parsed."""
    markups, parse = [], mediawiki.parse_markup
    monkeypatch.setattr(
        mediawiki,
        "parse_markup",
        lambda markup, *rest: markups.append(markup) or parse(markup, *rest),
    )
    return markups


def test_training_and_extracting_parse_each_page_once(path, parsed, world, tmp_path):
    corpus = wk.read_corpus(path)
    pages = len(list(corpus))
    parsed.clear()
    arguments = world.arguments(corpus=corpus, graph=None, words=SMALL, linker=SMALL, threads=1)
    assert len(wk.train(tmp_path / "out", **arguments).parts) == 4
    assert len(parsed) == pages
    wk.extract(corpus, tmp_path / "graph.tsv", threads=1)
    assert len(parsed) == 2 * pages


def test_several_cores_and_later_passes_give_what_plain_reading_does(path, parsed):
    corpus = wk.read_corpus(path)
    documents, triples = list(corpus), list(wk.read_graph(path).triples())
    parsed.clear()
    with corpus.wiki.parsed_once(Runtime(threads=2), for_triples=True):
        assert list(corpus) == list(corpus) == documents
        assert list(wk.read_graph(corpus.wiki).triples()) == triples
    assert 0 < len(parsed) < len(documents)
    assert multiprocessing.active_children() == []


def test_a_corpus_is_read_afresh_after_a_run(path, tmp_path):
    corpus = wk.read_corpus(path)
    wk.train(tmp_path / "out", corpus=corpus, only="words", words=SMALL)
    path.write_text(wiki().replace("lives", "rests"), encoding="utf-8")
    assert "rests" in next(iter(corpus)).text


@given(st.lists(st.lists(st.text(st.characters(max_codepoint=0xDBFF)))), st.integers(0, 3))
def test_a_spool_keeps_only_a_pass_that_ended(batches, taken):
    spool, source = Spool(BytesIO()), Path("wiki.xml")
    list(islice(spool.through(source, [["abandoned"]] * 9), taken))
    assert list(spool.through(source, batches)) == batches
    one, other = (spool.through(source, [["never read"]]) for _ in range(2))
    assert list(zip(one, other, strict=True)) == list(zip(batches, batches, strict=True))
