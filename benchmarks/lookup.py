"""The lookup beside character 3-gram TF-IDF: accuracy, calibration, speed and memory."""

import time
from random import Random

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import wordknit as wk
from lookup_data import hold_out, other_phrases, read_aliases, read_documents, with_typo, wordings
from measure import in_new_process, peak_megabytes, print_header, print_row
from wordknit.linking.candidates.aliases import Alias, weighted_aliases
from wordknit.linking.lookup.index import Lookup
from wordknit.workflows.demo_data import pyhpo_folder

SHORTEST = 6
SAMPLE = 1000
THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)


def compare(options, folder):
    calibration = {}
    columns = "Terms", "Count", "TF-IDF", "Untrained", "Trained", "Training, s"
    print_header("Lookup, top-1 / top-5", *columns)
    for aliases, sets, phrases in graphs(options.data):
        started = time.process_time()
        lookup = Lookup.train(aliases, seed=0, threads=1)
        seconds = time.process_time() - started
        rankers = tf_idf(aliases), ranker(Lookup.untrained(aliases)), ranker(lookup)
        for title, pairs in sets.items():
            known = [(term, entity) for term, entity in pairs if entity is not None]
            print_row(
                title, len(known), *(accuracy(rank, known) for rank in rankers), f"{seconds:.0f}"
            )
            calibration[title] = bins(lookup, pairs)
        if phrases:
            calibration[f"{title}, and other phrases"] = bins(lookup, pairs + phrases)
        if "BC5CDR test" in sets:
            mesh = lookup, sets["BC5CDR test"]
    edges = (f"from {least}" for least in THRESHOLDS)
    print_header("The first hit: mean score / share right (count)", "Terms", *edges)
    for title, cells in calibration.items():
        print_row(title, *cells)
    print_speed(*mesh, folder)
    print_header(
        "A million aliases", "Training, s", "Added at peak, MB", "Files, MB", "Terms a second"
    )
    print_row(*in_new_process(at_scale, options.data, folder / "million"))


def graphs(data):
    """Yield aliases, sets of terms with their entities, and phrases that name none."""
    random = Random(0)
    for name, title in {"bc5cdr": "BC5CDR test", "ncbi-disease": "NCBI disease test"}.items():
        aliases, rows = read_aliases(data / name)
        documents = read_documents(data / name, "test")
        pairs = [pair for pair in wordings(documents, rows) if len(pair[0]) >= SHORTEST]
        yield aliases, {title: pairs}, other_phrases(documents, SAMPLE, random)
    unseen = {
        "HPO": weighted_aliases(wk.read_graph(pyhpo_folder() / "hp.obo")),
        "Wikidata": read_aliases(data / "wikidata")[0],
    }
    for title, aliases in unseen.items():
        kept, synonyms = hold_out(aliases, 0.2, random)
        synonyms = [pair for pair in synonyms if len(pair[0]) >= SHORTEST]
        names = random.sample([alias for alias in kept if len(alias.text) >= SHORTEST], SAMPLE)
        sets = {
            f"{title}, held-out synonyms": random.sample(synonyms, SAMPLE),
            f"{title}, one typo": [(with_typo(one.text, random), one.entity) for one in names],
        }
        yield kept, sets, []


def ranker(lookup, **options):
    return lambda terms: [
        [hit.entity for hit in hits] for hits in lookup.search(terms, 5, **options)
    ]


def tf_idf(aliases):
    """scispaCy's method, with an exact search. Ties go to names."""
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
    matrix = vectorizer.fit_transform(alias.text for alias in aliases).T.tocsr()
    entities = np.array([alias.entity for alias in aliases])

    def rank(terms):
        for vector in vectorizer.transform(terms):
            [cosines] = (vector @ matrix).toarray()
            best = np.argpartition(-cosines, 200)[:200]
            yield list(dict.fromkeys(entities[best[np.lexsort((best, -cosines[best]))]]))

    return rank


def accuracy(rank, pairs):
    terms, entities = zip(*pairs, strict=True)
    ranked = list(zip(entities, rank(terms), strict=True))
    return " / ".join(
        f"{np.mean([entity in found[:top] for entity, found in ranked]):.3f}" for top in (1, 5)
    )


def bins(lookup, pairs):
    terms, entities = zip(*pairs, strict=True)
    answers = zip(lookup.search(terms, 1), entities, strict=True)
    firsts = np.array(
        [(hits[0].score, hits[0].entity == entity) for hits, entity in answers if hits]
    )
    places = np.digitize(firsts[:, 0], THRESHOLDS) - 1
    groups = [firsts[places == place] for place in range(len(THRESHOLDS))]
    return [
        "{:.2f} / {:.2f} ({})".format(*one.mean(axis=0), len(one)) if len(one) else ""
        for one in groups
    ]


def terms_a_second(lookup, terms, batch, **options):
    lookup.search(terms[:1], 1)
    started = time.process_time()
    for start in range(0, len(terms), batch):
        lookup.search(terms[start : start + batch], 2, **options)
    return int(round(len(terms) / (time.process_time() - started), -2))


def megabytes_saved(lookup, folder):
    folder.mkdir()
    lookup.save(folder)
    return round(sum(path.stat().st_size for path in folder.iterdir()) / 2**20)


def print_speed(lookup, pairs, folder):
    known = [(term, entity) for term, entity in pairs if entity is not None]
    terms, size = [term for term, _ in known], megabytes_saved(lookup, folder / "lookup")
    title = f"Terms a second on MeSH, whose lookup takes {size} MB"
    print_header(title, "Effort", "Top-1 / top-5", "10 at a time", "All at once")
    for effort in (0.05, 0.1, 1, 4):
        speeds = (terms_a_second(lookup, terms, batch, effort=effort) for batch in (10, len(terms)))
        print_row(effort, accuracy(ranker(lookup, effort=effort), known), *speeds)


def at_scale(data, folder):
    """Each alias is one of Wikidata's and a word that two entities share."""
    real, random = read_aliases(data / "wikidata")[0], Random(0)
    words = ["".join(random.choices("aeioubcdfghklmnprstv", k=8)) for _ in range(200_000)]
    aliases = [
        Alias(f"{real[at % len(real)].text} {words[at // 5]}", at * 2 // 5, 1)
        for at in range(10**6)
    ]
    Lookup.train(aliases[:100], seed=0, threads=1).search(["kernels"], 1)
    before, started = peak_megabytes(), time.process_time()
    lookup = Lookup.train(aliases, seed=0, threads=1)
    seconds, added = time.process_time() - started, peak_megabytes() - before
    terms = [with_typo(alias.text, random) for alias in random.sample(aliases, SAMPLE)]
    speed = terms_a_second(lookup, terms, len(terms))
    return round(seconds), round(added), megabytes_saved(lookup, folder), speed
