"""The contract that every registered model keeps. `pytest -k NAME` adds its other tests."""

import inspect
import pkgutil
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import wordknit as wk
from entitysteps import (
    FORMULAS,
    MODELS,
    PAPERS,
    VARIANTS,
    complex_of,
    leaf,
    random_tables,
    villages,
)
from wordknit.entities import models
from wordknit.entities.models import make_interaction
from wordknit.entities.models.base import Interaction
from wordknit.entities.models.similarities import Block, similarity_kernel
from wordknit.runtime import context
from wordknit.settings.entities import MODELS as REGISTRY
from wordknit.settings.entities import EntitySettings

every_variant = pytest.mark.parametrize(("model", "norm"), VARIANTS)


def vectors(interaction, queries, candidates, seed=0):
    entities, relations = random_tables(interaction, queries + candidates, queries, seed)
    entities = entities[:, : interaction.dim]
    return entities[:queries], relations[:, : interaction.relation_dim], entities[queries:]


def test_every_model_in_the_package_is_registered():
    files = pkgutil.iter_modules(models.__path__, f"{models.__name__}.")
    defined = {
        kind
        for file in files
        for _, kind in inspect.getmembers(import_module(file.name), inspect.isclass)
        if issubclass(kind, Interaction) and not inspect.isabstract(kind)
    }
    assert defined == {type(make_interaction(model, None, 2)) for model in MODELS}
    assert set(PAPERS) <= set(MODELS) == set(FORMULAS)


def test_choosing_a_model_s_defaults_imports_neither_torch_nor_numba():
    script = """
import sys
from wordknit.entities.training.defaults import settings_for_graph
from wordknit.settings.entities import MODELS, EntitySettings
for model in MODELS:
    settings_for_graph(EntitySettings(model=model), 1_000, 100)
print(sorted({"torch", "numba"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("model", MODELS)
def test_an_odd_dim_is_refused_by_the_settings_or_else_works(model):
    if REGISTRY[model].is_complex:
        with pytest.raises(wk.WordknitError, match="It should be even"):
            EntitySettings.parse({"model": model, "dim": 7})
    else:
        assert wk.train_entities(wk.Graph(["arb"]), model=model, dim=7, epochs=1).vectors.dim == 7


@every_variant
def test_the_definition_is_the_formula_in_numpy_and_in_torch(model, norm):
    interaction = make_interaction(model, 6, norm)
    triple = vectors(interaction, 5, 5)
    expected = FORMULAS[model](*map(leaf, triple), norm).detach()
    np.testing.assert_allclose(interaction.score(*triple), expected, atol=1e-5)
    torch.testing.assert_close(interaction.score(*map(leaf, triple)).detach(), expected)


@every_variant
@given(
    dim=st.sampled_from([2, 6, 14, 100, 300]),
    queries=st.integers(1, 35),
    candidates=st.integers(1, 35),
)
def test_a_block_s_scores_and_gradients_equal_autograd(model, norm, dim, queries, candidates):
    interaction = make_interaction(model, dim, norm)
    similarity, grad = similarity_kernel(interaction, Block(35, 35)), Block(35, 35).cells()
    grad[:] = np.random.default_rng(0).normal(size=grad.shape)
    for sizes in [(35, 35), (queries, candidates)]:  # what the first leaves behind must not matter
        heads, relations, tails = vectors(interaction, *sizes, seed=sum(sizes))
        similarity.set_queries(interaction.queries(heads, relations))
        scores = similarity.scores(tails)[:candidates, :queries].copy()
        grad_queries, grad_tails = similarity.gradients(grad)
    h, r, t = map(leaf, (heads, relations, tails))
    expected = FORMULAS[model](h[None], r[None], t[:, None], norm)
    weights = torch.tensor(grad[:candidates, :queries])
    (expected * weights).sum().backward()
    np.testing.assert_allclose(
        scores, expected.detach(), rtol=1e-5, atol=1e-3 if dim < 10 else 1e-5
    )
    if expected.abs().min() > 0.02:  # a distance has no gradient at zero, and rounds badly near it
        found = *interaction.gradients(heads, relations, grad_queries), grad_tails
        for gradient, tensor in zip(found, (h, r, t), strict=True):
            np.testing.assert_allclose(gradient, tensor.grad, rtol=1e-3, atol=2e-3)


@every_variant
def test_a_score_does_not_depend_on_its_place_in_the_block(model, norm):
    interaction = make_interaction(model, 100, norm)
    head, relation, tail = vectors(interaction, 1, 1)
    found = set()
    for queries, candidates in [(1, 1), (7, 13), (40, 31)]:
        similarity = similarity_kernel(interaction, Block(queries, candidates))
        similarity.set_queries(
            interaction.queries(head.repeat(queries, 0), relation.repeat(queries, 0))
        )
        found.update(similarity.scores(tail.repeat(candidates, 0))[:candidates, :queries].flat)
    assert len(found) == 1


@every_variant
def test_a_perfect_fit_has_finite_gradients(model, norm):
    interaction, block = make_interaction(model, 6, norm), Block(20, 20)
    queries = interaction.queries(*vectors(interaction, 20, 1)[:2])
    similarity = similarity_kernel(interaction, block)
    similarity.set_queries(queries)
    similarity.scores(queries[:, :6])
    assert all(abs(grad).max() < 100 for grad in similarity.gradients(block.cells() + 1))


@every_variant
def test_the_inverse_relation_leads_back(model, norm):
    interaction = make_interaction(model, 6, norm)
    heads, relations, tails = vectors(interaction, 5, 5)
    back = interaction.score(tails, interaction.inverse(relations), heads)
    np.testing.assert_allclose(back, interaction.score(heads, relations, tails), atol=1e-5)


@every_variant
def test_constraining_a_relation_changes_no_score(model, norm):
    interaction = make_interaction(model, 6, norm)
    heads, relations, tails = vectors(interaction, 5, 5)
    moved = relations + np.float32(0.3)
    constrained = interaction.constrained(moved)
    assert (constrained != moved).any() == interaction.is_constrained
    np.testing.assert_allclose(
        *(interaction.score(heads, rows, tails) for rows in (moved, constrained)), atol=1e-5
    )


@every_variant
def test_the_penalty_s_gradients_equal_autograd(model, norm):
    interaction = make_interaction(model, 6, norm)
    pair = vectors(interaction, 5, 5)[:2]
    tensors = [*map(leaf, pair)]
    penalty = sum(interaction.penalties(*tensors))
    expected = torch.autograd.grad(penalty, tensors, materialize_grads=True)
    for gradient, tensor in zip(interaction.penalty_gradients(*pair), expected, strict=True):
        np.testing.assert_allclose(gradient, tensor, atol=1e-5)


def test_the_penalty_of_complex_is_n3():
    interaction = make_interaction("complex", 6, 2)
    pair = vectors(interaction, 5, 5)[:2]
    for gradient, tensor in zip(interaction.penalty_gradients(*pair), map(leaf, pair), strict=True):
        (complex_of(tensor).abs() ** 3).sum().backward()
        np.testing.assert_allclose(gradient, tensor.grad, atol=1e-5)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("loss", ["softmax", "margin"])
@pytest.mark.parametrize("gpu", [None, "cpu"], ids=["kernels", "pytorch"])
def test_it_trains_loads_completes_and_takes_an_update(model, loss, gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(context, "gpu_for", lambda device: None if device == "cpu" else gpu)
    triples, unsaid = villages()
    settings = {"model": model, "loss": loss, "dim": 8, "epochs": 5}
    wk.train(tmp_path, graph=wk.Graph(triples), only="entities", entities=settings, threads=1)
    loaded = wk.load(tmp_path).entities
    assert loaded.losses[-1] < loaded.losses[0]
    unsaved = wk.train_entities(wk.Graph(triples), threads=1, **settings)
    assert loaded.evaluate(triples=unsaid) == unsaved.evaluate(triples=unsaid)

    [best] = loaded.complete("p0.0", "speaks", "?", top=1)
    triple = loaded.vectors["p0.0"], loaded.relations["speaks"], loaded.vectors[best.key]
    assert best.score == pytest.approx(FORMULAS[model](*map(leaf, triple), 2).item(), abs=1e-5)

    added = wk.Graph([("newcomer", "born_in", "town0")])
    updated = wk.train(tmp_path, graph=added, update=True, only="entities", threads=1).entities
    np.testing.assert_array_equal(updated.vectors["p0.0"], loaded.vectors["p0.0"])
    assert any(found.known for found in updated.complete("newcomer", "born_in", "?", top=999))
