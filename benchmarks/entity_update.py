"""Entities that CoDEx-S lacked at first: fitted among frozen vectors, or with all going on."""

import time
from collections import Counter

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wordknit as wk
from entity_tools import load_kernels, read_splits
from measure import print_header, print_row
from wordknit.entities.training.updating import update_entities
from wordknit.runtime.context import Runtime
from wordknit.settings.entities import EntitySettings

ADDED, TYPES = 200, 30


def compare(options, _):
    splits, threads = read_splits(options.data / "codex-s"), options.threads
    added, unprobed = newcomers_and_controls(splits.train)
    tests = parted(splits.test, added)
    known = wk.Graph([*splits.valid.triples(), *splits.test.triples()])
    print_header(
        f"Adding {ADDED} entities to CoDEx-S",
        *("Model", "Method", "MRR, new", "MRR, old", "Probe F1, new", "Probe F1, old", "Seconds"),
    )
    for name in ("transe", "complex"):
        load_kernels(model=name)
        start = wk.train_entities(parted(splits.train, added)[1], model=name, threads=threads)
        probe = type_probe(start, splits.train, unprobed)
        for method in (frozen, going_on):
            began = time.perf_counter()
            model = method(start, splits.train, threads)
            seconds = time.perf_counter() - began
            figures = [model.evaluate(triples=test, known=known)["mrr"] for test in tests]
            figures += [probe(model, keys) for keys in (added, unprobed)]
            shown = (f"{figure:.3f}" for figure in figures)
            print_row(name, method.__name__.replace("_", " "), *shown, f"{seconds:.1f}")


def frozen(start, graph, threads):
    return update_entities(start, graph, None, EntitySettings(), 0, Runtime(threads))


def going_on(start, graph, threads):
    return wk.train_entities(graph, start=start, threads=threads, device="cpu")


def newcomers_and_controls(graph):
    """Draw both from the entities that are mostly heads, such as people, and not their classes."""
    heads, tails = (np.bincount(graph.rows[:, at], minlength=len(graph.entities)) for at in (0, 2))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(heads > tails))
    keys = [graph.entities[row] for row in rows]
    return keys[:ADDED], keys[ADDED : 2 * ADDED]


def parted(graph, keys):
    """Return the triples that have one of the keys, and the others."""
    keys = set(keys)
    return [
        wk.Graph(triple for triple in graph.triples() if keys.isdisjoint(triple[::2]) != has_one)
        for has_one in (True, False)
    ]


def type_probe(start, graph, unprobed):
    """Learn to read the commonest facts, such as an occupation, from the vectors of `start`."""
    triples = set(graph.triples())
    types = Counter(triple[1:] for triple in graph.triples()).most_common(TYPES)

    def examples(model, keys):
        labels = [[(key, *fact) in triples for fact, _ in types] for key in keys]
        return np.array([model.vectors[key] for key in keys]), np.array(labels, int)

    probe = make_pipeline(StandardScaler(), RidgeClassifier())
    probe.fit(*examples(start, sorted(set(start.vectors) - set(unprobed))))

    def macro_f1(model, keys):
        vectors, labels = examples(model, keys)
        return f1_score(labels, probe.predict(vectors), average="macro", zero_division=0)

    return macro_f1
