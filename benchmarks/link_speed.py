"""Linking a corpus beside spaCy's PhraseMatcher, and building and loading a million aliases."""

import gc
import multiprocessing
import random
import time
from dataclasses import replace
from itertools import product

import wordknit as wk
from link_data import links_of
from link_quality import trained, wikidata_linker
from measure import in_new_process, peak_megabytes, print_header, print_row
from wordknit.corpus import Document
from wordknit.linking.parallel import link_documents
from wordknit.project.folder import ProjectFolder

ALIASES, ENTITIES = 1_000_000, 250_000
EVERY = 8  # of the articles, one is linked


def compare(options, folder):
    corpus = options.data / "wikispeedia/corpus.jsonl.gz"
    in_new_process(train_linkers, options.data, folder)
    print_header(
        "Words a second in linking Wikispeedia",
        *("Graph", "Names", "Cores", "Default", "Exact names", "spaCy", "Links, in that order"),
    )
    for graph, cores in product(("wikispeedia", "wikidata"), sorted({1, options.threads})):
        runs = (with_wordknit, with_exact_names, with_spacy)
        speeds, links = zip(
            *(in_new_process(run, folder / graph, corpus, cores) for run in runs), strict=True
        )
        names = len(ProjectFolder(folder / graph).linker().aliases)
        counts = ", ".join(f"{count:,}" for count in links)
        print_row(graph, f"{names:,}", cores, *(f"{speed:,.0f}" for speed in speeds), counts)
    print_header("Words a second on MeSH, from a cold start", "BC5CDR's test split", "Default")
    mesh = options.data / "bc5cdr"
    in_new_process(train_on_mesh, mesh, folder / "mesh")
    for title, cut in {"abstracts": False, "their sentences": True}.items():
        print_row(title, f"{in_new_process(on_abstracts, folder / 'mesh', mesh, cut):,.0f}")
    in_new_process(write_large_graph, corpus, folder)
    print_header("A million aliases", "", "Seconds", "Peak MB")
    print_row("from files to a saved linker", *in_new_process(build_large, folder))
    print_row("loading, and a first link", *in_new_process(load_large, folder))


def train_linkers(data, folder):
    wikidata_linker(data, folder / "wikidata")
    files = {name: data / f"wikispeedia/{name}.tsv.gz" for name in ("graph", "names")}
    corpus = data / "wikispeedia/corpus.jsonl.gz"
    wk.train(folder / "wikispeedia", corpus=corpus, **files, only="linker")


def train_on_mesh(data, project):
    trained(project, data)


def on_abstracts(project, data, into_sentences):
    """They are dense with terms, nearly all new to the caches. The clock is the process's."""
    texts, linker = [one.text for one in links_of(data / "linking", "test")], wk.load(project)
    texts = [part for text in texts for part in text.split(". ")] if into_sentences else texts
    linker.link("It is readdy.")
    began = time.process_time()
    list(linker.link_many(texts, threads=1))
    return sum(len(text.split()) for text in texts) / (time.process_time() - began)


def timed(count_links, corpus):
    texts = [document.text for document in wk.read_corpus(corpus)][::EVERY]
    began = time.perf_counter()
    links = sum(count_links(texts))
    seconds = time.perf_counter() - began
    return sum(len(text.split()) for text in texts) / seconds, links


def with_wordknit(project, corpus, cores, inexact=True):
    linker = replace(ProjectFolder(project).linker(), inexact=inexact)
    linker.link("It is readdy.")

    def count_links(texts):
        return (len(links) for _, links in link_documents(linker, map(Document, texts), cores))

    return timed(count_links, corpus)


def with_exact_names(project, corpus, cores):
    return with_wordknit(project, corpus, cores, inexact=False)


def with_spacy(project, corpus, cores):
    """The tokenizer and the matcher alone, in any letter case, keeping the longest matches."""
    import spacy
    from spacy.matcher import PhraseMatcher
    from spacy.util import filter_spans

    nlp, linker = spacy.blank("en"), ProjectFolder(project).linker()
    matcher = PhraseMatcher(nlp.vocab, attr="LOWER")
    for alias in linker.aliases:
        matcher.add(linker.entities[alias.entity], [nlp.make_doc(alias.text)])
    del linker
    gc.freeze()

    def count_links(texts):
        return [len(filter_spans(matcher(doc, as_spans=True))) for doc in nlp.pipe(texts)]

    def count_in_parts(texts):
        """Forked processes that send back only counts, and no documents."""
        context = multiprocessing.get_context("fork")
        counts = context.SimpleQueue()
        for part in range(cores):
            share = texts[part::cores]
            context.Process(target=lambda share=share: counts.put(sum(count_links(share)))).start()
        return [counts.get() for _ in range(cores)]

    return timed(count_in_parts if cores > 1 else count_links, corpus)


def write_large_graph(corpus, folder):
    """Names of one to four of the corpus's words."""
    chance = random.Random(0)
    words = sorted(
        {word for document in wk.read_corpus(corpus) for word in wk.tokenize(document.text)}
    )

    def named(count):
        for number in range(count):
            name = " ".join(chance.choices(words, k=chance.randint(1, 4))).title()
            yield f"E{number % ENTITIES}\t{name}\n"

    triples = (f"E{n % ENTITIES}\tr\tE{chance.randrange(ENTITIES)}\n" for n in range(ALIASES))
    for name, rows in {
        "graph": triples,
        "names": named(ENTITIES),
        "aliases": named(ALIASES),
    }.items():
        (folder / f"{name}.tsv").write_text("".join(rows), encoding="utf-8")


def build_large(folder):
    began = time.perf_counter()
    files = {name: folder / f"{name}.tsv" for name in ("graph", "names", "aliases")}
    wk.train(folder / "large", **files, only="linker")
    return f"{time.perf_counter() - began:.1f}", round(peak_megabytes())


def load_large(folder):
    began = time.perf_counter()
    wk.load(folder / "large").link("Bob Dylan wrote songs about the wind and a river.")
    return f"{time.perf_counter() - began:.1f}", round(peak_megabytes())
