import numpy as np
import pytest
import torch

from wordknit.linking.scoring import network
from wordknit.linking.scoring.features import MatchFeatures, keyphraseness
from wordknit.linking.scoring.network import Layer, SpanInputs, log_odds, span_log_odds
from wordknit.linking.scoring.training import Examples, Schedule, gradients, trained


def random_network(draw, inputs):
    sizes = (inputs, 5), (5, 4), (4, 1)
    return [Layer(draw(size, "f"), draw(size[1], "f")) for size in sizes]


def with_pytorch(parts, rows, dropout=1):
    hidden = (torch.from_numpy(rows) @ parts[0] + parts[1]).relu() * dropout
    return ((hidden @ parts[2] + parts[3]).relu() @ parts[4] + parts[5])[:, 0]


def test_spans_get_what_pytorch_gives_for_their_rows_in_blocks_of_any_size(monkeypatch):
    generator = np.random.default_rng(0)
    draw, firsts = generator.standard_normal, np.sort(generator.integers(1, 30, 50))
    lasts, tokens = firsts + generator.integers(0, 9, 50), draw((40, 3), "f").clip(0)
    spans, layers = SpanInputs(tokens, firsts, lasts, draw((50, 2), "f")), random_network(draw, 17)
    rows = np.array(
        [
            [*tokens[[a - 1, a, b, b + 1]].ravel(), *tokens[a : b + 1].mean(0), *own]
            for a, b, own in zip(*spans[1:], strict=True)
        ]
    )
    expected = with_pytorch([torch.tensor(part) for one in layers for part in one], rows)
    assert expected.std() > 1
    np.testing.assert_allclose(spans.rows(), rows, atol=1e-6)
    np.testing.assert_allclose(log_odds(layers, rows), expected, atol=1e-4)
    np.testing.assert_allclose(whole := span_log_odds(layers, spans), expected, atol=1e-4)
    monkeypatch.setattr(network, "_TOKENS_AT_ONCE", 3)
    assert span_log_odds(layers, spans).tolist() == whole.tolist()
    with pytest.raises(ValueError, match="got 16 features"):
        log_odds(layers, rows[:, 1:])


def test_the_gradients_are_autograd_s():
    generator = np.random.default_rng(0)
    parts = [part for one in random_network(generator.standard_normal, 6) for part in one]
    rows, (labels, weights) = (
        generator.standard_normal((30, 6), "f"),
        generator.random((2, 30), "f"),
    )
    dropout = 2 * generator.random((30, 5), "f").round()
    tensors = [torch.tensor(part, requires_grad=True) for part in parts]
    torch.nn.functional.binary_cross_entropy_with_logits(
        with_pytorch(tensors, rows, torch.tensor(dropout)), *map(torch.tensor, (labels, weights))
    ).backward()
    found = gradients(parts, Examples(rows, labels, weights), dropout)
    for gradient, tensor in zip(found, tensors, strict=True):
        np.testing.assert_allclose(gradient, tensor.grad, atol=1e-5)


def test_training_starts_from_the_given_network_and_learns_on_any_scale():
    generator = np.random.default_rng(0)
    signs = generator.standard_normal((600, 2), "f")
    rows, labels = signs * np.float32([1, 30]) + 9, (signs.prod(1) > 0).astype("f")
    examples = Examples(rows, labels, np.ones_like(labels))
    start = [
        Layer(generator.standard_normal(size, "f") / 30, np.zeros(size[1], "f"))
        for size in ((2, 16), (16, 1))
    ]
    learned = trained(start, examples, Schedule(20, 32, 0.05, 0), generator)
    assert np.mean((log_odds(learned, rows) > 0) == labels) > 0.95
    same = trained(learned, examples, Schedule(1, 32, 0, 0), generator)
    np.testing.assert_allclose(log_odds(same, rows), log_odds(learned, rows), atol=0.01)


def test_keyphraseness_is_the_share_of_links_with_one_more_occurrence():
    counted = MatchFeatures(links=np.log1p(3), passed_over=np.log1p(4), entity_pass_rate=0.25)
    assert np.isclose(keyphraseness(counted), (3 + 0.75) / (7 + 1))
    assert keyphraseness(MatchFeatures()) == 1
    assert keyphraseness(MatchFeatures(is_common_word=1)) == 0
