import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from entitysteps import FORMULAS, MODELS, VARIANTS, chunk, model_of, random_tables
from generated import graphs
from interruptions import cut_off
from wordknit.entities.evaluation import batched
from wordknit.entities.evaluation.evaluator import RankBasedEvaluator
from wordknit.entities.losses import MarginRankingLoss, SampledSoftmaxLoss
from wordknit.entities.models import make_interaction
from wordknit.entities.models.base import Scorer
from wordknit.entities.training.batched import BatchedSteps
from wordknit.entities.training.dataset import TripleDataset
from wordknit.entities.training.optimisers import Adagrad, Sgd, Weights
from wordknit.entities.training.steps import KernelSteps
from wordknit.entities.triples import NO_TRIPLES, Sizes
from wordknit.runtime.context import Runtime
from wordknit.sgd.gpu import DeviceTables

DIM, SIZES = 10, Sizes(30, 3)

every_variant = pytest.mark.parametrize(("model", "norm"), VARIANTS)
both_losses = pytest.mark.parametrize("loss", ["softmax", "margin"])


def random_triples(count, seed=0):
    return np.random.default_rng(seed).integers([30, 3, 30], size=(count, 3), dtype=np.int32)


def weights_and_loss(interaction, loss, triples):
    entities, relations = random_tables(interaction, 30, 6 if loss == "softmax" else 3)
    if loss == "margin":
        parts = Sgd(entities, DIM, unit_length=True), Sgd(relations, interaction.relation_dim)
        return Weights(*parts), MarginRankingLoss(SIZES, 0.5, 2)
    weights = Weights(Adagrad(entities, DIM), Adagrad(relations, interaction.relation_dim))
    for part in weights:
        part.squares += 0.1  # from 0, the first step would show only the gradient's sign
    prior = TripleDataset(triples, random_triples(2_000)).answer_prior(
        30
    )  # an update, which has bonuses
    arguments = len(triples), 5, interaction.head_log_weight, np.random.default_rng(0)
    return weights, SampledSoftmaxLoss(SIZES, prior, *arguments)


@every_variant
def test_a_block_of_scores_equals_the_formula(device, model, norm):
    interaction = make_interaction(model, DIM, norm)
    entities, relations = map(torch.tensor, random_tables(interaction, 30, 4))
    entities, relations = entities[:, :DIM], relations[:, : interaction.relation_dim]
    scores = interaction.score_block(
        *(rows.to(device) for rows in (entities[:4], relations, entities))
    )
    expected = FORMULAS[model](entities[:4, None], relations[:, None], entities[None], norm)
    torch.testing.assert_close(scores.cpu(), expected)


@every_variant
@both_losses
def test_two_steps_equal_the_kernels(device, model, norm, loss):
    interaction, triples = make_interaction(model, DIM, norm), random_triples(8)
    weights, criterion = weights_and_loss(interaction, loss, triples)
    on_device, penalty = DeviceTables(weights.state(), device), 0.05 * (loss == "softmax")
    ours = BatchedSteps(interaction, criterion, on_device.tensors, penalty)
    kernels = KernelSteps(interaction, criterion, weights, penalty)
    for key in (1, 2):
        expected = kernels.train(triples, chunk(0.05, key=key))
        assert ours.train(triples, chunk(0.05, key=key)) == pytest.approx(expected, rel=1e-4)
    for tensor, table in zip(on_device.tensors, weights.state(), strict=True):
        np.testing.assert_allclose(tensor.cpu(), table, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("model", MODELS)
@both_losses
def test_a_step_stays_on_its_device_and_never_waits_for_it(model, loss):
    interaction, triples = make_interaction(model, DIM, 2), random_triples(8)
    weights, criterion = weights_and_loss(interaction, loss, triples)
    steps = BatchedSteps(interaction, criterion, DeviceTables(weights.state(), "meta").tensors, 0.1)
    assert steps.step(criterion.batch(triples, np.uint64(1), 0), 0.1).is_meta


@every_variant
@given(seed=st.integers(0, 5), scores_at_once=st.sampled_from([30, 200, 10_000]))
def test_ranks_equal_the_kernels_with_ties_and_in_any_blocks(
    device, model, norm, seed, scores_at_once
):
    interaction = make_interaction(model, DIM, norm)
    entities, relations = random_tables(interaction, 30, 6, seed)
    entities[20:] = entities[3]
    scorer = Scorer(interaction, entities[:, :DIM], relations[:, : interaction.relation_dim])
    evaluator = RankBasedEvaluator(
        random_triples(20, seed), [random_triples(300), NO_TRIPLES], SIZES
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batched, "_SCORES_AT_ONCE", scores_at_once)
        patch.setattr(batched, "_VALUES_AT_ONCE", {device: 4 * scores_at_once})
        assert np.array_equal(
            evaluator.ranks(scorer, Runtime(device="auto")), evaluator.ranks(scorer, Runtime())
        )


def test_a_nan_gives_an_error_and_no_figure():
    model = model_of({"a": [0], "b": [1], "c": [np.nan]}, {"r": [1]}, trained=[("b", "r", "a")])
    with pytest.raises(wk.WordknitError, match="NaN"):
        model.evaluate(triples=wk.Graph([("a", "r", "b")]))


@pytest.mark.parametrize(
    ("model", "loss"), [("transe", "softmax"), ("complex", "softmax"), ("transe", "margin")]
)
def test_a_whole_run_ranks_as_well_as_the_kernels(model, loss, monkeypatch):
    if model == "complex":  # its MRR moves by 0.04 with the batches, so both get the same ones
        monkeypatch.setattr("wordknit.entities.training.batched._BATCHES_PER_CHUNK", 1)
    train, test = graphs()
    settings = {"model": model, "loss": loss, "dim": 16, "epochs": 50 if loss == "margin" else 8}
    ours, kernels = (
        wk.train_entities(train, valid_triples=test, threads=1, device=device, **settings)
        for device in ("auto", "cpu")
    )
    assert ours.validation["mrr"] > kernels.validation["mrr"] - 0.015 > 0.1
    assert ours.evaluate(triples=test, device="cpu")["mrr"] == pytest.approx(
        ours.validation["mrr"], abs=1e-4
    )


@pytest.mark.parametrize("loss", ["softmax", "margin"])
@pytest.mark.parametrize("devices", [("cpu", "auto"), ("auto", "cpu")])
def test_a_cut_off_run_goes_on_on_the_other_device(tmp_path, monkeypatch, capsys, loss, devices):
    monkeypatch.setattr("wordknit.entities.training.defaults._BATCHES_ON_GPU", 8)
    entities = {"dim": 8, "loss": loss, "epochs": 4, "patience": 9}
    arguments = {"graph": graphs()[0], "only": "entities", "threads": 1, "entities": entities}
    cut_off(monkeypatch, 2, tmp_path, device=devices[0], **arguments)
    resumed = wk.train(tmp_path, device=devices[1], **arguments).entities
    assert "entities: resuming a cut-off run at 50%" in capsys.readouterr().err
    assert resumed.losses[3] < resumed.losses[1]
    assert (resumed.settings["batch_size"] > 128) == ((loss, devices[1]) == ("softmax", "auto"))
