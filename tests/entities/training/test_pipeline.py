import re

import numpy as np
import pytest

import wordknit as wk
from entitysteps import VARIANTS, villages

GROUPS, SIZE = 6, 12


@pytest.mark.parametrize(("norm", "margin"), [(1, 5), (2, 2)])  # L1 distances are the longer
@pytest.mark.parametrize("threads", [1, 2])
def test_in_the_original_recipe_a_held_out_fact_follows_from_the_others(norm, margin, threads):
    people = [(f"p{group}.{i}", group) for group in range(GROUPS) for i in range(SIZE)]
    triples = [(person, "lives_in", f"town{group}") for person, group in people]
    triples += [
        (person, "speaks", f"tongue{group}") for person, group in people if ".0" not in person
    ]
    model = wk.train_entities(wk.Graph(triples), dim=32, norm=norm, margin=margin, threads=threads)
    tongues = np.array([model.vectors[f"tongue{group}"] for group in range(GROUPS)])
    guesses = [
        np.linalg.norm(
            model.vectors[f"p{group}.0"] + model.relations["speaks"] - tongues, norm, axis=1
        ).argmin()
        for group in range(GROUPS)
    ]
    assert guesses == list(range(GROUPS))
    assert np.mean(model.losses[-10:]) < model.losses[0] / 2
    np.testing.assert_allclose(np.linalg.norm(model.vectors.matrix, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(("model", "norm"), VARIANTS)
def test_the_defaults_suit_a_graph_of_a_hundred_entities(model, norm):
    trained, unsaid = villages()
    result = wk.train_entities(wk.Graph(trained), model=model, norm=norm, threads=1).evaluate(
        triples=wk.Graph(unsaid)
    )
    assert result["mrr"] > 0.9 > 0.4 > result["popularity"]["mrr"]


def test_a_setting_without_effect_is_pointed_out(capsys):
    wk.train_entities(wk.Graph(["arb"]), model="RotatE", loss="softmax", margin=2, norm=1, epochs=1)
    printed = capsys.readouterr().err
    assert "entities.margin has no effect with the softmax loss" in printed
    assert "entities.norm has no effect on rotate" in printed
    with pytest.raises(wk.WordknitError, match=r"entities\.dim cannot be 7. It should be even"):
        wk.train_entities(wk.Graph(["arb"]), model="complex", dim=7)


def test_ids_are_plain_labels():
    model = wk.train_entities(
        wk.Graph([("38001", "6", "900017"), ("900017", "2", "12")]), dim=4, epochs=1
    )
    assert model.vectors.keys == ["38001", "900017", "12"]
    assert model.relations.keys == ["6", "2"]
    assert model.vectors.matrix.shape == (3, 4)


def test_one_seed_and_one_thread_repeat():
    graph = wk.Graph([("a", "r", "b"), ("b", "r", "c")])
    first, again, other = (
        wk.train_entities(graph, seed=seed, epochs=20, threads=1).vectors.matrix
        for seed in (7, 7, 8)
    )
    assert (first == again).all()
    assert (first != other).all()


@pytest.mark.parametrize(("model", "norm"), VARIANTS)
@pytest.mark.parametrize("loss", ["softmax", "margin"])
@pytest.mark.parametrize("epochs", [1, None])
def test_divergence_names_the_epoch_and_the_rate(model, norm, loss, epochs):
    graph = wk.Graph([("a", "r", "b"), ("b", "r", "c"), ("c", "s", "a")])
    settings = {"model": model, "norm": norm, "loss": loss, "epochs": epochs}
    try:
        trained = wk.train_entities(graph, learning_rate=1e30, **settings)
    except wk.WordknitError as error:
        assert re.search(r"epoch \d+(?s:.*)entities.learning_rate", str(error))  # noqa: PT017
    else:  # only lengths and angles that are put back to 1 can take such steps
        assert loss == "margin"
        assert model == "rotate"
        assert np.isfinite(trained.vectors.matrix).all()


def closeness_of_tokyo_s_sights(kinds, **settings):
    """Return the distance from the skytree to the gundam, over that to other cities' statues."""
    triples = [("skytree", "location", "tokyo"), ("gundam", "location", "tokyo")]
    towers, statues = ([f"{kind}{i}" for i in range(19)] for kind in ("tower", "statue"))
    triples += [(kind[i], "location", f"city{i}") for kind in (towers, statues) for i in range(19)]
    if kinds:
        triples += [(tower, "kind", "tower") for tower in ["skytree", *towers]]
        triples += [(statue, "kind", "statue") for statue in ["gundam", *statues]]
    vectors = wk.train_entities(wk.Graph(triples), held_out=0, threads=1, **settings).vectors
    gundam, *others = (
        np.linalg.norm(vectors["skytree"] - vectors[s]) for s in ["gundam", *statues]
    )
    return gundam / np.mean(others)


@pytest.mark.parametrize("kinds", [False, True])
def test_the_original_transe_pulls_the_heads_of_one_tail_together(kinds):
    assert closeness_of_tokyo_s_sights(kinds, loss="margin") < 0.55
    for model in ("rotate", "complex"):
        assert closeness_of_tokyo_s_sights(kinds, loss="margin", model=model) > 0.7


def test_transh_keeps_apart_the_heads_that_the_graph_tells_apart():
    transe, transh = (
        closeness_of_tokyo_s_sights(True, model=name) for name in ("transe", "transh")
    )
    assert transh > transe + 0.1
