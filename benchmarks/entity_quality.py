"""Each model with its defaults, stopped on the validation split and scored on the test split."""

import time

import wordknit as wk
from entity_tools import load_kernels, read_splits
from measure import in_new_process, peak_megabytes, print_header, print_row

RUNS = {
    "fb15k-237": ("transe", "transh", "rotate", "complex"),
    "wn18rr": ("transe", "rotate", "complex"),
    "codex-s": ("transe", "transh", "rotate", "complex"),
}


def compare(options, _):
    print_header(
        "Filtered test figures with the defaults",
        *("Data", "Model", "MRR", "Hits@1", "Hits@10", "Popularity's MRR"),
        *("Epochs run", "Seconds", "Peak MB"),
    )
    for data, models in RUNS.items():
        for model in models:
            print_row(
                data, model, *in_new_process(run, options.data / data, model, options.threads)
            )


def run(folder, name, threads):
    splits = read_splits(folder)
    load_kernels(model=name)
    began = time.perf_counter()
    model = wk.train_entities(splits.train, valid_triples=splits.valid, model=name, threads=threads)
    seconds = time.perf_counter() - began
    test = model.evaluate(triples=splits.test, threads=threads)
    figures = test["mrr"], test["hits@1"], test["hits@10"], test["popularity"]["mrr"]
    costs = len(model.losses), round(seconds), round(peak_megabytes())
    return *(f"{figure:.3f}" for figure in figures), *costs
