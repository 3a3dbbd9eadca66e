"""Training from data in memory: in a project, and by itself."""

import shutil
import tempfile
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import wordknit as wk
from frames import COLUMNS, dataset
from invented import PEOPLE, SENTENCE, TRIPLES, documents

TEXTS = list(documents(60))
CORPUS = pl.DataFrame({"story": TEXTS, "by": "a clerk"})
GOLD = [("The sailor left.", [(4, 10, "Ansa")])] * 3
WORDS = {"dim": 8, "epochs": 2, "sample": 0}
QUICK = {"words": WORDS, "linker": {"dim": 0}, "only": "words,linker", "threads": 1}


@pytest.fixture
def project(tmp_path):
    inputs = {"graph": TRIPLES, "links": GOLD, "overrides": {"Brin": None}}
    return wk.train(tmp_path / "out", corpus=CORPUS, columns={"text": "story"}, **inputs, **QUICK)


def test_a_project_is_what_files_would_make_and_so_is_a_linker_by_itself(project, write, tmp_path):
    filed = wk.train(
        tmp_path / "filed", corpus=write("a.txt", "\n".join(TEXTS)), **QUICK, graph=TRIPLES
    )
    np.testing.assert_array_equal(project.words.vectors.matrix, filed.words.vectors.matrix)
    inputs = {"corpus": TEXTS, "links": GOLD, "overrides": {"Brin": None}}
    alone, text = wk.train_linker(TRIPLES, **inputs, dim=0, threads=1), "The sailor, Brin and Dela"
    assert [mention.entity for mention in project.link(text)] == ["Ansa", "Dela"]
    assert (alone.link(text), alone.lookup("elvin")) == (
        project.link(text),
        project.lookup("elvin"),
    )
    assert alone.evaluate(links=GOLD) == project.evaluate(links=GOLD)


def test_the_corpus_is_written_nowhere(world, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    kept = partial(tempfile.NamedTemporaryFile, delete=False)
    monkeypatch.setattr("wordknit.words.data.stream.TemporaryFile", kept)
    monkeypatch.setattr("wordknit.encoder.data.passages.TemporaryFile", kept)
    wk.train(
        tmp_path / "out",
        corpus=dataset([{"text": text} for text in TEXTS]),
        words=WORDS,
        encoder={"base": world.base, "architecture": "bert", "masking": "token", "steps": 0},
        only="words,encoder",
    )
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"lives in" in contents for contents in files)


def test_the_recipe_knows_the_corpus_and_asks_for_it_only_when_it_is_needed(project):
    def actions(**flags):
        plan = wk.train(project, dry_run=True, only="words,linker", **flags)
        return [step["action"] for step in plan.parts.values()]

    assert actions() == actions(corpus=iter(TEXTS)) == ["keep", "keep"]
    assert actions(corpus=TEXTS[1:]) == ["replace", "replace"]
    assert actions(corpus=TEXTS, words={"dim": 4}) == ["replace", "keep"]
    with pytest.raises(wk.WordknitError, match=r"keeps no copy.\n.* once more with corpus="):
        actions(words={"dim": 4})
    again = wk.train(project, forget="corpus", only="linker", threads=1)
    assert [mention.entity for mention in again.link("The sailor and Brin")] == ["Ansa"]


def test_an_update_takes_data_in_memory(project):
    more, counts = ["The zebra met the yak"] * 9, project.words.counts.sum()
    for _ in range(2):
        updated = wk.train(project, update=True, corpus=pd.Series(TEXTS + more), threads=1)
        assert updated.words.counts.sum() == counts + 45
    gold = pd.DataFrame([("The pilot left.", [(4, 9, "Dela")])] * 3, columns=["text", "mentions"])
    updated = wk.train(project, update=True, links=gold, overrides={"Fenn": None}, threads=1)
    assert [one.entity for one in updated.link("The pilot, Fenn and Brin")] == ["Dela", "Brin"]
    anew = wk.train(project, corpus=TEXTS + more, force=True, only="words", threads=1)
    assert anew.words.counts.sum() == counts + 45


@pytest.mark.parametrize("keyword", ["corpus", "names", "links", "overrides", "entity_vectors"])
def test_an_object_of_the_wrong_kind_is_refused(tmp_path, keyword):
    for wrong in (wk.Graph(TRIPLES), 7, [object(), [[]]]):
        with pytest.raises(wk.WordknitError):
            wk.train(tmp_path / "out", graph=TRIPLES, **{keyword: wrong}, dry_run=True)


def test_a_graph_is_extracted_from_memory(tmp_path):
    names = [*PEOPLE, "Port Elwin"]
    graph = wk.extract(
        CORPUS, tmp_path / "g.tsv", names=names, columns={"text": "story"}, threads=1
    )
    assert set(map(graph.name, graph.entities)) == {"Ansa", "Emrys", "Port Elwin"}


def test_vectors_train_on_frames():
    expected = wk.train_words(TEXTS, threads=1, **WORDS).vectors.matrix
    columns = COLUMNS["arrow"]([*TEXTS, None]), pd.Series(map(wk.tokenize, TEXTS))
    for corpus in (CORPUS, CORPUS.to_dicts(), *columns):
        words = wk.train_words(corpus, columns={"text": "story"}, threads=1, **WORDS)
        np.testing.assert_array_equal(words.vectors.matrix, expected)
    frame, columns = pd.DataFrame(TRIPLES, columns=[*"xyz"]), {"head": "x", "relation": "y"}
    first, second = (
        wk.train_entities(graph, dim=8, epochs=2, threads=1, **options).vectors.matrix
        for graph, options in [(wk.Graph(TRIPLES), {}), (frame, {"columns": columns})]
    )
    np.testing.assert_array_equal(first, second)


def saved_and_loaded(model, folder):
    model.save(folder)
    return type(model).load(folder)


@pytest.mark.parametrize("settings", [{}, {"objective": "hierarchical"}])
def test_saved_words_go_on_training_as_if_they_had_stayed_in_memory(tmp_path, settings):
    words = wk.train_words(TEXTS, threads=1, **WORDS, **settings)
    loaded = saved_and_loaded(words, tmp_path / "words")
    assert (loaded.settings, loaded.losses) == (words.settings, words.losses)
    first, second = (wk.train_words(TEXTS[:9], start=one, threads=1) for one in (words, loaded))
    np.testing.assert_array_equal(first.vectors.matrix, second.vectors.matrix)


@pytest.mark.parametrize("settings", [{}, {"loss": "margin"}])
def test_so_do_saved_entities(tmp_path, settings):
    entities = wk.train_entities(TRIPLES, dim=8, epochs=2, threads=1, **settings)
    loaded = saved_and_loaded(entities, tmp_path / "entities")
    assert loaded.complete("Ansa", "lives in", "?") == entities.complete("Ansa", "lives in", "?")
    more = [("Ivo", "lives_in", "Port_Elwin")]
    first, second = (wk.train_entities(more, start=one, threads=1) for one in (entities, loaded))
    np.testing.assert_array_equal(first.vectors.matrix, second.vectors.matrix)


def test_a_saved_linker_answers_as_before(tmp_path):
    graph = wk.read_graph(TRIPLES, types={"Ansa": "person"})
    linker = wk.train_linker(graph, corpus=TEXTS, threshold=0.2, dim=8, threads=1)
    loaded = saved_and_loaded(linker, tmp_path / "linker")
    assert loaded.link(SENTENCE) == linker.link(SENTENCE)
    assert loaded.lookup("port elvin") == linker.lookup("port elvin") != []
    assert [mention.entity for mention in loaded.link(SENTENCE, types="person")] == ["Ansa"]


def test_a_save_replaces_only_an_earlier_one_and_a_wrong_folder_is_named(trained, tmp_path):
    words = saved_and_loaded(trained.words, folder := tmp_path / "words")
    with pytest.raises(wk.WordknitError, match="overwrite=True"):
        words.save(folder)
    words.save(folder, overwrite=True)
    for load in (wk.load, wk.EntityModel.load):
        with pytest.raises(wk.WordknitError, match=r"wk\.WordModel\.load` opens it"):
            load(folder)
    with pytest.raises(wk.WordknitError, match=r"wk\.load` opens a project"):
        wk.WordModel.load(trained)
    shutil.move(folder / "counts.npy", folder / "notes.npy")
    with pytest.raises(wk.WordknitError, match=r"notes\.npy.* left alone"):
        words.save(folder, overwrite=True)
    with pytest.raises(wk.WordknitError, match=r"is damaged.*counts\.npy"):
        wk.WordModel.load(folder)
