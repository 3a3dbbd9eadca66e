"""The linker's F1 on BC5CDR, and its choices among the entities of one name in Wikidata."""

from collections import Counter

import wordknit as wk
from measure import in_new_process, print_header, print_row
from wordknit.formats.readers.links import read_links
from wordknit.graph import degrees
from wordknit.linking.disambiguation.disambiguator import Disambiguator
from wordknit.project.folder import ProjectFolder

AMBIGUOUS_SETS = ("kore50", "msnbc", "news-fair", "wiki-fair")
WAYS = ("best connected", "prior", "and coherence", "and context")


def compare(options, folder):
    data = options.data / "bc5cdr"
    alone, taught = (
        in_new_process(evaluated, data, folder / "mesh", links)
        for links in (None, data / "linking/train.jsonl.gz")
    )
    print_header("BC5CDR's test split, exact span and entity", "", "Precision", "Recall", "F1")
    rows = {"a plain dictionary": alone["dictionary"], "the graph alone": alone, "--links": taught}
    for title, metrics in rows.items():
        print_row(title, *(f"{metrics[key]:.3f}" for key in ("precision", "recall", "f1")))
    print_header("Wrong entities for ambiguous names", "Set", "Mentions", *WAYS)
    for name, errors in in_new_process(wrong_choices, options.data, folder / "wikidata").items():
        print_row(name, errors["mentions"], *(errors[way] for way in WAYS))


def graph_files(data):
    return {name: data / f"{name}.tsv.gz" for name in ("graph", "names", "aliases")}


def evaluated(data, folder, links):
    project = wk.train(folder, **graph_files(data), links=links, only="linker")
    return project.evaluate(links=data / "linking/test.jsonl.gz")


def wikidata_linker(data, folder):
    corpus = [data / "wikidata/text.jsonl.gz", data / "wikispeedia/corpus.jsonl.gz"]
    wk.train(folder, corpus=corpus, **graph_files(data / "wikidata"), only="linker")
    return ProjectFolder(folder).linker()


def wrong_choices(data, folder):
    """Count the gold mentions whose span the linker finds, with their entity among several."""
    linker = wikidata_linker(data, folder)
    triples = degrees(wk.read_graph(data / "wikidata/graph.tsv.gz"))
    rankers = [Disambiguator(), linker.with_vectors(None).disambiguator, linker.disambiguator]
    results = {name: Counter() for name in AMBIGUOUS_SETS}
    for name, errors in results.items():
        for document in read_links(data / f"wikidata/linking/{name}.jsonl.gz", "utf-8"):
            gold = {(start, end): linker.rows.get(key) for start, end, key in document.mentions}
            matches = linker.detect_mentions(document.text)
            choices = [ranker.choose(document.text, matches, None) for ranker in rankers]
            for match, *chosen in zip(matches, *choices, strict=True):
                candidates, right = match.candidates.entities, gold.get(match[:2])
                if len(candidates) > 1 and right in candidates:
                    picks = [max(candidates, key=triples.__getitem__), *(row for row, _ in chosen)]
                    wrong = [way for way, pick in zip(WAYS, picks, strict=True) if pick != right]
                    errors.update(["mentions", *wrong])
    return results | {"all": sum(results.values(), Counter())}
