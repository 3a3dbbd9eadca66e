import numpy as np
import pytest

import wordknit as wk
from invented import documents
from wordknit.kernels.tables import zero_table
from wordknit.words.hot_rows import MOST_HOT_ROWS, HotRows

UPDATES = np.array([1e9, 1e9, 5])


def test_two_threads_at_once_give_hot_rows_the_mean_of_their_changes_and_others_the_sum():
    table = zero_table(3 + 2 * MOST_HOT_ROWS, 1)
    table[:3] = 10
    hot_rows, (one, other) = HotRows(table, UPDATES, 2), np.array([[0, 1, 2]] * 2, np.uint32)
    with hot_rows.copied(one), hot_rows.copied(other):
        table[one] += 2
        assert table[other, 0].tolist() == [10, 10, 12]
        table[other] += 4
    assert table[:3, 0].tolist() == [13, 13, 16]


def test_one_thread_works_on_the_rows_themselves():
    rows = np.arange(3, dtype=np.uint32)
    with HotRows(zero_table(3 + MOST_HOT_ROWS, 1), UPDATES, 1).copied(rows):
        assert rows.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "method", [{"objective": "hierarchical"}, {"architecture": "cbow"}], ids=["sg", "cbow"]
)
def test_many_threads_learn_as_well_as_one(method):
    texts = [" ".join(text.split()[-9:]) for text in documents(2000)] * 10
    settings = {"dim": 16, "epochs": 10, "sample": 0} | method
    one, many = (wk.train_words(texts, threads=threads, **settings) for threads in (1, 16))
    assert many.losses[-1] < 1.01 * one.losses[-1]
