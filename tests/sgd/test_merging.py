import math

import numpy as np
import pytest
import torch

from wordknit.sgd import merging


@pytest.mark.parametrize("has_kernels", [True, False], ids=["kernels", "a GPU's code"])
@pytest.mark.parametrize("width", [1, 7, 100, 112])
@pytest.mark.parametrize(("most", "boost"), [(1.7, 1), (1.7, 2), (math.inf, 1)])
def test_a_merge_follows_its_formula(monkeypatch, has_kernels, width, most, boost):
    monkeypatch.setattr(merging, "_suits_kernels", lambda _: has_kernels)
    generator, rows = np.random.default_rng(0), torch.tensor([8, 2, 5, 0])
    start, later = generator.normal(size=(2, 9, width)).astype(np.float32)
    changes = generator.normal(size=(4, 9, width)).astype(np.float32)
    changes[:, 2], changes[:, 5] = changes[0, 2], 0  # all alike, and none
    agreed, tables = torch.tensor(start), torch.tensor(start + changes)
    own, *others = (merging.changes_of(table, agreed, rows) for table in tables)
    own.sent.add_(sum(other.sent for other in others))
    tables[0] += torch.tensor(later)
    merging.apply(tables[0], agreed, own, most, boost)

    expected, pending = start.copy(), changes[0].copy()
    for row in (8, 2, 0):
        summed = changes[:, row].sum(axis=0)
        share = min(1 / boost, most * np.sum(changes[:, row] ** 2) / np.sum(summed**2))
        expected[row], pending[row] = start[row] + share * summed, 0
    np.testing.assert_allclose(agreed, expected, atol=0.06)
    np.testing.assert_allclose(tables[0] - agreed, pending + later, atol=1e-5)
