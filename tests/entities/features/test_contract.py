"""The contract that every entity feature keeps, and a toy one on its way to a prediction."""

from math import hypot

import numpy as np
import pytest
from sklearn.feature_extraction.text import HashingVectorizer

import wordknit as wk
from invented import HOMES, SENTENCE, TRIPLES
from wordknit.encoder import Collator
from wordknit.entities.features import FEATURES, EntityFeature
from wordknit.linking.entity_table import entity_table
from wordknit.project.folder import ProjectFolder

SMALL = {"only": "entities,linker", "threads": 1, "entities": {"dim": 6, "epochs": 2}}
KINDS = [("Ansa", "instance_of", "sailor"), ("Fenn", "instance_of", "goatherd")]
GRAPH = [*TRIPLES, *KINDS, ("sailor", "is_a", "worker"), ("Jory", "lives_in", "Marl_Cross")]


def degree(knowledge, row):
    return {f"degree {sum(count for _, count in knowledge.neighbourhoods.roles_of(row))}": 1.0}


TOY = EntityFeature(degree, width=8)


@pytest.fixture(params=[*FEATURES, "toy"])
def feature(request, monkeypatch):
    monkeypatch.setitem(FEATURES, "toy", TOY)
    return request.param


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    """One graph, with its rows reversed, after an update, and with vectors from elsewhere."""
    folder, keys = tmp_path_factory.mktemp("features"), wk.Graph(GRAPH).entities
    described = {key: f"The one called {key}." for key in keys} | {"Ansa": "A sailor."}
    for name, graph in {"first": GRAPH, "reversed": GRAPH[::-1], "updated": GRAPH}.items():
        wk.train(folder / name, graph=graph, descriptions=described, **SMALL)
    twin = [("Ivo", *triple[1:]) for triple in GRAPH if triple[0] == "Ansa"]
    wk.train(folder / "updated", update=True, graph=twin, descriptions={"Ivo": "Sailor"}, threads=1)
    vectors = wk.Vectors(keys, np.random.default_rng(0).normal(size=(len(keys), 6)))
    wk.train(folder / "imported", graph=GRAPH, entity_vectors=vectors, only=SMALL["only"])
    return folder


def rows_by_key(feature, path):
    folder = ProjectFolder(path)
    table = entity_table(folder.entities(), folder.linker(), [feature])
    if table.word_features:
        bags = HashingVectorizer(n_features=256).transform(map(table.words, range(len(table))))
        return dict(zip(table.keys, bags.toarray().tolist(), strict=True))
    rows = table.hashed(np.arange(len(table)))
    assert (rows.shape, rows.dtype) == ((len(table), FEATURES[feature].width), np.float32)
    assert np.isfinite(rows).all()
    for row in range(len(table)):
        assert round(hypot(*table.facts(row)[feature].values()), 6) in (0, 1)
    return dict(zip(table.keys, rows.tolist(), strict=True))


def test_it_tells_entities_apart_whatever_the_order_of_the_rows(feature, projects):
    rows = rows_by_key(feature, projects / "first")
    assert len(set(map(tuple, rows.values()))) > 1
    assert rows_by_key(feature, projects / "reversed") == rows


def test_an_update_gives_new_entities_rows_and_leaves_unrelated_ones(feature, projects):
    before, after = (rows_by_key(feature, projects / name) for name in ("first", "updated"))
    assert after.keys() == {*before, "Ivo"}
    assert all(after[key] == before[key] for key in ("Brin", "Upper_Tarn", "Marl_Cross"))
    assert np.dot(after["Ivo"], after["Ansa"]) > 0.6  # they have the same triples


def test_it_exists_for_vectors_that_were_trained_elsewhere(feature, projects):
    assert rows_by_key(feature, projects / "imported").keys() == set(wk.Graph(GRAPH).entities)


def test_a_new_feature_reaches_a_new_encoder_and_no_saved_one(
    world, trained, tmp_path, write, monkeypatch
):
    saved, width = trained.encode(SENTENCE), sum(feature.width for feature in FEATURES.values())
    monkeypatch.setitem(FEATURES, "degree", TOY)
    assert np.array_equal(wk.load(trained.path).encode(SENTENCE).tokens, saved.tokens)

    out = wk.train(tmp_path / "out", **world.arguments(only="entities,linker,encoder")).path
    towns = write("towns.csv", "text,label\n" + "\n".join(map(",".join, HOMES.items())))
    wk.finetune(out, task="towns", train=towns, valid=towns, threads=1, finetune={"epochs": 1})
    monkeypatch.setitem(FEATURES, "another", TOY)
    project = wk.train(out, update=True, graph=[("Ivo", "lives_in", "Port_Elwin")], threads=1)
    project.export("encoder", tmp_path / "model", task="towns")
    batch = Collator.from_pretrained(tmp_path / "model")(["Ivo is there"])
    [[vector]], [[features]] = batch["entity_vectors"], batch["entity_features"]
    assert vector.tolist() == project.entities.vectors["Ivo"].tolist()
    assert sorted(features[width:].abs().tolist()) == [0] * 7 + [1]
