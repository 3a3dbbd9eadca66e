"""Skip-Gram with negative sampling beside gensim, timed from a text file to trained vectors."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import wordknit as wk
from measure import in_new_process, peak_megabytes, print_header, print_row
from quality import similarity_correlation

DIM, WINDOW, NEGATIVES, EPOCHS, MIN_COUNT, SAMPLE, RATE = 100, 5, 5, 5, 5, 1e-3, 0.025
PAIRS = {"WS353": "en-ws353.tsv", "SimLex": "en-simlex999.tsv", "MEN": "en-men.tsv"}


def with_wordknit(text_file, threads):
    wk.train_words(["compile the kernels"] * 9, sample=0)
    began = time.perf_counter()
    model = wk.train_words(
        wk.read_corpus(text_file),
        dim=DIM,
        window=WINDOW,
        negatives=NEGATIVES,
        epochs=EPOCHS,
        min_count=MIN_COUNT,
        sample=SAMPLE,
        learning_rate=RATE,
        threads=threads,
    )
    return time.perf_counter() - began, peak_megabytes(), model.vectors


def with_gensim(text_file, threads):
    from gensim.models import Word2Vec

    began = time.perf_counter()
    model = Word2Vec(
        corpus_file=str(text_file),  # its fastest mode
        sg=1,
        vector_size=DIM,
        window=WINDOW,
        negative=NEGATIVES,
        epochs=EPOCHS,
        min_count=MIN_COUNT,
        sample=SAMPLE,
        alpha=RATE,
        workers=threads,
    )
    seconds = time.perf_counter() - began
    return seconds, peak_megabytes(), wk.Vectors(model.wv.index_to_key, model.wv.vectors)


def write_tokens(corpus, path):
    """gensim only splits at spaces, so both sides read the same ready tokens. Count them."""
    count = 0
    with path.open("w", encoding="utf-8") as file:
        for document in wk.read_corpus(corpus):
            for words in filter(None, map(wk.tokenize, document.text.splitlines())):
                file.write(" ".join(words) + "\n")
                count += len(words)
    return count


def compare(data, threads):
    speeds = []
    with TemporaryDirectory() as folder:
        text_file = Path(folder) / "tokens.txt"
        words = write_tokens(data / "wikispeedia/corpus.jsonl.gz", text_file)
        print_header(
            f"Skip-Gram on Wikispeedia: {words:,} words, {EPOCHS} epochs",
            *("", "seconds", "words/s", "peak MB", "vocabulary", *PAIRS),
        )
        for name, train in (("wordknit", with_wordknit), ("gensim", with_gensim)):
            seconds, megabytes, vectors = in_new_process(train, text_file, threads)
            speeds.append(words * EPOCHS / seconds)
            scores = [
                similarity_correlation(vectors, data / "word-eval/similarity" / file)
                for file in PAIRS.values()
            ]
            print_row(
                name,
                f"{seconds:.1f}",
                f"{speeds[-1]:,.0f}",
                f"{megabytes:.0f}",
                f"{len(vectors):,}",
                *(f"{score:.3f}" for score in scores),
            )
    print(f"\nwordknit trains {speeds[0] / speeds[1]:.1f} times as many words a second.")
