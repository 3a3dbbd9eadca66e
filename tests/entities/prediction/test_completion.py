import numpy as np
import pytest

import wordknit as wk
from entitysteps import FORMULAS, MODELS, leaf, villages


@pytest.fixture(scope="module")
def model():
    names = {"town0": "Port Elwin", "p0.0": "Ansa", "p1.0": "Brin", "p2.1": "Brin"}
    return wk.train_entities(wk.Graph(villages()[0], names), epochs=50, threads=1)


def test_each_gap_is_filled_by_name_and_known_triples_are_marked(model):
    [home] = model.complete("ansa", "Lives in", "?", top=1)
    assert (home.key, home.name, home.known) == ("town0", "Port Elwin", True)
    [tongue] = model.complete("Ansa", "speaks", None, top=1)
    assert (tongue.key, tongue.known) == ("tongue0", False)
    people = model.complete("?", "lives_in", " Port Elwin ", top=13)
    assert [person.known for person in people] == [True] * 12 + [False]
    relations = model.complete("p0.0", "？", "town0")
    assert (relations[0].name, relations[0].known) == ("lives in", True)
    assert [found.known for found in relations[1:]] == [False, False]


def test_a_shared_name_goes_to_the_best_connected_and_says_so(model, capsys):
    assert model.complete("Brin", "speaks", "?") == model.complete("p2.1", "speaks", "?")
    assert "This is about 'p2.1'; for another, give its id: 'p1.0'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("triple", "message"),
    [
        (("?", "speaks", "?"), "At most one"),
        (
            ("Port Elwn", "speaks", "?"),
            "'Port Elwn' is not among .* entities. Did you mean 'Port E",
        ),
        (("Ansa", "speeks", "?"), "relations. Did you mean 'speaks'"),
        (("Elwin", "speaks", "?"), "It is part of 'Port Elwin'"),
        (("Ansa", "zzz", "?"), "They are 'lives in', 'works as', 'speaks'"),
        ((7, "speaks", "?"), "strings"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(model, triple, message):
    with pytest.raises(wk.WordknitError, match=message):
        model.complete(*triple)


@pytest.mark.parametrize("name", MODELS)
def test_the_score_is_the_model_s_formula(name):
    model = wk.train_entities(wk.Graph(villages()[0]), model=name, dim=8, epochs=2)
    found = model.complete("p0.0", "speaks", "?", top=999)
    triple = model.vectors["p0.0"], model.relations["speaks"], model.vectors.matrix[1:]
    assert model.vectors.keys[0] == "p0.0"  # which is no answer to its own question
    expected = FORMULAS[name](*map(leaf, triple), 2).sort(descending=True).values.detach()
    np.testing.assert_allclose([answer.score for answer in found], expected, atol=1e-5)


def test_an_entity_answers_its_own_question_only_where_the_relation_has_a_loop():
    model = wk.train_entities(wk.Graph(["asb", "bsa", "akb", "ckc"]), epochs=1)
    assert {answer.key for answer in model.complete("a", "s", "?")} == {"b", "c"}
    assert {answer.key for answer in model.complete("?", "k", "a")} == {"a", "b", "c"}


def test_triples_may_be_written_in_names(model):
    in_names, in_ids = ("Ansa", "works as", "Port Elwin"), ("p0.0", "works_as", "town0")
    expected = model.evaluate(triples=wk.Graph([in_ids]))
    assert model.evaluate(triples=wk.Graph([in_names, in_ids])) == expected
    updated = wk.train_entities(
        wk.Graph([("Ivo", "lives in", "Port Elwin")]), start=model, epochs=1
    )
    assert updated.vectors.keys == [*model.vectors, "Ivo"]
    assert updated.relations.keys == model.relations.keys
    with pytest.raises(wk.WordknitError, match=r"'Brin', which is the name of 2 ids"):
        model.evaluate(triples=wk.Graph([("Brin", "speaks", "tongue0")]))
    graph = wk.Graph(villages()[0], {"p0.0": "Ansa"})
    valid = wk.Graph([("Ansa", "speaks", "tongue0")])
    assert wk.train_entities(graph, valid_triples=valid, epochs=1).validation["unseen"] == 0
