"""Entity training on a million real triples, and on ten times as many generated ones."""

import time

import numpy as np

import wordknit as wk
from entity_tools import load_kernels
from measure import in_new_process, peak_megabytes, print_header, print_row
from wordknit.entities.model import described

TRIPLES, ENTITIES, RELATIONS = 1_142_547, 239_240, 588  # as in the Wikidata sample


def compare(options, folder):
    seconds, megabytes, validation = in_new_process(
        from_file, options.data / "wikidata", folder / "wikidata", options.threads
    )
    print(f"\nWikidata, from the file to a saved project: {seconds:.0f} s, {megabytes:.0f} MB")
    print(described(validation))
    print_header("One epoch of a generated graph", "Triples", "Entities", "Seconds", "Peak MB")
    for times in (1, 10):
        print_row(*in_new_process(generated, times, options.threads))


def from_file(data, folder, threads):
    load_kernels()
    began = time.perf_counter()
    project = wk.train(
        folder, graph=data / "graph.tsv.gz", names=data / "names.tsv.gz", threads=threads
    )
    return time.perf_counter() - began, peak_megabytes(), project.entities.validation


def generated(times, threads):
    load_kernels()
    graph = wk.Graph(triple for part in range(times) for triple in drawn(part, times * ENTITIES))
    began = time.perf_counter()
    wk.train_entities(graph, epochs=1, held_out=0, threads=threads)
    seconds = time.perf_counter() - began
    return (
        f"{len(graph):,}",
        f"{len(graph.entities):,}",
        f"{seconds:.1f}",
        f"{peak_megabytes():.0f}",
    )


def drawn(seed, entities):
    """Heads are drawn evenly; a few relations and tails take most of the triples."""
    heads, relations, tails = np.random.default_rng(seed).random((3, TRIPLES))
    rows = np.column_stack([heads * entities, RELATIONS**relations, entities**tails]).astype(int)
    return (map(str, row.tolist()) for row in rows)
