"""How much of Wikispeedia's own graph `extract` finds in its text."""

import random
import time

import wordknit as wk
from measure import in_new_process, peak_megabytes, print_header, print_row

WAYS = {
    "no model": {},
    "dslim/bert-base-NER": {"model": "dslim/bert-base-NER", "sample": 300_000},
}
RANDOM_PAIRS = 200_000


def compare(options, folder):
    print_header(
        "extract on Wikispeedia",
        *("Names by", "Seconds", "Peak MB", "Entities", "Edges", "Article names"),
        *("Edges between those", "Real links", "Of random pairs", "Of shuffled edges"),
    )
    for title, arguments in WAYS.items():
        given = arguments | {"threads": options.threads}
        print_row(title, *in_new_process(run, options.data / "wikispeedia", folder, given))


def run(data, folder, arguments):
    began = time.perf_counter()
    found = wk.extract(data / "corpus.jsonl.gz", folder / "extracted.tsv", **arguments)
    costs = round(time.perf_counter() - began), round(peak_megabytes())
    real = wk.read_graph(data / "graph.tsv.gz", names=data / "names.tsv.gz")
    titles = {real.name(entity).lower(): entity for entity in real.entities}
    articles = {name: titles[name.lower()] for name in found.entities if name.lower() in titles}
    links = {frozenset([head, tail]) for head, _, tail in real.triples()}
    edges = [(a, b) for a, _, b in found.triples() if a in articles and b in articles]
    chance, names = random.Random(0), list(articles)
    even = [chance.sample(names, 2) for _ in range(RANDOM_PAIRS)]
    # Ends drawn from the edges' own, since well-known articles are linked more often by chance.
    ends = [name for edge in edges for name in edge]
    shuffled = [chance.sample(ends, 2) for _ in range(RANDOM_PAIRS)]

    def share_linked(pairs):
        linked = [frozenset([articles[a], articles[b]]) in links for a, b in pairs if a != b]
        return f"{sum(linked) / len(linked):.3f}"

    sizes = len(found.entities), len(found), len(articles), len(edges)
    return *costs, *(f"{size:,}" for size in sizes), *map(share_linked, (edges, even, shuffled))
