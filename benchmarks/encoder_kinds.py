"""Plain BERT, knowledge masking, ZEN and ERNIE after equal training, in English and in Chinese."""

from itertools import product
from statistics import mean

import numpy as np
from transformers import AutoModelForPreTraining, AutoTokenizer

import wordknit as wk
from handover import precision
from measure import print_header, print_row
from task_quality import data_of
from tasks import running, splits, trained, variant_of
from wordknit.project.folder import ProjectFolder
from wordknit.settings.encoder import CHINESE_BASE

KINDS = {
    "plain": {"encoder.architecture": "bert", "encoder.steps": 0},
    "masking": {"encoder.architecture": "bert", "encoder.masking": "mixed"},
    "zen": {"encoder.architecture": "zen"},
    "ernie": {},
}
ENGLISH_KINDS = KINDS | {"random zen": KINDS["zen"] | {"encoder.ngram_start": "random"}}
SEEDS = (1, 2)
_CHINESE_LAYERS = 2
_LOSSES = ("mlm", "nsp", "entity")


def compare(options, folder):
    for run, kinds in ((on_tagging, ENGLISH_KINDS), (on_sentiment, KINDS)):
        print_header(run.__name__, "Encoder", "Mean", "Each seed", "Held-out MLM loss")
        for kind in kinds:
            print_row(kind, *run(options, kind, SEEDS))
    print_header("on_titles", "Encoder", "Interpolated", "Similarity", "Mean", "Each seed", "MLM")
    for kind, interpolate in [("plain", False), *product(("masking", "zen"), (True, False))]:
        print_row(kind, interpolate, *on_titles(options, kind, interpolate, SEEDS))
    print_header("on_travel", "Encoder", *(f"Held-out {name} loss" for name in _LOSSES))
    for kind in ("masking", "zen", "ernie"):
        print_row(kind, *on_travel(options, kind))


def on_tagging(options, kind, seeds):
    title = variant_of(trained(options, "bc5cdr"), f"tagging {kind}").name
    project = trained(options, "bc5cdr", title, **{"encoder.steps": 300} | ENGLISH_KINDS[kind])
    examples = splits(options.data / "bc5cdr/ner", "conll", train=1_500, valid=300)
    return _cells(options, project, examples, seeds, "f1", epochs=3)


def on_titles(options, kind, interpolate, seeds):
    """Similarity is the share of a title's ten nearest titles that have its category."""
    start, settings = trained(options, "bc5cdr"), {"encoder.interpolate": interpolate}
    project = wk.train(
        variant_of(start, f"titles {kind} {interpolate}"),
        corpus=options.data / "ohsumed/corpus.jsonl.gz",
        only="encoder",
        **{"encoder.steps": 600} | KINDS[kind] | settings | running(options),
    )
    examples = data_of(options, "ohsumed")[1]
    encodings = project.encode_many(example.text for example in examples["test"])
    similarity = precision(np.array([one.sentence for one in encodings]), examples["test"])
    return f"{similarity:.3f}", *_cells(options, project, examples, seeds, "accuracy")


def on_sentiment(options, kind, seeds):
    task = options.data / "chinese/sentiment"
    inputs = {"corpus": task / "train.jsonl.gz", "graph": task.parent / "graph-hownet.tsv.gz"}
    inputs |= running(options)
    start = wk.train(options.keep / "sentiment", **inputs, only="entities,linker")
    settings = {"encoder.base": _shallow_base(options), "encoder.steps": 150} | KINDS[kind]
    project = wk.train(variant_of(start, f"sentiment {kind}"), **inputs, only="encoder", **settings)
    examples = splits(task, "jsonl", train=1_200, valid=300)
    tuning = {"epochs": 2, "max_length": 64, "learning_rate": 1e-4}
    return _cells(options, project, examples, seeds, "accuracy", **tuning)


def on_travel(options, kind):
    data = options.data / "kdconv-travel"
    inputs = {"corpus": data / "corpus.jsonl.gz", "graph": data / "graph.tsv.gz"} | running(options)
    start = wk.train(options.keep / "travel", **inputs, only="words,entities,linker")
    settings = {"encoder.steps": 30, "encoder.learning_rate": 3e-5} | KINDS[kind]
    project = wk.train(variant_of(start, f"travel {kind}"), **inputs, only="encoder", **settings)
    return [_held_out(project, loss) for loss in _LOSSES]


def _shallow_base(options):
    if not (folder := options.keep / "shallow-chinese").exists():
        model = AutoModelForPreTraining.from_pretrained(
            CHINESE_BASE, num_hidden_layers=_CHINESE_LAYERS
        )
        model.save_pretrained(folder)
        AutoTokenizer.from_pretrained(CHINESE_BASE).save_pretrained(folder)
    return folder


def _cells(options, project, examples, seeds, metric, **tuning):
    test, scores = examples.pop("test"), []
    for seed in seeds:
        task = f"seed-{seed}"
        wk.finetune(project, task=task, seed=seed, finetune=tuning, **examples, **running(options))
        scores.append(project.evaluate(task=task, test=test, threads=options.threads)[metric])
    return f"{mean(scores):.3f}", ", ".join(f"{score:.3f}" for score in scores), _held_out(project)


def _held_out(project, loss="mlm"):
    held_out = ProjectFolder(project.path).manifest("encoder")["held_out"] or {}
    return " to ".join(f"{figures[loss]:.2f}" for figures in held_out.values() if loss in figures)
