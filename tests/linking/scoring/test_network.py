import numpy as np
import torch

from wordknit.linking.scoring.features import MatchFeatures, keyphraseness
from wordknit.linking.scoring.network import Layer, probabilities


def test_it_equals_pytorch_s_perceptron():
    draw = np.random.default_rng(0).standard_normal
    layers = [Layer(draw(size, "f"), draw(size[1], "f")) for size in ((6, 5), (5, 4), (4, 1))]
    features = draw((50, 6), "f")
    hidden = torch.from_numpy(features)
    for number, (weight, bias) in enumerate(layers, 1):
        hidden = torch.nn.functional.linear(hidden, torch.tensor(weight.T), torch.tensor(bias))
        hidden = hidden.relu() if number < len(layers) else hidden.sigmoid()
    assert hidden.std() > 0.01
    np.testing.assert_allclose(probabilities(layers, features), hidden[:, 0], atol=1e-5)


def test_keyphraseness_is_the_share_of_links_with_one_more_occurrence():
    counted = MatchFeatures(links=np.log1p(3), passed_over=np.log1p(4), entity_pass_rate=0.25)
    assert np.isclose(keyphraseness(counted), (3 + 0.75) / (7 + 1))
    assert keyphraseness(MatchFeatures()) == 1
    assert keyphraseness(MatchFeatures(is_common_word=1)) == 0
