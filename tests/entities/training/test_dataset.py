import numpy as np
import pytest

from entitysteps import chunk
from wordknit.entities.training.dataset import TripleDataset


@pytest.mark.parametrize(("new", "old", "replayed"), [(1, 0, 0), (60, 7, 7), (90, 999, 360)])
def test_an_epoch_has_each_new_triple_once_among_some_old_ones(new, old, replayed):
    triples = np.arange(3 * (new + old), dtype=np.int32).reshape(-1, 3)
    dataset, orders = TripleDataset(triples[:new], triples[new:]), set()
    for key in np.random.default_rng(0).integers(2**64, size=5, dtype=np.uint64):
        rows = dataset.triples(chunk(0, key=key)._replace(stop=len(dataset)))[:, 0] // 3
        assert len(set(rows)) == len(rows) == new + replayed
        assert set(rows) >= set(range(new))
        orders.add(tuple(rows))
    assert len(orders) == min(new, 5)
