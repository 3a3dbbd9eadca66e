"""Entity vectors that were trained elsewhere."""

import numpy as np
import pytest

import wordknit as wk
from invented import PEOPLE, SENTENCE, TOWNS

KEYS = [*PEOPLE, *TOWNS]
MATRIX = np.random.default_rng(0).normal(size=(len(KEYS), 6)).astype(np.float32)


def imported(world, path, keys=KEYS, **changes):
    table = wk.Vectors(keys, MATRIX[: len(keys)])
    arguments = {"graph": world.graph, "entity_vectors": table, "only": "entities,linker"}
    return wk.train(path, **arguments | changes)


def test_an_exported_table_feeds_the_same_encoder(world, trained, tmp_path, capsys):
    trained.export("entities", tmp_path / "entities.bin", format="word2vec-binary")
    arguments = world.arguments(entity_vectors=tmp_path / "entities.bin", entities={})
    project = wk.train(tmp_path / "out", **arguments)
    np.testing.assert_array_equal(project.encode(SENTENCE).tokens, trained.encode(SENTENCE).tokens)
    wk.train(tmp_path / "out", **arguments)
    assert "entities: up to date" in capsys.readouterr().err


@pytest.mark.parametrize("spelling", ["{}", "ENTITY/{}", "<{}>"])
@pytest.mark.parametrize("space", ["_", " ", "%20"])
def test_keys_match_as_other_tools_spell_them(world, tmp_path, spelling, space):
    keys = [spelling.format(key.replace("_", space)) for key in KEYS]
    vectors = imported(world, tmp_path, keys).entities.vectors
    np.testing.assert_array_equal([vectors[key] for key in KEYS], MATRIX)


def test_a_name_matches_unless_two_entities_share_it(world, tmp_path, capsys):
    graph = wk.Graph([("a", "r", "b"), ("b", "r", "c")], {"a": "Ansa", "b": "Brin", "c": "Brin"})
    project = imported(world, tmp_path, graph=graph)
    assert project.entities.vectors.keys == ["a"]
    assert [mention.entity for mention in project.link("Ansa met Brin")] == ["a"]
    assert "2 of the graph's 3 entities have no vector" in capsys.readouterr().err


def test_a_key_that_is_an_id_serves_no_other_entity_as_a_name(world, tmp_path):
    graph = wk.Graph([("Ansa", "r", "b")], {"Ansa": "Ansa Berg", "b": "Ansa"})
    assert imported(world, tmp_path, graph=graph).entities.vectors.keys == ["Ansa"]


def test_without_a_graph_the_keys_are_the_entities(world, tmp_path):
    project = imported(world, tmp_path, graph=None, aliases=[("Port_Elwin", "the harbour town")])
    assert project.entities.vectors.keys == KEYS
    assert [mention.entity for mention in project.link("Ansa left the harbour town")] == [
        "Ansa",
        "Port_Elwin",
    ]


def test_what_needs_relations_says_so(world, tmp_path):
    project = imported(world, tmp_path / "out")
    for ask in (
        lambda: project.complete("Ansa", "lives_in", "?"),
        lambda: project.evaluate(triples=world.graph),
        lambda: project.export("relations", tmp_path / "relations.txt"),
        lambda: wk.train(project, graph=[("Ivo", "lives_in", "Port_Elwin")], update=True),
        lambda: wk.train_entities(wk.read_graph(world.graph), start=project.entities),
    ):
        with pytest.raises(wk.WordknitError, match="came from entity_vectors="):
            ask()
    assert wk.train(project, graph=world.graph, forget="entity-vectors", only="entities").complete(
        "Ansa", "lives_in", "?"
    )


def test_a_table_of_other_things_is_refused(world, tmp_path):
    with pytest.raises(wk.WordknitError, match="keys like 'Q1', and the graph has ids like 'Ansa'"):
        imported(world, tmp_path, ["Q1", "Q2"])
