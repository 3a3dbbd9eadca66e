"""Word training beside gensim and fastText."""

from measure import print_header, print_row
from quality import ENGLISH_TESTS, word_scores
from word_tools import (
    SEEDS,
    count_words,
    english_files,
    equal_settings,
    keep,
    kept_path,
    run,
)

CASES = [("negative", 100), ("hierarchical", 100), ("negative", 300)]


def compare(options, folder):
    whole, part = english_files(options.data, folder)
    print_header(
        f"Words, 10 epochs: {count_words(whole):,} in all, {count_words(part):,} in a fifth",
        *("Method", "Text", "Tool", "Seconds", "Times wordknit's", "Peak MB", *ENGLISH_TESTS),
    )
    for objective, dim in CASES:
        is_headline = (objective, dim) == ("negative", 100)
        text_file = whole if is_headline else part
        for architecture in ("skipgram", "cbow"):
            settings, results = equal_settings(architecture, objective, dim=dim), {}
            for tool in ["wordknit", "gensim"] + ["fastText"] * (is_headline and options.fasttext):
                results[tool] = result = run(tool, text_file, settings, options.threads)
                if tool == "gensim":
                    keep(result.vectors, kept_path(options.keep, text_file, settings, SEEDS[-1]))
                scores = word_scores(result.vectors, options.data, ENGLISH_TESTS)
                print_row(
                    f"{architecture}, {objective}, {dim}",
                    "all" if is_headline else "a fifth",
                    tool,
                    f"{result.seconds:.1f}",
                    f"{result.seconds / results['wordknit'].seconds:.1f}",
                    f"{result.megabytes:.0f}",
                    *(f"{score:.3f}" for score in scores),
                )
