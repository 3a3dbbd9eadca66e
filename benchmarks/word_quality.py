"""The quality of word vectors beside gensim's, averaged over seeds. Nothing here is timed."""

import numpy as np

import wordknit as wk
from measure import print_header, print_row
from quality import CHINESE_TESTS, ENGLISH_TESTS, word_scores
from word_tools import (
    SEEDS,
    english_files,
    equal_settings,
    keep,
    kept_path,
    method_name,
    run,
    write_tokens,
)

ARCHITECTURES = ("skipgram", "cbow")


def compare(options, folder):
    whole, part = english_files(options.data, folder)
    english = [
        *((whole, equal_settings(name, "negative")) for name in ARCHITECTURES),
        *((part, equal_settings(name, "hierarchical")) for name in ARCHITECTURES),
        (whole, {}),
    ]
    print_table("English", english, ENGLISH_TESTS, options)
    text_file = write_tokens(options.data / "chinese/corpus.jsonl.gz", folder / "zh.txt", True)
    chinese = [(text_file, equal_settings(name, "negative", epochs=5)) for name in ARCHITECTURES]
    print_table("Chinese", [*chinese, (text_file, {})], CHINESE_TESTS, options)


def print_table(language, cases, tests, options):
    print_header(f"{language}: mean ± standard deviation over {SEEDS}", "Method", "Tool", *tests)
    for text_file, settings in cases:
        for tool, train in (("wordknit", ours), ("gensim", gensims)):
            models = (train(text_file, settings, seed, options) for seed in SEEDS)
            scores = np.array([word_scores(vectors, options.data, tests) for vectors in models])
            cells = (f"{test.mean():.3f} ± {test.std(ddof=1):.3f}" for test in scores.T)
            print_row(method_name(settings), tool, *cells)


def ours(text_file, settings, seed, options):
    return run("wordknit", text_file, settings, options.threads, seed).vectors


def gensims(text_file, settings, seed, options):
    path = kept_path(options.keep, text_file, settings, seed)
    if not path.exists():
        keep(run("gensim", text_file, settings, options.threads, seed).vectors, path)
    with np.load(path) as kept:
        return wk.Vectors(kept["keys"].tolist(), kept["matrix"])
