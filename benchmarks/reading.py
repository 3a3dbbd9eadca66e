"""Passes over a wiki and over JSON Lines, and reading a large graph from each kind of table."""

import bz2
import time

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

import wordknit as wk
from measure import print_header, print_row
from wordknit.corpus import survey_corpus
from wordknit.runtime.context import Runtime

COPIES = 150
TRIPLES = 1_000_000


def compare(options, folder):
    print_header("Reading a corpus", "Pass", "Seconds", "Million characters of prose a second")
    path = enlarged(options.data / "formats/enwiki-sample.xml", folder / "wiki.xml.bz2")
    began = time.perf_counter()
    corpus = wk.read_corpus(path)
    scanning = time.perf_counter() - began
    for cores in sorted({1, options.threads}):
        with corpus.wiki.parsed_once(Runtime(cores), for_triples=False):
            characters = timed(f"a wiki, parsed on {cores}", corpus)
            timed("the same again", corpus)
    print_row("its redirects", f"{scanning:.1f}", f"{characters / scanning / 1e6:.1f}")
    timed("JSON Lines", wk.read_corpus(options.data / "wikispeedia/corpus.jsonl.gz"))
    compare_tables(folder)


def compare_tables(folder):
    print_header("Reading a graph of a million triples", "From", "CPU seconds")
    rng, sizes = np.random.default_rng(0), {"head": 200_000, "relation": 100, "tail": 200_000}
    table = pa.table(
        {role: [f"Q{n}" for n in rng.integers(size, size=TRIPLES)] for role, size in sizes.items()}
    )
    csv.write_csv(table, folder / "graph.csv")
    parquet.write_table(table, folder / "graph.parquet")
    sources = {"CSV": folder / "graph.csv", "Parquet": folder / "graph.parquet"}
    for title, source in (sources | {"a pandas frame": table.to_pandas()}).items():
        began = time.process_time()
        wk.read_graph(source)
        print_row(title, f"{time.process_time() - began:.1f}")


def enlarged(sample, path):
    opening, mark, rest = sample.read_text(encoding="utf-8").partition("<page>")
    pages, end, _ = (mark + rest).rpartition("</mediawiki>")
    copies = (pages.replace("</title>", f" {number}</title>") for number in range(1, COPIES))
    path.write_bytes(bz2.compress("".join([opening, pages, *copies, end]).encode()))
    return path


def timed(title, corpus):
    began = time.perf_counter()
    characters = survey_corpus(corpus).characters
    seconds = time.perf_counter() - began
    print_row(title, f"{seconds:.1f}", f"{characters / seconds / 1e6:.1f}")
    return characters
