"""One pretraining batch, and its gradient."""

import numpy as np
import torch

import wordknit as wk
from invented import TRIPLES, documents
from linkers import build_linker
from wordknit.encoder.data.masking import masked_tensors
from wordknit.encoder.gradients import Gradients
from wordknit.encoder.loading import start_from_base
from wordknit.inference.inputs import InputProcessor
from wordknit.runtime.cluster import ALONE
from wordknit.settings.encoder import EncoderSettings


def network_and_batch(base, rows, architecture="ernie"):
    """The network has no dropout. The rows differ in length, and some have no entity."""
    graph, settings = wk.Graph(TRIPLES), EncoderSettings(architecture=architecture)
    start, generator = start_from_base(str(base), settings, 6, 0), np.random.default_rng(0)
    for module in start.network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0
        elif isinstance(getattr(module, "dropout", None), float):
            module.dropout = 0.0
    with torch.no_grad():
        for weight in start.network.parameters():
            if not weight.any():  # or no gradient would get past it
                weight += torch.tensor(generator.normal(0, 0.1, weight.shape))
    table = wk.Vectors(graph.entities, generator.normal(size=(len(graph.entities), 6)))
    processor = InputProcessor(
        start.tokenizer, build_linker(graph), table if architecture == "ernie" else None
    )
    texts = [text[45 * (at % 3 == 1) : 80 - 3 * at] for at, text in enumerate(documents(rows))]
    batch = masked_tensors(
        processor.pad([[processor.read(text).whole] for text in texts]), processor, generator
    )
    return start.network, batch | {"next_sentence_label": torch.arange(rows) % 2}


def gradient_of(network):
    """Return it as one vector, and clear it."""
    vector = torch.cat(
        [weight.grad.flatten() for weight in network.parameters() if weight.grad is not None]
    )
    network.zero_grad()
    return vector.cpu()


def plain_gradient(network, batch):
    network(**batch).loss.backward()
    return gradient_of(network)


def gradient_in_pieces(network, batch, cluster=ALONE, **settings):
    chosen = EncoderSettings(**{"batch_size": 64, "precision": "float32"} | settings)
    losses = Gradients(network, chosen, cluster).add(batch)
    return gradient_of(network), losses.cpu()
