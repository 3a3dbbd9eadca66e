"""Link prediction under both presets: ranks, the reliability of probabilities, and suggestions."""

import time

import numpy as np

import wordknit as wk
from entity_tools import load_kernels, read_splits
from measure import in_new_process, peak_megabytes, print_header, print_row
from wordknit.entities.evaluation.splits import held_out_split
from wordknit.entities.triples import NO_TRIPLES, Sizes, renumbered
from wordknit.graph import graph_of_rows

RUNS = (
    ("codex-s", ()),
    ("bc5cdr", ("names",)),
    ("wn18rr", ()),
    ("wn18rr", ("names", "descriptions")),
    ("fb15k-237", ()),
)
PRESETS = ("fast", "best")
BINS = np.array([0, 0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 1])
SUGGESTIONS = 100


def compare(options, folder):
    print_header(
        "Filtered figures with the defaults",
        *("Data", "Text", "Preset", "MRR", "Hits@1", "Hits@10", "Seconds", "Peak MB"),
    )
    for data, texts in RUNS:
        for preset in PRESETS:
            project = folder / "-".join([data, *texts, preset])
            figures = in_new_process(
                rank, options.data / data, texts, preset, project, options.threads
            )
            print_row(data, ", ".join(texts), preset, *figures)
    classify_codex(options.data / "codex-s", folder, options.plot.with_name("reliability.svg"))
    count_suggestions(options.data, options.threads)


def rank(data, texts, preset, project, threads):
    """Data without a split is scored on the triples that training holds out."""
    has_split, inputs = (
        (data / "test.tsv.gz").exists(),
        {text: data / f"{text}.tsv.gz" for text in texts},
    )
    inputs["graph"] = data / ("train.tsv.gz" if has_split else "graph.tsv.gz")
    if has_split:
        inputs["valid_triples"] = data / "valid.tsv.gz"
    load_kernels(preset=preset)
    began = time.perf_counter()
    trained = wk.train(
        project, **inputs, only="entities", entities={"preset": preset}, threads=threads
    )
    costs = round(time.perf_counter() - began), round(peak_megabytes())
    figures = trained.entities.validation
    if has_split:
        figures = trained.evaluate(triples=data / "test.tsv.gz", threads=threads)
    return *(f"{figures[key]:.3f}" for key in ("mrr", "hits@1", "hits@10")), *costs


def classify_codex(data, folder, path):
    """The thresholds are chosen on the validation split's true and false triples."""
    print_header(
        "Accuracy on CoDEx-S", "Preset", "At 0.5", "One threshold", "It is", "One for each relation"
    )
    curves = {}
    for preset in PRESETS:
        model = wk.load(folder / f"codex-s-{preset}").entities
        valid, test = (labelled(model, data, split) for split in ("valid", "test"))
        (relations, scores, is_true), overall = test, best_threshold(*valid[1:])
        own = {
            relation: best_threshold(*(column[valid[0] == relation] for column in valid[1:]))
            for relation in np.unique(valid[0])
        }
        thresholds = 0.5, overall, [own.get(relation, overall) for relation in relations]
        half, one, each = (f"{np.mean((scores > at) == is_true):.3f}" for at in thresholds)
        print_row(preset, half, one, f"{overall:.3f}", each)
        curves[preset] = (
            reliability_in_graph(model, data),
            reliability(scores, is_true, 1 - is_true),
        )
    plot(curves, path)


def labelled(model, data, split):
    """Return the relation, the probability and the label of a split's true and false triples."""
    rows = sorted(
        (relation, head, tail, is_true)
        for name, is_true in ((split, True), (f"{split}-false", False))
        for head, relation, tail in wk.read_graph(data / f"{name}.tsv.gz").triples()
    )
    scores = [
        model.complete(head, relation, tail)[0].probability for relation, head, tail, _ in rows
    ]
    return np.array([row[0] for row in rows]), np.array(scores), np.array([row[3] for row in rows])


def best_threshold(scores, is_true):
    levels = np.unique(scores)
    options = np.concatenate([[0], np.sqrt(levels[1:] * levels[:-1]), [1]])
    return options[((scores > options[:, None]) == is_true).sum(axis=1).argmax()]


def reliability_in_graph(model, data):
    """Score every pair. The test facts stand for all the graph's, against all its non-facts."""
    test = renumbered(wk.read_graph(data / "test.tsv.gz"), model.vectors.keys, model.relations.keys)
    scores, facts, non_facts = [], [], []
    for relation in np.unique(test[:, 1]).tolist():
        table = all_probabilities(model.predictor, relation)
        is_test = np.zeros(table.shape, bool)
        table[tuple(model.valid_triples[model.valid_triples[:, 1] == relation, ::2].T)] = 0
        is_test[tuple(test[test[:, 1] == relation, ::2].T)] = True
        is_shown = table > BINS[1]
        scores.append(table[is_shown])
        facts.append(is_test[is_shown] * len(model.triples) / len(test))
        non_facts.append(~is_test[is_shown])
    return reliability(*map(np.concatenate, (scores, facts, non_facts)))


def reliability(scores, true, false):
    """Return each bin's mean probability, and its share of true triples. Both have weights."""
    sums = [
        np.histogram(scores, BINS, weights=1.0 * some)[0]
        for some in (true, false, (true + false) * scores)
    ]
    with np.errstate(invalid="ignore"):
        return sums[2] / (sums[0] + sums[1]), sums[0] / (sums[0] + sums[1])


def all_probabilities(predictor, relation):
    """Give what `complete` does for each head, in batches. The graph's own facts get 0."""
    entities, rows = np.arange(predictor.graph.size, dtype=np.int32), []
    for heads in np.array_split(entities, len(entities) // 64):
        scores = predictor.scores(relation, heads)
        tails = np.broadcast_to(entities, scores.shape)
        rows.append(np.exp(predictor.log_probabilities(relation, heads, scores, tails)))
    return np.vstack(rows)


def plot(curves, path):
    from matplotlib import pyplot, rcParams

    rcParams["svg.fonttype"] = "none"
    figure, both = pyplot.subplots(1, 2, figsize=(7.5, 3.6), layout="constrained", sharey=True)
    titles = "Test facts against all non-facts", "CoDEx's true and false triples, half each"
    for at, (axes, title) in enumerate(zip(both, titles, strict=True)):
        axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
        for preset, pair in curves.items():
            axes.plot(*pair[at], marker=".", label=preset)
            print(title, preset, np.round(pair[at], 3).tolist())
        axes.set(xlabel="Probability", title=title)
    both[0].set(ylabel="Share that is true")
    both[0].legend()
    figure.savefig(path)
    print(f"\nThe curves are in {path}.")


def count_suggestions(data, threads):
    """Take a twentieth out of each graph, and count those among the best suggestions."""
    print_header(
        f"Removed facts among {SUGGESTIONS} suggestions", "Data", "Preset", "Found", "Seconds"
    )
    mesh = wk.read_graph(data / "bc5cdr/graph.tsv.gz", names=data / "bc5cdr/names.tsv.gz")
    for name, graph in (("bc5cdr", mesh), ("codex-s", read_splits(data / "codex-s").train)):
        rows, keys = (
            np.random.default_rng(1).permutation(graph.rows),
            (graph.entities, graph.relations),
        )
        split = held_out_split(rows, NO_TRIPLES, Sizes(*map(len, keys)), None)
        names = {key: graph.name(key) for key in graph.entities}
        removed = set(graph_of_rows(*keys, split.valid, {}, []).triples())
        for preset in PRESETS:
            rest = graph_of_rows(*keys, split.training, names, [])
            model = wk.train_entities(rest, preset=preset, threads=threads)
            began = time.perf_counter()
            found = sum(one[:3] in removed for one in model.suggest(top=SUGGESTIONS))
            print_row(name, preset, found, f"{time.perf_counter() - began:.1f}")
