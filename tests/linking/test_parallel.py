"""Linking many documents in helper processes."""

import multiprocessing
import random

import pytest

import wordknit as wk
from wordknit.linking import parallel


@pytest.fixture
def project_and_texts(tmp_path, write, monkeypatch):
    monkeypatch.setattr(parallel, "_CHARACTERS_WITHOUT_HELP", 100)
    monkeypatch.setattr(parallel, "_BATCH", 200)
    monkeypatch.setattr(parallel, "CHARACTERS_AT_ONCE", 80)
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
    assert {"planet", "metal", "茶"} <= {
        mention.entity for mentions in found for mention in mentions
    }
    with pytest.raises(wk.WordknitError, match="For one text"):
        project.link_many("Mercury")


def test_a_bad_text_ends_the_helpers_too(project_and_texts):
    project, texts = project_and_texts
    with pytest.raises(wk.WordknitError):
        list(project.link_many([*texts, 7], threads=2))
    assert multiprocessing.active_children() == []
