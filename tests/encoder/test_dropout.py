import pytest
import torch
from torch import nn

from wordknit.encoder.dropout import quick_dropout


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_it_drops_its_share_in_every_place_and_keeps_the_mean(share):
    torch.manual_seed(0)
    layer, ones = nn.Dropout(share), torch.ones(40_001, 4, requires_grad=True)
    with quick_dropout(layer):
        values = layer(ones)
        assert torch.equal(layer.eval()(ones), ones)
    assert "forward" not in vars(layer)
    assert (values == 0).float().mean(0).tolist() == pytest.approx([share] * 4, abs=0.01)
    assert values.mean().item() == pytest.approx(float(share < 1), abs=0.01)
    values.sum().backward()
    assert torch.equal(ones.grad, values)
