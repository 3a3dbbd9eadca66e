"""The linker's F1 on test splits, its calibration, and how it does on a graph it has never seen."""

from dataclasses import replace

import numpy as np

import wordknit as wk
from link_data import FILM_KINDS, links_of, tagged
from measure import in_new_process, print_header, print_row
from wordknit.linking.evaluation import evaluate_links, precision_recall_f1
from wordknit.project.folder import ProjectFolder

METRICS = ("precision", "recall", "f1")
BINS = (0.4, 0.5, 0.7, 0.9, 1.01)


def compare(options, folder):
    for name in ("bc5cdr", "ncbi-disease"):
        in_new_process(on_gold_links, options.data / name, folder / name)
    in_new_process(on_tags, options.data, folder)


def graph_files(data):
    files = {name: data / f"{name}.tsv.gz" for name in ("graph", "names", "aliases")}
    return {name: path for name, path in files.items() if path.exists()}


def trained(folder, data, **inputs):
    wk.train(folder, **graph_files(data), **inputs, only="linker", threads=1)
    return ProjectFolder(folder).linker()


def wikidata_linker(data, folder):
    corpus = [data / "wikidata/text.jsonl.gz", data / "wikispeedia/corpus.jsonl.gz"]
    wk.train(folder, corpus=corpus, **graph_files(data / "wikidata"), only="linker")
    return ProjectFolder(folder).linker()


def on_gold_links(data, folder):
    test, corpus = links_of(data / "linking", "test"), data / "corpus.jsonl.gz"
    linkers = {
        "the graph alone": trained(folder / "alone", data),
        "with the corpus": trained(folder / "corpus", data, corpus=corpus),
        "with --links": trained(folder / "links", data, links=data / "linking/train.jsonl.gz"),
    }
    print_header(
        f"{data.name}, exact span and entity", "", "Precision", "Recall", "F1", "Exact only"
    )
    for title, linker in linkers.items():
        metrics, exact = (evaluate_links(replace(linker, inexact=on), test) for on in (True, False))
        print_row(title, *(f"{metrics[key]:.3f}" for key in METRICS), f"{exact['f1']:.3f}")
    print_row("a plain dictionary", *(f"{metrics['dictionary'][key]:.3f}" for key in METRICS), "")
    print_header("The share of right links, by score", "", *(f"from {low}" for low in BINS[:-1]))
    for title, linker in linkers.items():
        scores, are_right = np.transpose(
            [
                (link.score, link[:3] in one.mentions)
                for one in test
                for link in linker.link(one.text)
            ]
        )
        bins = np.digitize(scores, BINS)
        print_row(title, *(f"{are_right[bins == at].mean():.2f}" for at in range(1, len(BINS))))


def on_tags(data, folder):
    """Tags have no ids, so only the spans are judged. No part of Wikispeedia was fitted on."""
    movies, queries = data / "movies", [data / "movies/ner/test.conll.gz"]
    films = trained(folder / "movies", movies, corpus=movies / "corpus.jsonl.gz", linker={"dim": 0})
    articles = trained(folder / "wikispeedia", data / "wikispeedia")
    print_header("Exact span", "", "Precision", "Recall", "F1")
    for title, linker, documents in [
        ("film queries", films, tagged(queries, FILM_KINDS)),
        (
            "CrossNER with Wikispeedia's graph",
            articles,
            tagged(data.glob("crossner/*/test.conll.gz")),
        ),
    ]:
        metrics = span_metrics(linker, documents)
        print_row(title, *(f"{metrics[key]:.3f}" for key in METRICS))
    genres = [
        any(link[:2] == (start, end) for link in films.link(one.text))
        for one in tagged(queries, {"GENRE"})
        for start, end, _ in one.mentions
        if films.entities_called(one.text[start:end])
    ]
    print(
        f"\nOf {len(genres)} genres in the queries that the graph names, {sum(genres)} are linked."
    )


def span_metrics(linker, documents):
    right = links = mentions = 0
    for document in documents:
        gold = {mention[:2] for mention in document.mentions}
        found = {link[:2] for link in linker.link(document.text)} - set(document.unlinked)
        right, links, mentions = right + len(found & gold), links + len(found), mentions + len(gold)
    return precision_recall_f1(right, links, mentions)
