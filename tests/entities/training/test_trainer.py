"""Holding triples out, stopping early, and the figure that a run ends with."""

import numpy as np
import pytest

import wordknit as wk
from entitysteps import villages
from wordknit.entities.model import ranking_report


def test_a_run_ends_with_its_figure_beside_popularity(capsys):
    validation = wk.train_entities(
        wk.Graph(villages()[0]), held_out=20, epochs=50, threads=1
    ).validation
    assert (validation["triples"], validation["source"]) == (20, "held out")
    assert validation["mrr"] > 0.8 > 0.4 > validation["popularity"]["mrr"]
    assert "on 20 held-out triples; popularity alone gets 0." in capsys.readouterr().err


def test_the_closing_figure_is_that_of_evaluate_by_shape_too():
    training, valid = map(wk.Graph, villages())
    model = wk.train_entities(training, valid_triples=valid, epochs=2, threads=1)
    assert model.validation["shapes"] == model.evaluate(triples=valid)["shapes"] != {}


@pytest.mark.parametrize(
    "settings",
    [{"epochs": 60}, {"loss": "margin", "learning_rate": 0.1}],
    ids=["softmax", "margin"],
)
def test_the_figure_comes_before_the_held_out_triples_are_learned(settings):
    rows = np.random.default_rng(0).integers([100, 3, 100], size=(400, 3)).astype(str)
    graph = wk.Graph(rows.tolist())
    model = wk.train_entities(graph, held_out=100, threads=1, model="complex", **settings)
    assert model.validation["mrr"] < 0.12  # random triples cannot be predicted, only remembered
    assert ranking_report(model, graph.rows)["hits@10"] > 0.95


def test_given_triples_are_judged_as_evaluate_does_and_never_learned(capsys):
    trained, unsaid = villages()
    valid = [*unsaid, trained[0], ("stranger", "speaks", "tongue0")]
    model = wk.train_entities(
        wk.Graph(trained), valid_triples=wk.Graph(valid), epochs=40, threads=1
    )
    assert "leaving out 1 validation triple that the graph has too" in capsys.readouterr().err
    assert (len(model.triples), len(model.valid_triples)) == (len(trained), len(unsaid))
    again = model.evaluate(triples=wk.Graph([*unsaid, valid[-1]]))
    assert model.validation["unseen"] == again["unseen"] == 1
    assert model.validation["mrr"] == pytest.approx(again["mrr"])
    assert again["mrr"] >= max(mrr for _, mrr in model.validation["checks"]) - 1e-5


def test_a_run_that_gains_nothing_stops_early_and_says_it_lost_to_popularity(capsys):
    generator = np.random.default_rng(0)
    ends = generator.zipf(1.3, (9_000, 2)) % 300
    graph = wk.Graph([(str(head), "r", str(tail)) for head, tail in ends])
    rows = list(graph.triples())
    valid, graph = wk.Graph(rows[::5]), wk.Graph([row for at, row in enumerate(rows) if at % 5])
    options = {"valid_triples": valid, "epochs": 60, "threads": 1, "model": "complex", "dim": 32}
    assert len(wk.train_entities(graph, **options, patience=2).losses) < 40
    assert "no better than popularity" in capsys.readouterr().err
    assert len(wk.train_entities(graph, **options, patience=0).losses) == 60


def test_epochs_that_were_asked_for_are_all_run():
    rows = np.random.default_rng(0).integers([300, 3, 300], size=(5_000, 3)).astype(str)
    assert len(wk.train_entities(wk.Graph(rows.tolist()), epochs=25, dim=8).losses) == 25


def test_the_closing_figure_says_when_inverse_relations_give_it_away(capsys):
    pairs = [(f"parent{i}", f"child{i}") for i in range(20)]
    graph = wk.Graph([("a", "child_of", "b"), *((old, "parent_of", young) for old, young in pairs)])
    valid = wk.Graph((child, "child_of", parent) for parent, child in pairs)
    model = wk.train_entities(graph, valid_triples=valid, epochs=1)
    assert model.validation["reversed_in_training"] == 20
    assert "100% have their reversed pair in training" in capsys.readouterr().err
