"""The contract that every model keeps."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from entitysteps import FORMULAS, VARIANTS, complex_of, leaf, random_tables
from wordknit.entities.comparisons.base import Block
from wordknit.entities.interactions import INTERACTIONS
from wordknit.settings.entities import RECIPES

every_variant = pytest.mark.parametrize(("model", "norm"), VARIANTS)


def vectors(interaction, queries, candidates, seed=0):
    entities, relations = random_tables(interaction, queries + candidates, queries, seed)
    entities = entities[:, : interaction.dim]
    return entities[:queries], relations[:, : interaction.relation_dim], entities[queries:]


def test_every_model_has_a_formula_and_a_recipe():
    assert set(INTERACTIONS) == set(FORMULAS) == set(RECIPES)


@every_variant
def test_the_definition_is_the_formula_in_numpy_and_in_torch(model, norm):
    interaction = INTERACTIONS[model](6, norm)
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
    interaction = INTERACTIONS[model](dim, norm)
    comparison, slopes = interaction.comparison(Block(35, 35)), Block(35, 35).cells()
    slopes[:] = np.random.default_rng(0).normal(size=slopes.shape)
    for sizes in [(35, 35), (queries, candidates)]:  # what the first leaves behind must not matter
        heads, relations, tails = vectors(interaction, *sizes, seed=sum(sizes))
        comparison.ask(interaction.queries(heads, relations))
        scores = comparison.scores(tails)[:candidates, :queries].copy()
        by_queries, by_tails = comparison.gradients(slopes)
    h, r, t = map(leaf, (heads, relations, tails))
    expected = FORMULAS[model](h[None], r[None], t[:, None], norm)
    weights = torch.tensor(slopes[:candidates, :queries])
    (expected * weights).sum().backward()
    np.testing.assert_allclose(
        scores, expected.detach(), rtol=1e-5, atol=1e-3 if dim < 10 else 1e-5
    )
    if expected.abs().min() > 0.02:  # a distance has no gradient at zero, and rounds badly near it
        found = *interaction.gradients(heads, relations, by_queries), by_tails
        for gradient, tensor in zip(found, (h, r, t), strict=True):
            np.testing.assert_allclose(gradient, tensor.grad, rtol=1e-3, atol=2e-3)


@every_variant
def test_a_score_does_not_depend_on_its_place_in_the_block(model, norm):
    interaction = INTERACTIONS[model](100, norm)
    head, relation, tail = vectors(interaction, 1, 1)
    found = set()
    for queries, candidates in [(1, 1), (7, 13), (40, 31)]:
        comparison = interaction.comparison(Block(queries, candidates))
        comparison.ask(interaction.queries(head.repeat(queries, 0), relation.repeat(queries, 0)))
        found.update(comparison.scores(tail.repeat(candidates, 0))[:candidates, :queries].flat)
    assert len(found) == 1


@every_variant
def test_a_perfect_fit_has_finite_gradients(model, norm):
    interaction, block = INTERACTIONS[model](6, norm), Block(20, 20)
    queries = interaction.queries(*vectors(interaction, 20, 1)[:2])
    comparison = interaction.comparison(block)
    comparison.ask(queries)
    comparison.scores(queries[:, :6])
    assert all(abs(by).max() < 100 for by in comparison.gradients(block.cells() + 1))


@every_variant
def test_the_mirrored_relation_leads_back(model, norm):
    interaction = INTERACTIONS[model](6, norm)
    heads, relations, tails = vectors(interaction, 5, 5)
    back = interaction.score(tails, relations * interaction.inverse_signs(), heads)
    np.testing.assert_allclose(back, interaction.score(heads, relations, tails), atol=1e-5)


@every_variant
def test_constraining_a_relation_changes_no_score(model, norm):
    interaction = INTERACTIONS[model](6, norm)
    heads, relations, tails = vectors(interaction, 5, 5)
    moved = relations + np.float32(0.3)
    constrained = interaction.constrained(moved)
    assert (constrained != moved).any() == interaction.is_constrained
    np.testing.assert_allclose(
        *(interaction.score(heads, own, tails) for own in (moved, constrained)), atol=1e-5
    )


def test_the_penalty_of_complex_is_n3():
    interaction = INTERACTIONS["complex"](6, 2)
    pair = vectors(interaction, 5, 5)[:2]
    for gradient, tensor in zip(interaction.penalty_gradients(*pair), map(leaf, pair), strict=True):
        (complex_of(tensor).abs() ** 3).sum().backward()
        np.testing.assert_allclose(gradient, tensor.grad, atol=1e-5)
