"""An export in PyTorch, ONNX and int8 on Ohsumed's titles, and what the graph adds to a search."""

import time
from statistics import median

import numpy as np

import wordknit as wk
from measure import print_header, print_row
from task_quality import data_of
from tasks import running, trained, variant_of
from wordknit.runtime.devices import torch_run

FORMS = {"PyTorch": {}, "ONNX": {"format": "onnx"}, "int8": {"format": "onnx", "int8": True}}
TIMED_TITLES, ROUNDS, NEAREST = 512, 3, 10


def compare(options, folder):
    graph, examples = data_of(options, "ohsumed")
    project = wk.load(variant_of(trained(options, graph), "handover"))
    with torch_run("cpu", options.threads, 0):
        search(project, examples["test"], folder)
        speed(options, project, examples, folder)


def speed(options, project, examples, folder):
    """The forms take turns. The times include linking."""
    test = examples.pop("test")
    wk.finetune(project, task="topics", **examples, **running(options))
    titles, models = [example.text for example in test.items[:TIMED_TITLES]], {}
    for name, flags in FORMS.items():
        project.export("encoder", folder / name, task="topics", **flags)
        models[name] = wk.load(folder / name, threads=options.threads)
    works = {
        "batched": lambda model: len(list(model.predict_many("topics", titles, explain=False))),
        "one by one": lambda model: len(
            [model.predict("topics", title, explain=False) for title in titles[::4]]
        ),
    }
    accuracies = {
        name: model.evaluate(task="topics", test=test, threads=options.threads)["accuracy"]
        for name, model in models.items()
    }
    rates = {(name, work): [] for name in models for work in works}
    for _ in range(ROUNDS):
        for name, work in rates:
            began = time.perf_counter()
            rates[name, work].append(works[work](models[name]) / (time.perf_counter() - began))
    print_header("Titles a second", "Form", *works, "Accuracy", "MB")
    for name in models:
        size = max(path.stat().st_size for path in (folder / name).glob("model.*")) >> 20
        figures = (f"{median(rates[name, work]):.0f}" for work in works)
        print_row(name, *figures, f"{accuracies[name]:.4f}", size)


def search(project, test, folder):
    """Give the share of a title's nearest titles that have its category."""
    from sentence_transformers import SentenceTransformer

    project.export("encoder", folder / "encoder")
    model = SentenceTransformer(str(folder / "encoder"), device="cpu", trust_remote_code=True)
    print_header("Search", "graph_weight", "Width", f"Precision at {NEAREST}")
    for weight in (model[0].graph_weight, 0):
        model[0].graph_weight = weight
        vectors = model.encode([example.text for example in test], batch_size=512)
        print_row(weight, vectors.shape[1], f"{precision(vectors, test):.3f}")


def precision(vectors, examples):
    labels, cosines = np.array([example.labels[0] for example in examples]), vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    nearest = np.argpartition(-cosines, NEAREST, axis=1)[:, :NEAREST]
    return (labels[nearest] == labels[:, None]).mean()
