"""The quality of word vectors beside gensim's, averaged over seeds. Nothing here is timed."""

import numpy as np

import wordknit as wk
from measure import print_header, print_row
from quality import CHINESE_TESTS, ENGLISH_TESTS, word_scores
from word_tools import english_files, equal_settings, run, write_tokens

SEEDS = (1, 2, 3)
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
        method = f"{settings['architecture']}-{settings['objective']}" if settings else "defaults"
        for tool in ("wordknit", "gensim"):
            scores = []
            for seed in SEEDS:
                name = f"{text_file.stem}-{method}-{seed}.npz"
                kept = options.keep / name if options.keep and tool == "gensim" else None
                vectors = trained(kept, tool, text_file, settings, options.threads, seed)
                scores.append(word_scores(vectors, options.data, tests))
            cells = (
                f"{np.mean(own):.3f} ± {np.std(own, ddof=1):.3f}" for own in np.transpose(scores)
            )
            print_row(method, tool, *cells)


def trained(kept, *arguments):
    if kept and kept.exists():
        with np.load(kept) as saved:
            return wk.Vectors(saved["keys"].tolist(), saved["matrix"])
    vectors = run(*arguments).vectors
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.savez(kept, keys=vectors.keys, matrix=vectors.matrix)
    return vectors
