"""Small models set by hand, and the plain formulas that the entity kernels are checked against."""

import numpy as np
import torch

import wordknit as wk
from wordknit.entities.losses import SampledSoftmaxLoss
from wordknit.entities.model import EntityModel
from wordknit.entities.models import make_interaction
from wordknit.entities.training.dataset import TripleDataset
from wordknit.entities.triples import NO_TRIPLES, renumbered
from wordknit.kernels.tables import uniform_table
from wordknit.settings.entities import MODELS as REGISTRY
from wordknit.sgd.schedule import Chunk

MODELS = list(REGISTRY)
#: Every model, with each distance that it offers.
VARIANTS = [(model, 2) for model in MODELS] + [
    (model, 1) for model in MODELS if make_interaction(model, None, 1).similarity == "manhattan"
]


def complex_of(x):
    return torch.view_as_complex(x.reshape(*x.shape[:-1], -1, 2).contiguous())


def transh(h, r, t, norm):
    shift, w = r.chunk(2, -1)
    w = torch.nn.functional.normalize(w, dim=-1)
    h, shift, t = (x - (x * w).sum(-1, keepdim=True) * w for x in (h, shift, t))
    return -torch.linalg.vector_norm(h + shift - t, norm, -1)


def rotate(h, r, t, _):
    angles = complex_of(r).angle()
    return (
        -(complex_of(h) * torch.polar(torch.ones_like(angles), angles) - complex_of(t))
        .abs()
        .sum(-1)
    )


#: The papers' formulas, restated without any of the source's code.
PAPERS = {
    "transe": lambda h, r, t, norm: -torch.linalg.vector_norm(h + r - t, norm, -1),
    "transh": transh,
    "rotate": rotate,
    "complex": lambda h, r, t, _: (
        (complex_of(h) * complex_of(r) * complex_of(t).conj()).sum(-1).real
    ),
}


def definition(model):
    return lambda h, r, t, norm: make_interaction(model, h.shape[-1], norm).score(h, r, t)


#: A model that is not restated above is held to its `score`.
FORMULAS = {model: PAPERS.get(model) or definition(model) for model in MODELS}


def leaf(array):
    return torch.tensor(array, dtype=torch.float64, requires_grad=True)


def random_tables(interaction, entities, relations, seed=0):
    """Return padded tables, with the relations as the model allows them."""
    generator, width = np.random.default_rng(seed), interaction.relation_dim
    table = uniform_table(relations, width, 0.5, generator)
    table[:, :width] = interaction.constrained(table[:, :width])
    return uniform_table(entities, interaction.dim, 0.5, generator), table


def chunk(rate, last_rate=None, key=1):
    return Chunk(0, 0, np.uint64(key), rate, rate if last_rate is None else last_rate)


def model_of(entities, relations, trained=(), valid=(), model="transe", norm=2, inverses=None):
    """Make a model from dicts of vectors, and the triples that it is taken to have been given."""
    tables = [wk.Vectors(table, list(table.values())) for table in (entities, relations)]
    rows = {
        name: renumbered(wk.Graph(triples), list(entities), list(relations))
        for name, triples in (("triples", trained), ("valid_triples", valid))
        if triples
    }
    inverses = None if inverses is None else np.array(inverses, np.float32)
    return EntityModel(*tables, {"model": model, "norm": norm}, [], None, inverses, **rows)


def villages(groups=6, size=12):
    """People share their village's town, tongue and trade. The first of each has no tongue yet."""
    people = [(f"p{group}.{i}", group, i) for group in range(groups) for i in range(size)]
    graph = [(person, "lives_in", f"town{group}") for person, group, _ in people]
    graph += [(person, "works_as", f"trade{group}") for person, group, _ in people]
    speaks = [(person, "speaks", f"tongue{group}") for person, group, _ in people]
    return graph + [fact for at, fact in enumerate(speaks) if at % size], speaks[::size]


def softmax_loss(triples, sizes, batch_size, negatives, old=NO_TRIPLES, head_log_weight=4.0):
    prior, generator = (
        TripleDataset(triples, old).answer_prior(sizes.entities),
        np.random.default_rng(0),
    )
    return SampledSoftmaxLoss(sizes, prior, batch_size, negatives, head_log_weight, generator)


def kinships(count=60):
    """Return three generations of each family, and the facts that are left out of them.

    A grandparent is a parent's parent, spouses are mutual, and only names tell who is a cousin.
    """
    generator = np.random.default_rng(0)
    triples, names = [], {}
    for family in range(count):
        surname = "".join(generator.choice(list("abcdefghiklmnoprstuvwy"), 9)).title()
        old, wife, middle, young, cousin = (f"{age}{family}" for age in "abcde")
        names |= {old: "Old", wife: "Mrs", middle: "Mr", young: f"Al {surname}"}
        names[cousin] = f"Bo {surname}"
        triples += [(middle, "parent", old), (young, "parent", middle), (young, "grandparent", old)]
        triples += [(old, "spouse", wife), (wife, "spouse", old), (young, "cousin", cousin)]
        triples += [(cousin, "lives_in", f"town{family % 3}"), (wife, "lives_in", "town0")]
    left_out = [("d0", "grandparent", "a0"), ("b1", "spouse", "a1"), ("d2", "cousin", "e2")]
    return [triple for triple in triples if triple not in left_out], names, left_out
