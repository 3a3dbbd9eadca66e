"""A GPU beside all the CPU's cores on real data: its large batches must cost no quality."""

import time

import numpy as np

import wordknit as wk
from measure import print_header, print_row, timed_loops
from quality import ENGLISH_TESTS, word_scores
from word_tools import SEEDS, english_files, equal_settings
from wordknit.runtime.devices import gpu_for

DEVICES = ("cpu", "cuda")


def compare(options, folder):
    if gpu_for("auto"):
        words(options.data, english_files(options.data, folder)[0])
        entities(options.data)


def words(data, text_file):
    columns = "Device", "Seconds", "Words/s in the loop", *ENGLISH_TESTS
    print_header(f"Wikispeedia, 10 epochs: the mean over {SEEDS}", "Method", *columns)
    lines = text_file.read_text(encoding="utf-8").splitlines()
    for architecture in ("skipgram", "cbow"):
        for device in DEVICES:
            settings, runs = equal_settings(architecture, "negative") | {"device": device}, []
            wk.train_words(lines[:9_999], **settings)  # compiles
            for seed in SEEDS:
                began = time.perf_counter()
                with timed_loops() as loops:
                    vectors = wk.train_words(lines, seed=seed, **settings).vectors
                times = time.perf_counter() - began, loops[0].items / loops[0].seconds
                runs.append([*times, *word_scores(vectors, data, ENGLISH_TESTS)])
            seconds, rate, *scores = np.mean(runs, axis=0)
            figures = f"{seconds:.1f}", f"{rate:,.0f}", *(f"{score:.3f}" for score in scores)
            print_row(architecture, device, *figures)


def entities(data):
    print_header("FB15k-237, with the defaults", "Device", "Seconds", "Epochs", "Test MRR")
    train, valid, test = (
        wk.read_graph(data / f"fb15k-237/{split}.tsv.gz") for split in ("train", "valid", "test")
    )
    for device in DEVICES:
        wk.train_entities(valid, epochs=1, device=device)
        began = time.perf_counter()
        model = wk.train_entities(train, valid_triples=valid, device=device)
        seconds, mrr = time.perf_counter() - began, model.evaluate(triples=test)["mrr"]
        print_row(device, f"{seconds:.1f}", len(model.losses), f"{mrr:.3f}")
