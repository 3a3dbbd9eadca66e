"""wordknit, gensim and fastText behind one call each, from a text file to saved vectors."""

import time
from functools import cache, partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import wordknit as wk
from measure import in_new_process, peak_megabytes

SEEDS = (1, 2, 3)
RATES = {"skipgram": 0.025, "cbow": 0.05}


class Result(NamedTuple):
    seconds: float
    megabytes: float
    vectors: wk.Vectors


def equal_settings(architecture, objective, **changes):
    """Return the settings that every tool gets, in wordknit's names."""
    return {
        "architecture": architecture,
        "objective": objective,
        "dim": 100,
        "window": 5,
        "negatives": 5,
        "epochs": 10,
        "min_count": 5,
        "sample": 1e-3,
        "learning_rate": RATES[architecture],
    } | changes


def run(tool, text_file, settings, threads, seed=SEEDS[-1]):
    """Train in a new process. Empty `settings` leave the tool its own defaults."""
    with TemporaryDirectory() as folder:
        return in_new_process(TOOLS[tool], text_file, Path(folder), settings, threads, seed)


def method_name(settings):
    return f"{settings['architecture']}-{settings['objective']}" if settings else "defaults"


def kept_path(folder, text_file, settings, seed):
    """Name the file that spares gensim, which takes minutes, a second run for quality alone."""
    dim = settings.get("dim", 100)
    return folder / f"{text_file.stem}-{method_name(settings)}-{dim}-{seed}.npz"


def keep(vectors, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, keys=vectors.keys, matrix=vectors.matrix)


def with_wordknit(text_file, folder, settings, threads, seed):
    wk.train_words(["load the kernels"] * 9, **settings | {"sample": 0, "min_count": 1})
    began = time.perf_counter()
    project = wk.train(
        folder, corpus=text_file, only="words", words=settings, threads=threads, seed=seed
    )
    return Result(time.perf_counter() - began, peak_megabytes(), project.words.vectors)


def with_gensim(text_file, folder, settings, threads, seed):
    from gensim.models import FastText, Word2Vec
    from gensim.models.fasttext import save_facebook_model

    theirs = settings and {
        "sg": settings["architecture"] == "skipgram",
        "hs": settings["objective"] == "hierarchical",
        "negative": settings["negatives"] if settings["objective"] == "negative" else 0,
        "vector_size": settings["dim"],
        "alpha": settings["learning_rate"],
        **{name: settings[name] for name in ("window", "epochs", "min_count", "sample")},
    }
    began = time.perf_counter()
    # corpus_file is its fastest mode.
    kind = FastText if settings.get("subwords") else Word2Vec
    model = kind(corpus_file=str(text_file), workers=threads, seed=seed, **theirs)
    if kind is FastText:
        return through_a_bin(began, partial(save_facebook_model, model), folder)
    trained = model.wv
    trained.save(str(folder / "vectors"))
    seconds = time.perf_counter() - began
    return Result(seconds, peak_megabytes(), wk.Vectors(trained.index_to_key, trained.vectors))


def with_fasttext(text_file, folder, settings, threads, seed):
    import fasttext  # its Python interface takes no seed

    began = time.perf_counter()
    model = fasttext.train_unsupervised(
        str(text_file),
        model=settings["architecture"],
        loss={"negative": "ns", "hierarchical": "hs"}[settings["objective"]],
        dim=settings["dim"],
        ws=settings["window"],
        neg=settings["negatives"],
        epoch=settings["epochs"],
        minCount=settings["min_count"],
        t=settings["sample"],
        lr=settings["learning_rate"],
        **({} if settings.get("subwords") else {"minn": 0, "maxn": 0, "bucket": 0}),
        thread=threads,
        verbose=0,
    )
    if settings.get("subwords"):
        return through_a_bin(began, model.save_model, folder)
    model.save_model(str(folder / "vectors"))
    seconds, megabytes = time.perf_counter() - began, peak_megabytes()
    return Result(seconds, megabytes, wk.Vectors(model.words, model.get_input_matrix()))


def through_a_bin(began, save, folder):
    """The peers' clocks stop before they save, since their two million buckets take 800 MB."""
    seconds, megabytes = time.perf_counter() - began, peak_megabytes()
    save(str(folder / "model.bin"))
    return Result(seconds, megabytes, wk.read_vectors(folder / "model.bin"))


TOOLS = {"wordknit": with_wordknit, "gensim": with_gensim, "fastText": with_fasttext}


def write_tokens(corpus, path, simplify=False):
    """The peers only split at spaces, so every tool reads the same ready tokens."""
    with path.open("w", encoding="utf-8") as file:
        for document in wk.read_corpus(corpus):
            for line in document.text.splitlines():
                if words := wk.tokenize(line, simplify=simplify):
                    file.write(" ".join(words) + "\n")
    return path


@cache  # every word benchmark of a run reads the same two
def english_files(data, folder):
    """Return Wikispeedia's tokens, and every fifth line of them."""
    whole = write_tokens(data / "wikispeedia/corpus.jsonl.gz", folder / "en.txt")
    part = folder / "part.txt"
    with whole.open("rb") as lines:
        part.write_bytes(b"".join(islice(lines, 0, None, 5)))
    return whole, part


def count_words(path):
    with path.open("rb") as lines:
        return sum(len(line.split()) for line in lines)
