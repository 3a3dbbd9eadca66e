import numpy as np

from wordknit.entities.training.early_stopping import EarlyStopping


def test_stopping_waits_out_its_patience_and_goes_back_to_the_best():
    table, figures = np.zeros(1, np.float32), iter([0.1, 0.3, 0.2, 0.4, 0.3, 0.2, 0.9])
    stopping = EarlyStopping([table], lambda: next(figures), epochs=20, checks=10, patience=2)
    for epoch in range(1, 21):
        table[0] = epoch
        if stopping.stops_after(epoch):
            break
    assert (epoch, stopping.restore_best(), table[0]) == (12, 8, 8)
