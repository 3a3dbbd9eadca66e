"""Subword vectors beside gensim's FastText and fastText itself."""

from measure import print_header, print_row
from quality import ENGLISH_TESTS, word_scores
from word_tools import count_words, english_files, equal_settings, run

EPOCHS = 5
TESTS = ENGLISH_TESTS | {"Rare Words": "similarity/en-rw.tsv"}


def compare(options, folder):
    _, part = english_files(options.data, folder)
    print_header(
        f"Subwords, {EPOCHS} epochs of {count_words(part):,} words",
        *("Architecture", "Tool", "Seconds", "Times wordknit's", "Peak MB", "N-grams' MB", *TESTS),
    )
    for architecture in ("skipgram", "cbow"):
        settings, times = equal_settings(architecture, "negative", subwords=True, epochs=EPOCHS), []
        for tool in ["wordknit", "gensim"] + ["fastText"] * options.fasttext:
            seconds, megabytes, vectors = run(tool, part, settings, options.threads)
            times.append(seconds)
            costs = seconds / times[0], megabytes, vectors.ngrams.matrix.nbytes / 1e6
            figures = f"{seconds:.1f}", f"{costs[0]:.1f}", f"{costs[1]:.0f}", f"{costs[2]:.0f}"
            scores = word_scores(vectors, options.data, TESTS)
            print_row(architecture, tool, *figures, *(f"{score:.3f}" for score in scores))
