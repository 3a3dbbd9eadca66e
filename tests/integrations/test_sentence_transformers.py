"""An export in the real sentence-transformers."""

import pickle

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

import wordknit as wk
from invented import SENTENCE


def opened(folder):
    return SentenceTransformer(str(folder), trust_remote_code=True, local_files_only=True)


def test_a_pretrained_encoder_gives_its_own_vectors_and_never_loads_bare(trained, tmp_path):
    trained.export("encoder", tmp_path)
    texts = [SENTENCE, "the mill", SENTENCE * 20]
    expected = [encoding.sentence for encoding in trained.encode_many(texts)]
    np.testing.assert_allclose(opened(tmp_path).encode(texts), expected, atol=1e-5)
    with pytest.raises(ValueError, match="trust_remote_code"):
        SentenceTransformer(str(tmp_path), local_files_only=True)


def test_a_search_finds_what_only_the_graph_relates_also_once_saved(world, tmp_path):
    people = ["Ansa", "Brin", "Fenn", "Jory"]
    wk.train(
        tmp_path / "project",
        corpus=world.corpus,
        graph=[(person, "is_a", "ab"[at % 2] + "folk") for at, person in enumerate(people)],
        only="entities,linker,encoder",
        entities={"dim": 4, "epochs": 1, "held_out": 0},
        linker={"dim": 0},
        encoder={"base": world.base},
    ).export("encoder", tmp_path / "model")
    model = opened(tmp_path / "model")
    vectors = model.encode(people)
    assert vectors.shape == (4, model.get_embedding_dimension())
    scores = model.similarity(vectors, vectors).fill_diagonal_(-1)
    assert scores.argmax(dim=1).tolist() == [2, 3, 0, 1]
    in_worker = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(in_worker.encode(people), vectors, atol=1e-6)
    model.save(str(tmp_path / "saved"))
    np.testing.assert_allclose(opened(tmp_path / "saved").encode(people), vectors, atol=1e-6)
