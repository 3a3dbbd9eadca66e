import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import wordknit as wk
from invented import SENTENCE


def test_a_query_is_a_word_first_and_else_an_entity(trained):
    assert trained.similar(" Ferry ") == trained.words.vectors.similar("ferry")
    assert trained.similar("Ansa") == trained.words.vectors.similar("ansa")
    assert trained.similar("Ansa", among="entities", top=2) == trained.entities.vectors.similar(
        "Ansa", 2
    )
    for query in ("Port_Elwin", "Port Elwin", "port  elwin"):
        assert trained.similar(query) == trained.entities.vectors.similar("Port_Elwin")


def test_entities_go_by_their_names_and_aliases(tmp_path):
    names = {"Q1": "Mercury", "Q2": "Mercury", "Q3": "Venus"}
    graph = wk.Graph([("Q1", "r", "Q2"), ("Q2", "r", "Q3")], names, [("Q3", "Morning Star")])
    project = wk.train(tmp_path, graph=graph)
    assert {near[:2] for near in project.similar("morning star")} == {
        ("Q1", "Mercury"),
        ("Q2", "Mercury"),
    }
    assert project.similar("Mercury") == project.similar("Q2")  # the one that `link` would choose
    with pytest.raises(wk.WordknitError, match=r"no words yet.*corpus="):
        project.similar("Venus", among="words")


@pytest.mark.parametrize(("query", "hint"), [("fery", "'ferry'"), ("port elvin", "'Port Elwin'")])
def test_an_unknown_query_suggests_near_spellings(trained, query, hint):
    with pytest.raises(wk.WordknitError, match=f"{query}.*Did you mean {hint}"):
        trained.similar(query)


def test_the_wrong_type_is_a_clear_error(trained):
    for query in (trained.similar, trained.link, trained.encode):
        with pytest.raises(wk.WordknitError, match="one string, not a list"):
            query([SENTENCE])
    with pytest.raises(wk.WordknitError, match="must be strings"):
        wk.Graph([(1, 2, 3)])


def test_encode_equals_the_saved_model_called_by_hand(trained):
    output = trained.encode(SENTENCE)
    network = AutoModel.from_pretrained(trained.path / "encoder")
    tokens = AutoTokenizer.from_pretrained(trained.path / "encoder")(SENTENCE, return_tensors="pt")
    vectors = np.array([[trained.entities.vectors[key] for key in ("Ansa", "Port_Elwin")]])
    with torch.no_grad():
        expected = network(
            **tokens, entity_vectors=torch.tensor(vectors), entity_positions=torch.tensor([[1, 4]])
        )
    np.testing.assert_allclose(output.tokens, expected.last_hidden_state[0, 1:-1], atol=1e-5)
    np.testing.assert_allclose(output.sentence, expected.last_hidden_state[0].mean(0), atol=1e-5)
    np.testing.assert_allclose(output.entities, expected.entity_hidden_state[0], atol=1e-5)
    assert [SENTENCE[start:end].lower() for start, end in output.spans] == output.pieces


def test_encode_many_gives_what_encode_gives_whatever_shares_its_batch(trained):
    texts = [SENTENCE * 12, "", "Brin", SENTENCE, "the goat and the wool"]
    for text, batched in zip(texts, trained.encode_many(iter(texts)), strict=True):
        alone = trained.encode(text)
        assert (batched.pieces, batched.mentions) == (alone.pieces, alone.mentions)
        for key in ("tokens", "entities", "sentence"):
            np.testing.assert_allclose(getattr(batched, key), getattr(alone, key), atol=1e-5)


def test_text_longer_than_the_window_is_encoded_whole(trained):
    one_window = f"{SENTENCE} " * 6  # 54 of the 62 subwords that fit
    short, long = trained.encode(one_window), trained.encode(one_window * 9)
    assert (len(long.tokens), len(long.entities), len(long.mentions)) == (486, 108, 108)
    np.testing.assert_allclose(long.tokens, np.tile(short.tokens, (9, 1)), atol=1e-5)
    np.testing.assert_allclose(long.entities, np.tile(short.entities, (9, 1)), atol=1e-5)
    np.testing.assert_allclose(long.sentence, short.sentence, atol=1e-5)


@pytest.mark.parametrize(("text", "pieces"), [("the ferry", 2), ("", 0), ("\ud83d", 0)])
def test_text_without_entities_is_encoded(trained, text, pieces):
    output = trained.encode(text)
    assert (output.tokens.shape, output.entities.shape) == ((pieces, 32), (0, 10))
    assert np.isfinite(output.sentence).all()
