"""How word training grows with threads and text, and what its first run costs."""

import os
import time
from statistics import median
from unittest.mock import patch

import wordknit as wk
from measure import in_new_process, print_header, print_row
from word_tools import count_words, english_files, equal_settings, run

REPEATS = 3


def compare(options, folder):
    whole, part = english_files(options.data, folder)
    compare_threads(whole, part, options.threads)
    compare_sizes(whole, folder / "tenfold.txt", options.threads)
    print_header("Compiling, into an empty cache", "Method", "Seconds")
    for architecture, objective in [("skipgram", "negative"), ("cbow", "softmax")]:
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / objective)):
            first, second = (in_new_process(tiny_run, architecture, objective) for _ in range(2))
        print_row(f"{architecture}, {objective}", f"{first - second:.1f}")


def compare_threads(whole, part, threads):
    print_header(
        f"Seconds for 10 epochs, the median of {REPEATS} runs in turn",
        *("Method", "Text", "1 thread", f"{threads} threads", "Speed-up"),
    )
    for objective, text, text_file in [
        ("negative", "all", whole),
        ("hierarchical", "a fifth", part),
    ]:
        for architecture in ("skipgram", "cbow"):
            settings = equal_settings(architecture, objective)
            rounds = [
                [run("wordknit", text_file, settings, count).seconds for count in (1, threads)]
                for _ in range(REPEATS)
            ]
            one, many = map(median, zip(*rounds, strict=True))
            figures = f"{one:.1f}", f"{many:.1f}", f"{one / many:.2f}"
            print_row(f"{architecture}, {objective}", text, *figures)


def compare_sizes(whole, tenfold, threads):
    """Repeating the text with ten times the min_count keeps the vocabulary as it is."""
    with tenfold.open("wb") as file:
        file.writelines([whole.read_bytes()] * 10)
    print_header("Skip-Gram, one epoch", "Words", "Vocabulary", "Seconds", "Peak MB")
    for text_file, min_count in [(whole, 5), (tenfold, 50)]:
        settings = equal_settings("skipgram", "negative", epochs=1, min_count=min_count)
        seconds, megabytes, vectors = run("wordknit", text_file, settings, threads)
        words = count_words(text_file)
        print_row(f"{words:,}", f"{len(vectors):,}", f"{seconds:.1f}", f"{megabytes:.0f}")


def tiny_run(architecture, objective):
    began = time.perf_counter()
    wk.train_words(["a b c"] * 9, architecture=architecture, objective=objective, sample=0)
    return time.perf_counter() - began
