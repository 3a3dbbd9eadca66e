"""Without a GPU, Triton's interpreter runs the kernels."""

import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import wordknit as wk
from generated import text
from wordknit.words.gpu.steps import Batch, negative_sampling_step

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Triton is for Linux")

WORDS = 20


def random_step(count, width, negatives, device):
    """A batch is every third window of a chunk."""
    ids = torch.randint(WORDS, (3 * count, 1 + width + negatives), device=device)
    mask = torch.rand(3 * count, width, device=device) < 0.5
    mask[:, 0] = True
    centres, contexts, drawn = ids[1::3].tensor_split([1, 1 + width], dim=1)
    return Batch(centres[:, 0], contexts, mask[1::3]), drawn


@pytest.mark.parametrize("is_cbow", [False, True])
@pytest.mark.parametrize(("dim", "width", "negatives"), [(100, 10, 5), (7, 2, 1), (300, 4, 15)])
@settings(max_examples=3)
@given(seed=st.integers(0, 99), rate=st.sampled_from([0.002, 0.5]))
def test_two_fused_steps_equal_pytorch_s(device, is_cbow, dim, width, negatives, seed, rate):
    from wordknit.words.gpu.fused import FusedNegativeSampling

    torch.manual_seed(seed)
    tables = torch.randn(2, WORDS, dim, device=device) / dim**0.25
    expected = tables.clone()
    fused = FusedNegativeSampling(*tables)
    for count in (1, 5 if device == "cpu" else 5_000):
        batch, drawn = random_step(count, width, negatives, device)
        loss = negative_sampling_step(*expected, batch, is_cbow, rate, drawn)
        assert fused(batch, is_cbow, rate, drawn).item() == pytest.approx(loss.item(), rel=1e-4)
        torch.testing.assert_close(tables, expected, rtol=1e-3, atol=1e-4)


def test_the_trial_passes_right_kernels_and_no_others(device, monkeypatch):
    from wordknit.words.gpu import fused

    inputs = torch.zeros(1, 8, device=device)
    fused.try_out(inputs, 1, 2, is_cbow=True)
    monkeypatch.setattr(fused.FusedNegativeSampling, "__call__", lambda *_: None)
    with pytest.raises(ArithmeticError):
        fused.try_out(inputs, 1, 2, is_cbow=True)


def test_without_triton_words_train_all_the_same_and_say_so(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "wordknit.words.gpu.fused", None)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True)
    losses = wk.train_words(text(100), dim=8, epochs=2).losses
    assert losses[1] < losses[0]
    assert "more slowly without Triton" in capsys.readouterr().err
