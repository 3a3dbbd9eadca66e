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


def gain(low, high):
    return {"gain": (low + high) / 2, "low": low, "high": high}


@pytest.mark.parametrize("control", ["shuffled", "pretrained"])
def test_harm_that_a_control_shares_is_laid_on_the_pretraining(control):
    loss = gain(-0.1, -0.02)
    outcome, reason = verdict({"plain": loss, control: gain(-0.02, 0.02)}, is_pretrained=True)
    assert outcome == "no clear effect"
    assert "encoder.steps=0" in reason
    assert verdict({"plain": loss, control: loss}, is_pretrained=True)[0] == "hurts"


@pytest.mark.parametrize(
    ("over_graph", "ending"),
    [
        (gain(-0.05, -0.01), "scores higher than ERNIE, by more than the noise."),
        (gain(-0.05, 0.01), "scores higher than ERNIE, though within the noise."),
        (gain(-0.01, 0.05), "does about as well as ERNIE."),
        (gain(0.01, 0.05), "It beats every control by more than the noise."),
    ],
)
def test_it_says_when_the_graph_alone_would_do(over_graph, ending):
    assert verdict({"plain": gain(0.1, 0.2)}, over_graph=over_graph)[1].endswith(ending)
