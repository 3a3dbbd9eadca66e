"""The contract that every entity feature keeps, and a toy one on its way to a prediction."""

import numpy as np
import pytest

import wordknit as wk
from invented import HOMES, SENTENCE, TRIPLES
from wordknit.encoder import Collator
from wordknit.entities.features import FEATURES

SMALL = {"only": "entities", "threads": 1, "entities": {"dim": 6, "epochs": 2}}


class Degree:
    def width(self, embedding_dim):
        return 1

    def rows(self, model):
        counts = np.bincount(model.triples[:, ::2].ravel(), minlength=len(model.vectors))
        return np.log1p(counts, dtype=np.float32)[:, None]


@pytest.fixture(params=[*FEATURES.values(), Degree()], ids=[*FEATURES, "toy"])
def feature(request):
    return request.param


def rows_by_key(feature, model):
    rows = feature.rows(model)
    assert (rows.shape, rows.dtype) == ((len(model.vectors), feature.width(6)), np.float32)
    assert np.isfinite(rows).all()
    return dict(zip(model.vectors.keys, rows.tolist(), strict=True))


def test_it_tells_entities_apart_and_is_the_same_at_every_load(feature, tmp_path):
    rows = rows_by_key(feature, wk.train(tmp_path, graph=TRIPLES[:-1], **SMALL).entities)
    assert len(set(map(tuple, rows.values()))) > 1
    assert rows_by_key(feature, wk.load(tmp_path).entities) == rows


def test_an_update_gives_new_entities_rows_and_leaves_unrelated_ones(feature, tmp_path):
    before = rows_by_key(feature, wk.train(tmp_path, graph=TRIPLES, **SMALL).entities)
    updated = wk.train(tmp_path, update=True, graph=[("Ivo", "lives_in", "Port_Elwin")], threads=1)
    after = rows_by_key(feature, updated.entities)
    assert after.keys() == {*before, "Ivo"}
    assert all(after[key] == before[key] for key in ("Brin", "Upper_Tarn", "Marl_Cross"))


def test_it_exists_for_vectors_that_were_trained_elsewhere(feature, tmp_path):
    keys = wk.Graph(TRIPLES).entities
    vectors = wk.Vectors(keys, np.random.default_rng(0).normal(size=(len(keys), 6)))
    project = wk.train(tmp_path, graph=TRIPLES, entity_vectors=vectors, only="entities")
    assert rows_by_key(feature, project.entities).keys() == set(keys)


def test_a_new_feature_reaches_a_new_encoder_and_no_saved_one(
    world, trained, tmp_path, write, monkeypatch
):
    saved = trained.encode(SENTENCE)
    monkeypatch.setitem(FEATURES, "degree", Degree())
    assert np.array_equal(wk.load(trained.path).encode(SENTENCE).tokens, saved.tokens)

    out = wk.train(tmp_path / "out", **world.arguments(only="entities,linker,encoder")).path
    towns = write("towns.csv", "text,label\n" + "\n".join(map(",".join, HOMES.items())))
    wk.finetune(out, task="towns", train=towns, valid=towns, threads=1, finetune={"epochs": 1})
    monkeypatch.setitem(FEATURES, "another", Degree())
    project = wk.train(out, update=True, graph=[("Ivo", "lives_in", "Port_Elwin")], threads=1)
    project.export("encoder", tmp_path / "model", task="towns")
    [[given]] = Collator.from_pretrained(tmp_path / "model")(["Ivo is there"])["entity_vectors"]
    assert given[:10].tolist() == project.entities.vectors["Ivo"].tolist()
    assert given[-1] == pytest.approx(np.log(2))
    assert len(given) == saved.entities.shape[1] + 1
