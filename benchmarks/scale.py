"""A graph of Wikidata5M's size, from its files to a pretrained encoder, a stage to a process."""

import logging
import threading
import time

import numpy as np
import psutil

import wordknit as wk
from entity_tools import load_kernels
from measure import in_new_process, peak_megabytes, print_header, print_row
from wordknit.entities.features.knowledge import Neighbourhoods

ENTITIES, TRIPLES, RELATIONS = 5_000_000, 20_000_000, 800
DOCUMENTS, SENTENCES, STEPS = 20_000, 10, 20
_SYLLABLES = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]
_VERBS = ["was founded near", "worked for years with", "is often compared to", "later moved to"]


def compare(options, folder):
    write_files(folder)
    print_header(f"{ENTITIES:,} entities", "Work", "Seconds", "Peak MB", "Of that, not mapped")
    for work in (reading, entities, features, linker, linking, encoder):
        print_row(work.__name__, *in_new_process(measured, work, folder, options.threads))


def generated(generator):
    """Every entity is a head. A few relations and tails take most of the triples."""
    heads = (generator.permutation(TRIPLES) % ENTITIES).astype(np.int32)
    sizes = RELATIONS + 1, ENTITIES
    return heads, *((size ** generator.random(TRIPLES)).astype(np.int32) - 1 for size in sizes)


def write_files(folder):
    heads, relations, tails = generated(generator := np.random.default_rng(0))
    with (folder / "graph.tsv").open("w") as file:
        for rows in np.array_split(np.column_stack([heads, relations, tails]), 100):
            file.writelines(f"Q{h}\tP{r}\tQ{t}\n" for h, r, t in rows.tolist())
    words = [
        "".join(syllables).title()
        for syllables in generator.choice(_SYLLABLES, (200_000, 4)).tolist()
    ]
    names = [f"{words[a]} {words[b]}" for a, b in generator.integers(200_000, size=(ENTITIES, 2))]
    with (folder / "names.tsv").open("w") as file:
        file.writelines(f"Q{row}\t{name}\n" for row, name in enumerate(names))
    with (folder / "corpus.txt").open("w") as file:
        for told in generator.integers(TRIPLES, size=(DOCUMENTS, SENTENCES)):
            facts = ((heads[at], _VERBS[relations[at] % len(_VERBS)], tails[at]) for at in told)
            print(*(f"{names[h]} {verb} {names[t]}." for h, verb, t in facts), file=file)


def measured(work, folder, threads):
    """Pages of a mapped file count as memory, though the system can take them back at any time."""
    logging.getLogger("wordknit").setLevel(logging.INFO)  # for each step's own time
    load_kernels()
    private_peak = [0]

    def watch():
        while True:
            used = psutil.Process().memory_info()
            private_peak[0] = max(private_peak[0], used.rss - used.shared)
            time.sleep(0.1)

    threading.Thread(target=watch, daemon=True).start()
    began = time.perf_counter()
    work(folder, threads)
    return (
        f"{time.perf_counter() - began:.0f}",
        f"{peak_megabytes():,.0f}",
        f"{private_peak[0] >> 20:,}",
    )


def _graph(folder):
    return {"graph": folder / "graph.tsv", "names": folder / "names.tsv"}


def reading(folder, threads):
    print(wk.read_graph(folder / "graph.tsv", names=folder / "names.tsv"))


def entities(folder, threads):
    settings = {"entities.epochs": 1, "entities.held_out": 0}
    wk.train(folder / "project", **_graph(folder), only="entities", threads=threads, **settings)


def features(folder, threads):
    """What saving the entities does for the features; `entities` includes it."""
    summary = Neighbourhoods.of(np.column_stack(generated(np.random.default_rng(0))), ENTITIES)
    print(f"{sum(array.nbytes for array in summary) >> 20:,} MB to save")


def linker(folder, threads):
    corpus = folder / "corpus.txt"
    wk.train(folder / "project", **_graph(folder), corpus=corpus, only="linker", threads=threads)


def linking(folder, threads):
    project, began = wk.load(folder / "project"), time.perf_counter()
    texts = [document.text for document in wk.read_corpus(folder / "corpus.txt")]
    project.link(texts[0])
    loaded = time.perf_counter()
    links, words = sum(len(project.link(text)) for text in texts), len(" ".join(texts).split())
    rate = words / (time.perf_counter() - loaded)
    print(
        f"loading: {loaded - began:.0f} s; {links:,} links in {words:,} words; {rate:,.0f} words/s"
    )


def encoder(folder, threads):
    corpus, settings = folder / "corpus.txt", {"encoder.steps": STEPS}
    wk.train(folder / "project", corpus=corpus, only="encoder", threads=threads, **settings)
