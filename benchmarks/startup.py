"""How long a command takes from the shell, and how large the report of a huge graph is."""

import subprocess
import sys
import time
from statistics import median

import numpy as np

import wordknit as wk
from measure import in_new_process, print_header, print_row, timed_loops
from tasks import running, trained

RUNS, ENTITIES = 5, 1_000_000


def compare(options, folder):
    project = trained(options, "bc5cdr").path
    print_header(f"Seconds on BC5CDR's project, the median of {RUNS}", "Command", "Seconds")
    for command in (
        ["--help"],
        ["similar", project, "aspirin"],
        ["link", project, "Aspirin can cause acute renal failure"],
        ["report", project],
    ):
        print_row(command[0], f"{median(seconds(command) for _ in range(RUNS)):.2f}")
    whole, training = in_new_process(short_run, options, folder / "short")
    print(f"\n100 epochs of the original TransE: {whole:.1f} s, of which {training:.1f} s train.")
    size = wk.report(huge_project(options, folder)).stat().st_size
    print(f"\nThe report of Wikispeedia's words and {ENTITIES:,} entities has {size / 1e6:.1f} MB.")


def short_run(options, folder):
    """Time FB15k-237 from its file to a saved project, with the imports."""
    began, graph = time.perf_counter(), options.data / "fb15k-237/train.tsv.gz"
    with timed_loops() as loops:
        settings = {"loss": "margin", "epochs": 100}
        wk.train(folder, graph=graph, only="entities", entities=settings, **running(options))
    return time.perf_counter() - began, sum(loop.seconds for loop in loops)


def seconds(command):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "wordknit", *command], check=True, capture_output=True)
    return time.perf_counter() - began


def huge_project(options, folder):
    tails = np.random.default_rng(0).integers(ENTITIES, size=ENTITIES)
    return wk.train(
        folder / "huge",
        corpus=options.data / "wikispeedia/corpus.jsonl.gz",
        graph=[(f"Entity {head}", "near", f"Entity {tail}") for head, tail in enumerate(tails)],
        only="words,entities",
        **{"words.epochs": 1, "entities.epochs": 1},
        **running(options),
    )
