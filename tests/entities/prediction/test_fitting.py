"""The ranker against autograd, and the calibration against known probabilities."""

import numpy as np
import pytest
import torch

import wordknit as wk
from wordknit.entities.prediction.calibration import UNCALIBRATED, fit_weights
from wordknit.entities.prediction.ranker import FOLDS, Examples, Network, Ranker
from wordknit.entities.prediction.texts import text_spaces


def test_the_gradients_are_those_of_the_listwise_loss():
    generator = np.random.default_rng(0)
    shapes = (5, 3), (3,), (5,), (6, 4, 5), (6, 5)
    *weights, inputs, priors = (generator.normal(size=shape) for shape in shapes)
    answers = np.array([0, 1, 2, 3, 4, 4])
    hidden, output, linear = leaves = [torch.tensor(one, requires_grad=True) for one in weights]
    scores = (torch.tensor(inputs) @ hidden).relu() @ output + torch.tensor(inputs) @ linear
    logits = torch.tensor(priors) + torch.hstack([scores, torch.zeros(6, 1)])
    torch.nn.functional.cross_entropy(logits, torch.tensor(answers)).backward()
    for ours, leaf in zip(
        Network(*weights).gradients(inputs, priors, answers), leaves, strict=True
    ):
        np.testing.assert_allclose(ours, leaf.grad, atol=1e-9)


def test_a_fold_s_network_learns_nothing_from_that_fold():
    generator, folds = np.random.default_rng(0), np.arange(200) % FOLDS
    features = generator.normal(size=(200, 5, 2)).astype(np.float32)
    answers = features[..., 0].argmax(axis=1)

    def corrections(answers):
        examples = Examples(features, np.zeros((200, 6), np.float32), answers, folds)
        return Ranker.fit(examples, seed=0, threads=2).corrections(features, folds)

    honest, tampered = corrections(answers), corrections(np.where(folds == 1, 0, answers))
    assert np.mean(honest.argmax(axis=1) == answers) > 0.9
    assert [(honest == tampered)[folds == fold].all() for fold in range(FOLDS)] == [0, 1, 0, 0]


def test_the_regression_recovers_its_weights_from_a_weighted_sample():
    generator, weights = np.random.default_rng(0), np.array([2, 0.5, -1, 0, 0.5, 0, 0, -2])
    terms = np.column_stack([generator.normal(size=(40_000, 7)), np.ones(40_000)])
    is_fact = generator.random(len(terms)) < 1 / (1 + np.exp(-terms @ weights))
    kept = is_fact | (generator.random(len(terms)) < 0.25)
    fitted = fit_weights(terms[kept], is_fact[kept], np.where(is_fact[kept], 1, 4))
    np.testing.assert_allclose(fitted, weights, atol=0.1)
    assert (fit_weights(terms[:0], is_fact[:0], np.empty(0)) == UNCALIBRATED).all()


@pytest.mark.parametrize("preset", ["fast", "best"])
def test_a_probability_is_the_share_of_such_triples_that_the_graph_has(preset):
    generator, shares = np.random.default_rng(0), {"lives_in": 0.8, "works_in": 0.3}
    homes = {f"p{person}": f"town{person % 10}" for person in range(500)}
    triples = [(person, "born_in", town) for person, town in homes.items()]
    for relation, share in shares.items():
        triples += [(one, relation, homes[one]) for one in homes if generator.random() < share]
    settings = {"dim": 8, "epochs": 10, "held_out": 100}
    model = wk.train_entities(wk.Graph(triples), preset=preset, threads=1, **settings)
    for relation, share in shares.items():
        asked = list(homes.items())[:60]
        found = [model.complete(one, relation, town, new=True) for one, town in asked]
        given = [one.probability for some in found for one in some]
        assert np.mean(given) == pytest.approx(share, abs=0.15)


def test_ids_count_as_text_only_where_they_are_words():
    def spaces(*keys):
        names = [key.replace("_", " ") for key in keys]
        return text_spaces(wk.Vectors(keys, np.zeros((len(keys), 1)), names), {})

    assert spaces("00260881", "00260882", "/m/0bxtg", "Q42") == {}
    for keys in (("renal_failure", "heart_failure", "Q1_dog"), ("肝功能衰竭", "肾功能衰竭", "狗")):
        [space] = spaces(*keys).values()
        [[itself, alike, other]] = space.cosines(space.texts[[0]])
        assert (itself, other) == pytest.approx((1, 0))
        assert alike > 0.3
