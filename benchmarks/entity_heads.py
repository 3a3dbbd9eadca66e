"""Which recipes keep apart the many heads of one tail, such as two sights of one city."""

from itertools import product
from statistics import fmean

import numpy as np

import wordknit as wk
from measure import in_new_process, print_header, print_row
from wordknit.settings.entities import MODELS

CITIES = ["tokyo", *(f"city{number}" for number in range(1, 20))]
SEEDS = range(5)


def sights(with_kinds):
    """Each city has a tower and a statue: Tokyo's are the skytree and the gundam."""
    towers = ["skytree", *(f"tower of {city}" for city in CITIES[1:])]
    statues = ["gundam", *(f"statue of {city}" for city in CITIES[1:])]
    triples = []
    for kind, names in (("tower", towers), ("statue", statues)):
        triples += [(sight, "location", city) for sight, city in zip(names, CITIES, strict=True)]
        triples += [(sight, "kind", kind) for sight in names if with_kinds]
    return wk.Graph(triples), towers, statues


def closeness(model, loss, with_kinds, seed):
    """Return the distance of a city's two sights, over that of a tower to another city's statue."""
    graph, towers, statues = sights(with_kinds)
    vectors = wk.train_entities(
        graph, model=model, loss=loss, held_out=0, seed=seed, threads=1
    ).vectors
    distances = np.array(
        [[np.linalg.norm(vectors[a] - vectors[b]) for b in statues] for a in towers]
    )
    return distances.diagonal().mean() / distances[~np.eye(len(CITIES), dtype=bool)].mean()


def compare(*_):
    cases = list(product((False, True), ("margin", "softmax")))
    titles = [f"{loss}, {'with kinds' if kinds else 'locations only'}" for kinds, loss in cases]
    print_header("Distance of two sights of one city, over that of two cities'", "Model", *titles)
    for model in MODELS:
        print_row(model, *(f"{mean:.2f}" for mean in in_new_process(means, model, cases)))


def means(model, cases):
    return [fmean(closeness(model, loss, kinds, seed) for seed in SEEDS) for kinds, loss in cases]
