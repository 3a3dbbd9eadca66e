"""Quality, time and traffic of several processes on loopback, beside one process."""

import re
import subprocess
import sys

import wordknit as wk
from measure import print_header, print_row

_SIMILARITIES = ("ws353", "men", "simlex999")


def compare(options, folder):
    print_header("One thread in each process", "Work", "Processes", "Loop", "MB merged", "Quality")
    data = options.data
    for processes in (1, 2, 4):
        inputs = "--corpus", data / "wikispeedia/corpus.jsonl.gz", "--set", "words.epochs=5"
        project, figures = trained(folder / f"words-{processes}", processes, "words", *inputs)
        files = (data / f"word-eval/similarity/en-{name}.tsv" for name in _SIMILARITIES)
        scores = ", ".join(f"{project.evaluate(pairs=file)['spearman']:.3f}" for file in files)
        print_row("Skip-Gram", processes, *figures, scores)
    train, valid = (data / f"fb15k-237/{split}.tsv.gz" for split in ("train", "valid"))
    for processes in (1, 2, 4):
        inputs = "--graph", train, "--set", "entities.epochs=10", "--set", "entities.held_out=0"
        project, figures = trained(folder / f"entities-{processes}", processes, "entities", *inputs)
        print_row("TransE", processes, *figures, f"{project.evaluate(triples=valid)['mrr']:.3f}")


def trained(path, processes, part, *inputs):
    launcher = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node", processes]
    command = ["-m", "wordknit", "train", path, "--only", part, "--threads", 1, "--device", "cpu"]
    arguments = map(str, [sys.executable, *launcher, *command, *inputs])
    notes = subprocess.run(list(arguments), capture_output=True, text=True, check=True).stderr
    merged = re.search(r"merged (\S+) MB", notes)
    return wk.load(path), (re.search(r"done in (\S+),", notes)[1], merged[1] if merged else "")
