"""TransE on FB15k-237 beside PyKEEN: time to a good MRR, the original recipe, and evaluation."""

import logging
import time

import wordknit as wk
from entity_tools import as_tensor, from_pykeen, load_kernels, read_splits, train_pykeen
from measure import in_new_process, peak_megabytes, print_header, print_row

GOAL = 0.28
OUR_EPOCHS = (1, 2, 3, 5, 10)  # each a run of its own, as the rate falls over the whole of one
PYKEEN_SECONDS = 100  # its cap
DIMS = (50, 100)  # the smaller starts faster, and the larger ends higher
ORIGINAL_EPOCHS = 50
ORIGINAL = {
    "model": {"embedding_dim": 100, "scoring_fct_norm": 2, "loss": "marginranking"},  # margin 1
    "rate": 0.001,  # for Adam; the best of three on the validation split
    "negatives": {"num_negs_per_pos": 1},
}
TRAINING_BATCHES = (1_024, 2_048, 4_096, 8_192, 16_384, 32_768, 65_536)
RANKING_BATCHES = (1, 2, 4, 16, 64)


def strong_recipe(dim):
    """Return the best for PyKEEN of those tried on the validation split."""
    return {
        "model": {
            "embedding_dim": dim,
            "scoring_fct_norm": 2,
            "loss": "crossentropy",
            "entity_constrainer": None,
            "entity_initializer": "xavier_uniform",
            "relation_initializer": "xavier_uniform",
        },
        "inverses": True,
        "rate": 0.02,
        "decay": 0.7,
        "negatives": {"num_negs_per_pos": 32, "corruption_scheme": ["tail"]},
        "batch_size": 1_024,
    }


def compare(options, _):
    arguments = options.data / "fb15k-237", options.threads
    compare_original(*arguments)
    compare_evaluation(*arguments)
    compare_curves(*arguments, options.plot)


def compare_curves(folder, threads, path):
    curves = {
        f"{name}, dim {dim}": in_new_process(curve, dim, folder, threads)
        for name, curve in [("wordknit", our_curve), ("PyKEEN", pykeen_curve)]
        for dim in DIMS
    }
    print_header(f"Time to test MRR {GOAL}", "", "Seconds", "MRR then", "Best MRR", "After seconds")
    for name, curve in curves.items():
        seconds, mrr = next((point for point in curve if point[1] >= GOAL), (None, None))
        after, best = max(curve, key=lambda point: point[1])
        reached = (f"{seconds:.1f}", f"{mrr:.3f}") if mrr else (f"over {curve[-1][0]:.0f}", "")
        print_row(name, *reached, f"{best:.3f}", f"{after:.0f}")
    plot(curves, path)


def compare_original(folder, threads):
    print_header(
        f"The original recipe, {ORIGINAL_EPOCHS} epochs",
        *("", "Seconds", "Triples/s", "Peak MB", "Test MRR"),
    )
    splits, times = read_splits(folder), []
    for side in (our_original, pykeen_original):
        name, seconds, megabytes, model = in_new_process(side, folder, threads)
        speed, mrr = len(splits.train) * ORIGINAL_EPOCHS / seconds, splits.test_mrr(model)
        print_row(name, f"{seconds:.2f}", f"{speed:,.0f}", f"{megabytes:.0f}", f"{mrr:.3f}")
        times.append(seconds)
    print(f"\nwordknit is {times[1] / times[0]:.1f} times as fast.")


def our_original(folder, threads):
    graph = read_splits(folder).train
    load_kernels(loss="margin")
    began = time.perf_counter()
    model = wk.train_entities(
        graph, loss="margin", epochs=ORIGINAL_EPOCHS, held_out=0, threads=threads
    )
    return "wordknit", time.perf_counter() - began, peak_megabytes(), model


def pykeen_original(folder, threads):
    def train(batch_size, epochs):
        return train_pykeen(graph, ORIGINAL | {"batch_size": batch_size}, epochs, threads)

    graph = read_splits(folder).train
    train(TRAINING_BATCHES[-1], epochs=1)  # warm up
    batch_size = min(TRAINING_BATCHES, key=lambda size: train(size, epochs=3)[0])
    seconds, model = train(batch_size, ORIGINAL_EPOCHS)
    return f"PyKEEN, batch {batch_size:,}", seconds, peak_megabytes(), from_pykeen(model, graph)


def compare_evaluation(folder, threads):
    print_header("Filtered ranks of the test split, on one set of vectors", "", "Seconds", "MRR")
    theirs, model = in_new_process(pykeen_evaluation, folder, threads)
    ours = in_new_process(our_evaluation, model, folder, threads)
    for name, seconds, mrr in (ours, theirs):
        print_row(name, f"{seconds:.2f}", f"{mrr:.5f}")
    print(f"\nwordknit is {theirs[1] / ours[1]:.1f} times as fast.")


def our_evaluation(model, folder, threads):
    splits = read_splits(folder)
    load_kernels()
    began = time.perf_counter()
    result = model.evaluate(triples=splits.test, known=splits.valid, threads=threads)
    seconds = time.perf_counter() - began
    # PyKEEN leaves out the triples with an unseen entity, which wordknit counts as misses.
    ranked = result["triples"] - result["unseen"]
    return "wordknit", seconds, result["mrr"] * result["triples"] / ranked


def pykeen_evaluation(folder, threads):
    from pykeen.evaluation import RankBasedEvaluator

    def evaluate(triples, batch_size):
        began = time.perf_counter()
        result = RankBasedEvaluator().evaluate(
            model, triples, batch_size=batch_size, additional_filter_triples=known, use_tqdm=False
        )
        return time.perf_counter() - began, result.get_metric("both.realistic.mrr")

    logging.getLogger("torch_max_mem").setLevel(logging.ERROR)  # it warns of each batch size
    splits = read_splits(folder)
    *known, test = (as_tensor(part, splits.train) for part in splits)
    _, model = train_pykeen(splits.train, ORIGINAL | {"batch_size": 16_384}, 10, threads)
    batch_size = min(RANKING_BATCHES, key=lambda size: evaluate(test[:256], size)[0])
    row = f"PyKEEN, batch {batch_size}", *evaluate(test, batch_size)
    return row, from_pykeen(model, splits.train)


def our_curve(dim, folder, threads):
    splits, curve = read_splits(folder), []
    load_kernels()
    for epochs in OUR_EPOCHS:
        began = time.perf_counter()
        model = wk.train_entities(splits.train, dim=dim, epochs=epochs, held_out=0, threads=threads)
        curve.append((time.perf_counter() - began, splits.test_mrr(model)))
    return curve


def pykeen_curve(dim, folder, threads):
    def after_epoch(seconds, model):
        curve.append((seconds, splits.test_mrr(from_pykeen(model, splits.train))))
        return seconds > PYKEEN_SECONDS

    splits, curve = read_splits(folder), []
    train_pykeen(splits.train, strong_recipe(dim), 1_000, threads, after_epoch)
    return curve


def plot(curves, path):
    from matplotlib import pyplot, rcParams

    rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(6, 3.4), layout="constrained")
    for name, curve in curves.items():
        axes.semilogx(*zip(*curve, strict=True), marker=".", label=name)
    axes.axhline(GOAL, color="grey", linestyle=":")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="Seconds of training", ylabel="Filtered test MRR", title="TransE on FB15k-237")
    axes.legend()
    figure.savefig(path)
    print(f"\nThe curves are in {path}.")
