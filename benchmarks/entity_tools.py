"""The link-prediction data sets, and PyKEEN's TransE behind wordknit's types."""

import time
import warnings
from typing import NamedTuple

import numpy as np

import wordknit as wk
from wordknit.entities.model import EntityModel
from wordknit.entities.triples import renumbered


class Splits(NamedTuple):
    train: wk.Graph
    valid: wk.Graph
    test: wk.Graph

    def test_mrr(self, model):
        return model.evaluate(triples=self.test, known=self.valid)["mrr"]


def read_splits(folder):
    return Splits(*(wk.read_graph(folder / f"{name}.tsv.gz") for name in Splits._fields))


def load_kernels(**settings):
    graph, test = wk.Graph(["arb", "brc"]), wk.Graph(["arc"])
    wk.train_entities(graph, **settings | {"epochs": 1, "held_out": 0}).evaluate(triples=test)


def as_tensor(triples, graph):
    """Return the triples that PyKEEN can rank, numbered as in `graph`."""
    import torch

    rows = renumbered(triples, graph.entities, graph.relations)
    return torch.tensor(rows[(rows >= 0).all(axis=1)], dtype=torch.long)


def train_pykeen(graph, recipe, epochs, threads, after_epoch=lambda seconds, model: False):
    """Return the seconds and the model. The clock stops for `after_epoch`, which may end it."""
    import torch
    from pykeen.models import TransE
    from pykeen.training import SLCWATrainingLoop
    from pykeen.training.callbacks import TrainingCallback
    from pykeen.triples import CoreTriplesFactory

    class Pause(TrainingCallback):
        def post_epoch(self, **_):
            nonlocal began
            seconds = time.perf_counter() - began
            loop._should_stop = after_epoch(seconds, model)
            began = time.perf_counter() - seconds

    torch.set_num_threads(threads)
    warnings.filterwarnings("ignore", "The epoch parameter")  # how PyKEEN calls its scheduler
    triples = CoreTriplesFactory.create(
        as_tensor(graph, graph), create_inverse_triples=recipe.get("inverses", False)
    )
    began = time.perf_counter()
    model = TransE(triples_factory=triples, random_seed=0, **recipe["model"])
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adam(model.get_grad_params(), lr=recipe["rate"], fused=True),
        lr_scheduler="ExponentialLR",
        lr_scheduler_kwargs={"gamma": recipe.get("decay", 1)},
        negative_sampler_kwargs=recipe["negatives"],
        automatic_memory_optimization=False,
    )
    loop.train(
        triples,
        num_epochs=epochs,
        batch_size=recipe["batch_size"],
        callbacks=Pause(),
        use_tqdm=False,
        pin_memory=False,
    )
    return time.perf_counter() - began, model


def from_pykeen(model, graph):
    """Let wordknit score PyKEEN's vectors. Tests check that the two evaluators agree."""
    entities, relations = (
        np.array(tables[0]().detach())
        for tables in (model.entity_representations, model.relation_representations)
    )
    forward, inverse = (
        (relations[0::2], relations[1::2]) if model.use_inverse_triples else (relations, None)
    )
    return EntityModel(
        wk.Vectors(graph.entities, entities),
        wk.Vectors(graph.relations, forward),
        {"model": "transe", "norm": model.interaction.p},
        losses=[],
        inverse_relations=inverse,
        triples=graph.rows,
    )
