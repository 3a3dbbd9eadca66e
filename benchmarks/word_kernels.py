"""How near the word kernels come to the machine's arithmetic."""

import time
from collections import Counter
from statistics import median

import numpy as np
from threadpoolctl import threadpool_limits

import wordknit as wk
from measure import print_header, print_row
from word_tools import english_files, equal_settings, run
from wordknit.kernels.jit import kernel
from wordknit.kernels.simd import LANES, fma, load, total
from wordknit.kernels.tables import uniform_table
from wordknit.words.data.stream import word_stream
from wordknit.words.data.windows import Bags, Windows, WindowSampler, keep_probabilities
from wordknit.words.kernels import cbow, skipgram
from wordknit.words.kernels.types import Rates, Weights
from wordknit.words.losses import UnigramSampler

CHUNK, CHUNKS = 30_000, 60
CACHED_WORDS = 100
SOFTMAX_WORDS = 10_000


def compare(options, folder):
    whole, part = english_files(options.data, folder)
    compare_with_peak(whole)
    compare_softmax(part, folder / "frequent.txt", options.threads)


def seconds_of(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


@kernel
def multiply_adds(values, rounds):
    """Ten independent chains, enough to keep two units of latency five busy."""
    x, a, b, c = load(values, 0), load(values, 1), load(values, 2), load(values, 3)
    d, e, f, g = load(values, 4), load(values, 5), load(values, 6), load(values, 7)
    h, i, j = load(values, 8), load(values, 9), load(values, 10)
    for _ in range(rounds):
        a, b, c, d, e = fma(x, x, a), fma(x, x, b), fma(x, x, c), fma(x, x, d), fma(x, x, e)
        f, g, h, i, j = fma(x, x, f), fma(x, x, g), fma(x, x, h), fma(x, x, i), fma(x, x, j)
    return total(a + b + c + d + e + f + g + h + i + j)


def peak_rate(rounds=10**6):
    return 20 * LANES * rounds / seconds_of(multiply_adds, np.zeros(32, np.float32), rounds)


def compare_with_peak(text_file):
    print_header(
        "Negative sampling on one thread: the median over chunks",
        *("Kernel", "Peak GFLOPS", "GFLOPS", "Share", "Share, all rows in cache"),
        *("ns a window", "ns to draw it"),
    )
    with word_stream(document.text for document in wk.read_corpus(text_file)) as stream:
        frequent = np.argsort(-stream.counts)[: np.sum(stream.counts >= 5)]
        stream.keep([stream.words[row] for row in frequent])
        for name, architecture in [("skipgram", skipgram), ("cbow", cbow)]:
            for dim in (100, 300):
                peak, rate, cached, step, drawing = time_kernel(stream, architecture, dim)
                shares = f"{rate / peak:.0%}", f"{cached / peak:.0%}"
                times = f"{step * 1e9:.0f}", f"{drawing * 1e9:.0f}"
                print_row(
                    f"{name}, {dim}", f"{peak / 1e9:.0f}", f"{rate / 1e9:.0f}", *shares, *times
                )


def time_kernel(stream, architecture, dim):
    generator, rates = np.random.default_rng(0), Rates(0.001, 0.001)
    weights = Weights(*(uniform_table(len(stream.words), dim, 0.1, generator) for _ in "io"), dim)
    sampler = WindowSampler(stream.counts, 1e-3, 5)
    noise = UnigramSampler(stream.counts, 5, architecture.SHARING_WINDOWS)
    numbers, rounds = stream.mapped(), []
    for start in range(0, CHUNK * CHUNKS, CHUNK):
        key, began = generator.integers(2**64, dtype=np.uint64), time.perf_counter()
        centres, contexts = windows = sampler.sample(numbers, start, start + CHUNK, key)
        targets = noise.targets(centres, key)
        drawing = time.perf_counter() - began
        step = seconds_of(architecture.binary_logistic_steps, weights, windows, targets, rates)
        few = Windows(centres % CACHED_WORDS, Bags(contexts.words % CACHED_WORDS, contexts.offsets))
        few_targets = targets._replace(rows=targets.rows % CACHED_WORDS)
        cached = seconds_of(architecture.binary_logistic_steps, weights, few, few_targets, rates)
        # Three products for each hidden vector and each of its six outputs.
        flops = 6 * 6 * dim * len(contexts.words if architecture is skipgram else centres)
        per_window = step / len(centres), drawing / len(centres)
        rounds.append((peak_rate(), flops / step, flops / cached, *per_window))
    return map(median, zip(*rounds, strict=True))


def compare_softmax(part, text_file, threads):
    lines = [line.split() for line in part.read_text(encoding="utf-8").splitlines()[::2]]
    counts = dict(Counter(word for line in lines for word in line).most_common(SOFTMAX_WORDS))
    kept = (" ".join(word for word in line if word in counts) for line in lines)
    text_file.write_text("\n".join(kept), encoding="utf-8")
    occurrences = np.array(list(counts.values()))
    windows = occurrences @ keep_probabilities(occurrences, 1e-3)
    print_header(
        f"Full softmax over {len(counts):,} words: an epoch of {occurrences.sum():,}",
        *("Architecture", "Seconds", "GFLOPS", "NumPy's GFLOPS", "Share"),
    )
    for architecture in ("skipgram", "cbow"):
        settings = equal_settings(architecture, "softmax", epochs=1, min_count=1)
        before = product_rate(threads)
        seconds = run("wordknit", text_file, settings, threads).seconds
        rate = 6 * len(counts) * settings["dim"] * windows / seconds
        best = max(before, product_rate(threads))
        print_row(
            architecture,
            f"{seconds:.1f}",
            f"{rate / 1e9:.0f}",
            f"{best / 1e9:.0f}",
            f"{rate / best:.0%}",
        )


def product_rate(threads, size=2_048):
    a, b = np.random.default_rng(0).random((2, size, size), np.float32)
    with threadpool_limits(threads):
        return 2 * size**3 / min(seconds_of(np.matmul, a, b) for _ in range(10))
