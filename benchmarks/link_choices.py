"""The linker's choices among the entities of one name, and the fit of its ranker's weights.

`python benchmarks/link_choices.py DATA FOLDER` prints the weights for
`linking/disambiguation/ranker.py`. It reads no test split, and keeps its linkers in FOLDER.
"""

import gzip
import json
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

import wordknit as wk
from link_quality import graph_files, wikidata_linker
from measure import print_header, print_row
from wordknit.formats.readers.links import read_links
from wordknit.graph import degrees
from wordknit.linking.disambiguation.ranker import Features, Ranker
from wordknit.linking.disambiguation.segments import argmax
from wordknit.linking.mentions.tokens import match_key
from wordknit.project.folder import ProjectFolder
from wordknit.runtime.batches import batches_of

SMALL_SETS = ("kore50", "msnbc", "news-fair", "wiki-fair")
SIGNALS = [name for name in Ranker._fields if name in Features._fields]


class Choices(NamedTuple):
    """The gold mentions whose span the linker finds, with their entity among several."""

    features: Features
    is_right: np.ndarray  # for each candidate
    senses: list  # for each mention, the key of its words and its entity's id

    def judge(self, ranker):
        """Return, for each mention, whether the choice is wrong, and its probability."""
        probabilities = ranker.probabilities(self.features)
        best = argmax(probabilities, self.features.matches)
        return ~self.is_right[best], probabilities[best]

    def without_vectors(self):
        zeros = np.zeros(len(self.is_right))
        features = self.features._replace(context_similarity=zeros, kind_similarity=zeros)
        return self._replace(features=features)


def compare(options, folder):
    data = options.data
    linkers = wikidata_linkers(data, folder)
    training = training_sets(data, folder, *linkers)
    triples = degrees(wk.read_graph(data / "wikidata/graph.tsv.gz"))
    sets = {"Wiki80": list(wiki80(data, "test"))}
    sets |= {name: gold_links(data / f"wikidata/linking/{name}.jsonl.gz") for name in SMALL_SETS}
    sets["all four"] = [document for name in SMALL_SETS for document in sets[name]]
    full, alone = (
        {name: choices_of(linker, documents) for name, documents in sets.items()}
        for linker in linkers
    )

    def print_errors(title, results, ranker):
        print_row(title, *(choices.judge(ranker)[0].sum() for choices in results.values()))

    print_header("Wrong entities for ambiguous names", "", *sets)
    for title, results in {"without a corpus": alone, "with a corpus": full}.items():
        print_row(f"mentions, {title}", *(len(choices.senses) for choices in results.values()))
        print_row("the best-connected entity", *(misses(one, triples) for one in results.values()))
        print_errors("the linker", results, Ranker())
    for signal in SIGNALS:
        print_errors(f"fitted again without {signal}", full, fit(training, without=signal))
    print_header("Calibration", "Probability", *("Mentions", "Mean", "Right") * 2)
    judged = [full[name].judge(Ranker()) for name in ("Wiki80", "all four")]
    for low, high in [(0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 1)]:
        cells = []
        for is_wrong, claimed in judged:
            inside = (low < claimed) & (claimed <= high)
            cells += [inside.sum(), *(f"{x[inside].mean():.2f}" for x in (claimed, ~is_wrong))]
        print_row(f"{low} to {high}", *cells)


def misses(choices, triples):
    best = argmax(triples[choices.features.entities], choices.features.matches)
    return (~choices.is_right[best]).sum()


def fit(training, without=None):
    """Maximise the weighted likelihood of the gold entities."""
    names = [name for name in Ranker._fields if name != without]

    def ranker_of(values):
        ranker = Ranker(**dict.fromkeys(Ranker._fields, 0) | dict(zip(names, values, strict=True)))
        # Fitted as a fraction of the prior's weight, so that no triple lowers an entity's odds.
        return ranker._replace(inward_share=ranker.inward_share * ranker.prior)

    def loss(logarithms):  # on a plain scale, the search stalls long before `coherence_scale` fits
        ranker = ranker_of(values := np.exp(logarithms))
        return values @ values / 20 - sum(
            weights @ np.log(ranker.probabilities(choices.features)[choices.is_right])
            for choices, weights in training
        )

    bounds = np.log([(0.001, 1 if name == "inward_share" else 20) for name in names])
    best = ranker_of(np.exp(minimize(loss, np.full(len(names), -1), bounds=bounds).x).tolist())
    return Ranker(*(round(weight, 3) for weight in best))


def training_sets(data, folder, full, alone):
    """Return choices with a weight for each mention, so that no one set or name decides."""
    sentences = choices_of(full, wiki80(data, "train", skip="lowercased"))
    # The graph has every training mention as an alias. One that occurs only once may be there
    # for that reason alone, as a test mention's never is, so it counts for little.
    counts = Counter(
        (match_key(text[start:end]), key)
        for text, mentions in wiki80(data, "train")
        for start, end, key in mentions
    )
    shares = np.array([0.5 if counts[sense] > 1 else 0.125 for sense in sentences.senses])
    sets = [(sentences, shares), (sentences.without_vectors(), shares)]
    # The rest are in the corpora, so their linkers have none.
    articles = wk.read_corpus(data / "wikidata/text.jsonl.gz")
    sets.append((choices_of(alone, ((one.text, one.mentions) for one in articles)), 0.5))
    for name in ("bc5cdr", "ncbi-disease"):
        linker = graph_linker(folder / f"{name} alone", **graph_files(data / name))
        splits = (gold_links(data / name / f"linking/{n}.jsonl.gz") for n in ("train", "valid"))
        sets.append((choices_of(linker, [one for split in splits for one in split]), 1))
    files = {name: data / f"movies/{name}.tsv.gz" for name in ("graph", "names")}
    linker = graph_linker(folder / "movies alone", **files)
    sets.append((choices_of(linker, film_titles(data, linker)), 0.04))
    return [(choices, share / np.sqrt(repeats(choices.senses))) for choices, share in sets]


def repeats(senses):
    counts = Counter(senses)
    return [counts[sense] for sense in senses]


def choices_of(linker, documents):
    parts, is_right, senses = [], [], []
    texts, marked = zip(
        *((text, mentions) for text, mentions in documents if mentions), strict=True
    )
    found = (
        matches
        for batch in batches_of(texts, len, 50_000)
        for matches in linker.detector.detect(linker.detector.scan(batch), linker.threshold)
    )
    for text, mentions, matches in zip(texts, marked, found, strict=True):
        gold = {(start, end): linker.rows.get(key) for start, end, key in mentions}
        ambiguous = [match for match in matches if len(match.candidates.entities) > 1]
        rights = [gold.get(match[:2]) for match in ambiguous]
        kept = [at for at, row in enumerate(rights) if row in ambiguous[at].candidates.entities]
        features = linker.disambiguator.features([text], [matches], {}) if kept else None
        for at in kept:
            own = Features(*(column[features.matches == at] for column in features))
            parts.append(own._replace(matches=np.full(len(own.matches), len(senses))))
            is_right.append(own.entities == rights[at])
            senses.append((ambiguous[at].candidates.key, linker.entities[rights[at]]))
    features = Features(*map(np.concatenate, zip(*parts, strict=True)))
    return Choices(features, np.concatenate(is_right), senses)


def wikidata_linkers(data, folder):
    full = wikidata_linker(data, folder / "wikidata")
    return full, graph_linker(folder / "wikidata alone", **graph_files(data / "wikidata"))


def graph_linker(folder, **files):
    wk.train(folder, **files, only="linker")
    return ProjectFolder(folder).linker()


def gold_links(path):
    return [(document.text, document.mentions) for document in read_links(path, "utf-8")]


def wiki80(data, split, skip=None):
    """Yield each sentence, with its punctuation put back in place, and its head and tail."""
    with gzip.open(data / f"wikidata/relations/{split}.jsonl.gz", "rt", encoding="utf-8") as file:
        rows = [row for row in map(json.loads, file) if row.get("source", "") != skip]
    for row in rows:
        text, starts, ends = "", [], []
        for token in row["token"]:
            clings = token in (",", ".", ")", ";", ":", "'s", "-") or text[-1:] in "(-"
            text += token if clings else f" {token}"
            starts.append(len(text) - len(token))
            ends.append(len(text))
        sides = row["h"], row["t"]
        yield text, [(starts[one["pos"][0]], ends[one["pos"][1] - 1], one["id"]) for one in sides]


def film_titles(data, linker):
    """An abstract that opens with its film's title mentions that film, and not a remake."""
    for document in wk.read_corpus(data / "movies/corpus.jsonl.gz"):
        title = linker.names[linker.rows[document.entity]]
        if document.text.startswith(title):
            yield document.text, [(0, len(title), document.entity)]


if __name__ == "__main__":
    data, folder = map(Path, sys.argv[1:])
    print(fit(training_sets(data, folder, *wikidata_linkers(data, folder))))
