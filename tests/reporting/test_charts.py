import numpy as np
import pytest

from wordknit.reporting.charts import curve


@pytest.mark.parametrize("values", [[0.0], [2.5] * 3, [1e-9, 2e-9], list(range(100_001))], ids=len)
def test_a_curve_is_short_and_lies_within_its_axes(values):
    drawn = curve("Loss", "step", values)
    assert len(drawn.points) <= 120
    assert all(0 <= x <= 1 and 0 <= drawn.axis.share(y) <= 1 for x, y in drawn.points)
    assert np.mean([y for _, y in drawn.points]) == pytest.approx(np.mean(values), rel=0.01)
