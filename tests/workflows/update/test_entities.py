"""Resuming entity training that was cut off, and updating it with new triples."""

import json

import numpy as np
import pytest

import layout
import wordknit as wk
from entitysteps import MODELS, villages
from interruptions import cut_off
from invented import SENTENCE
from processes import run_python
from wordknit.entities.model import ranking_report

TRAINED, UNSAID = villages()
NEWCOMERS = [
    *((f"new{group}", "lives_in", f"town{group}") for group in range(6)),
    *((f"new{group}", "works_as", f"trade{group}") for group in range(6)),
    ("new0", "knows", "p0.1"),
]


def files(project):
    return layout.files(project, "entities")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("loss", ["softmax", "margin"])
@pytest.mark.parametrize("valid", [None, wk.Graph(UNSAID)], ids=["own split", "early stopping"])
def test_a_resumed_run_equals_the_unbroken_one(model, loss, valid, tmp_path, monkeypatch, capsys):
    entities = {"model": model, "loss": loss, "epochs": 12, "dim": 8}
    arguments = {"graph": wk.Graph(TRAINED), "valid_triples": valid, "entities": entities}
    cut_off(monkeypatch, 4, tmp_path / "cut", threads=1, **arguments)
    resumed = wk.train(tmp_path / "cut", threads=1, **arguments)
    assert "resuming a cut-off run" in capsys.readouterr().err
    assert files(resumed) == files(wk.train(tmp_path / "whole", threads=1, **arguments))
    assert not layout.checkpoints(resumed)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("loss", ["softmax", "margin"])
def test_an_update_places_new_entities_and_forgets_nothing(model, loss):
    before = wk.train_entities(wk.Graph(TRAINED), model=model, loss=loss, threads=1)
    kept = before.vectors.matrix.copy()
    after = wk.train_entities(wk.Graph(NEWCOMERS), start=before, threads=1)
    assert after.vectors.keys == [*before.vectors, *(f"new{group}" for group in range(6))]
    assert (after.settings["model"], after.settings["loss"]) == (model, loss)
    np.testing.assert_array_equal(before.vectors.matrix, kept)
    right = 0
    for group in range(6):
        ranked = after.complete(f"new{group}", "speaks", "?", top=999)
        right += next(answer.key for answer in ranked if "tongue" in answer.key) == f"tongue{group}"
    assert right >= (6 if loss == "softmax" else 4)  # a lone negative is seldom another tongue
    memory = [ranking_report(model, before.triples)["mrr"] for model in (before, after)]
    assert memory[1] > memory[0] - 0.05
    old, new = (
        table / np.linalg.norm(table) for table in (kept, after.vectors.matrix[: len(kept)])
    )
    assert (old * new).sum() > 0.8


def test_an_update_resumes_is_made_once_and_takes_the_whole_graph_too(tmp_path, monkeypatch):
    for name in ("cut", "whole", "all"):
        wk.train(tmp_path / name, graph=wk.Graph(TRAINED), threads=1)
    update = {"graph": wk.Graph(NEWCOMERS), "update": True, "threads": 1}
    cut_off(monkeypatch, 2, tmp_path / "cut", **update)
    assert "new0" not in wk.load(tmp_path / "cut").entities.vectors
    whole = wk.train(tmp_path / "whole", **update)
    for again in (update, update, {"graph": wk.Graph(TRAINED)}, update | {"seed": 1}):
        assert files(wk.train(tmp_path / "cut", **again)) == files(whole)
    everything = update | {"graph": wk.Graph(TRAINED + NEWCOMERS), "seed": 0}
    for name in ("all", "cut"):
        assert (
            files(wk.train(tmp_path / name, **everything))["entities.npy"]
            == files(whole)["entities.npy"]
        )


def test_an_update_keeps_names_and_aliases_and_links_the_new_entities(tmp_path):
    graph = wk.Graph(TRAINED, {"town0": "Port Elwin"}, [("town0", "Elwin Harbour")])
    wk.train(tmp_path / "out", graph=graph)
    for news in (
        wk.Graph(NEWCOMERS, {"new0": "Ansa"}),
        wk.Graph(NEWCOMERS, {"new1": "Brin"}, [("new1", "Brinley")]),
    ):
        project = wk.train(tmp_path / "out", graph=news, update=True)
    mentions = project.link("Ansa and Brinley left Elwin Harbour")
    assert [mention.name for mention in mentions] == ["Ansa", "Brin", "Port Elwin"]
    assert project.complete("Brinley", "lives in", "?")[0][::3] == ("town1", True)


def test_the_encoder_takes_an_update_with_no_training(trained, project_copy):
    project = wk.train(
        project_copy, graph=wk.Graph([("Ivo", "lives_in", "Port_Elwin")]), update=True
    )
    np.testing.assert_array_equal(project.encode(SENTENCE).tokens, trained.encode(SENTENCE).tokens)
    assert len(project.encode("Ivo lives in Port Elwin").entities) == 2
    assert wk.inspect(project)["parts"]["encoder"]["state"] == "ready"


@pytest.mark.parametrize("setting", [{"dim": 4}, {"model": "rotate"}, {"loss": "margin"}])
def test_an_update_cannot_change_what_the_model_is(project_copy, setting):
    with pytest.raises(wk.WordknitError, match="in the trained model"):
        wk.train(project_copy, graph=wk.Graph(NEWCOMERS), update=True, entities=setting)


def test_odd_ids_keep_their_scores_in_a_new_process_and_in_any_file(tmp_path, write):
    rows = ["nan\tr\tNA", "null\tr\tNone", "007\tr\t7", "1e5\tr\t100000"]
    project = wk.train(tmp_path / "out", graph=write("graph.tsv", "\n".join(rows)))
    assert project.entities.vectors.keys == [key for row in rows for key in row.split("\tr\t")]
    command = ["-m", "wordknit", "complete", project.path, "007", "r", "?", "--json"]
    assert json.loads(run_python(*command)) == [
        answer._asdict() for answer in project.complete("007", "r", "?")
    ]
    alone, both = (
        project.evaluate(triples=write("test.tsv", text))["relations"]["r"]["mrr"]
        for text in ("007\tr\tNA", "x\ts\ty\nNA\ts\t7\n007\tr\tNA")
    )
    assert alone == both


def test_an_update_can_go_back_to_an_earlier_name(tmp_path):
    for name, update in [("Elwin", False), ("Tarn", True), ("Elwin", True)]:
        project = wk.train(tmp_path, graph=wk.Graph(TRAINED, {"town0": name}), update=update)
        assert [mention.entity for mention in project.link(name)] == ["town0"]
        assert name in project.entities.vectors.names


def test_a_small_update_learns_all_its_triples_and_keeps_the_earlier_figure(tmp_path):
    before = wk.train(tmp_path, graph=wk.Graph(TRAINED), entities={"held_out": 9}).entities
    after = wk.train(tmp_path, graph=wk.Graph(NEWCOMERS), update=True).entities
    assert after.validation == before.validation | {"is_earlier": True}


def test_setting_the_default_margin_still_chooses_its_loss(tmp_path):
    wk.train(tmp_path, graph=wk.Graph(TRAINED))
    project = wk.train(tmp_path, graph=wk.Graph(TRAINED), entities={"margin": 1})
    assert project.entities.settings["loss"] == "margin"
