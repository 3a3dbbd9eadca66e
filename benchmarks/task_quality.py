"""Whether the graph helps, on tasks from four domains and on two where it should do no harm."""

import wordknit as wk
from tasks import SPLITS, running, splits, trained, wiki80
from wordknit.cli.comparison import show_comparison
from wordknit.examples import Examples
from wordknit.tasks.finetuning import default_rate

_WIDTH = 384  # MiniLM's

#: The graph, the examples' folder and ending, and the first so many rows of a split.
TASKS = {
    "ohsumed": ("bc5cdr", "ohsumed/titles", "jsonl", {"train": 1_000}),
    "movies": ("movies", "movies/ner", "conll", {"train": 500, "valid": 200}),
    "music": ("wikidata", "crossner/music", "conll", {"valid": 100}),
    "politics": ("wikidata", "crossner/politics", "conll", {"valid": 100}),
    "bc5cdr": ("bc5cdr", "bc5cdr/ner", "conll", {"train": 1_500, "valid": 300}),
    "topics": ("wikispeedia", "wikispeedia/topics", "jsonl", {}),
    "sentiment": ("chinese", "chinese/sentiment", "jsonl", {"train": 1_200, "valid": 300}),
}


def compare(options, folder):
    for task in ("wiki80", *TASKS):
        print(f"\n{task}")
        show_comparison(comparison(options, task))


def comparison(options, task, **flags):
    """Every arm has the rate that `finetune` gives it, with no search."""
    graph, examples = data_of(options, task)
    project, rate = trained(options, graph), {"learning_rate": default_rate(_WIDTH)}
    return wk.compare(project, **examples, **running(options), finetune=rate, **flags)


def data_of(options, task):
    if task == "wiki80":
        return "wikidata", {split: wiki80(options, split) for split in SPLITS}
    graph, folder, ending, most = TASKS[task]
    examples = splits(options.data / folder, ending)
    return graph, {
        split: Examples(rows.kind, rows.items[: most.get(split)])
        for split, rows in examples.items()
    }
