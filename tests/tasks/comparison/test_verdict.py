import pytest

from wordknit.tasks.comparison.verdict import verdict


@pytest.mark.parametrize(
    ("plain", "shuffled", "expected"),
    [
        ((0.01, 0.1), (0.01, 0.1), "helps"),
        ((0.01, 0.1), (0.0, 0.1), "no clear effect"),
        ((-0.01, 0.1), (0.01, 0.1), "no clear effect"),
        ((-0.1, -0.01), (0.01, 0.1), "hurts"),
    ],
)
def test_it_helps_only_past_both_controls(plain, shuffled, expected):
    gains = {"plain": plain, "shuffled": shuffled}
    assert verdict({name: {"low": a, "high": b} for name, (a, b) in gains.items()})[0] == expected
