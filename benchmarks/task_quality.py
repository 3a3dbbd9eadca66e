"""Whether the graph helps, on tasks from four domains and on two where it should do no harm."""

import wordknit as wk
from tasks import SPLITS, running, splits, trained, wiki80
from wordknit.cli.comparison import show_comparison
from wordknit.examples import Examples
from wordknit.project.folder import ProjectFolder
from wordknit.project.tasks import current_encoder
from wordknit.tasks.dataset import task_dataset
from wordknit.tasks.finetuning import default_rate
from wordknit.tasks.relevance import graph_use

_WIDTH = 384  # MiniLM's

#: The graph, the examples' folder and ending, and the first so many rows of a split.
TASKS = {
    "ohsumed": ("bc5cdr", "ohsumed/titles", "jsonl", {"train": 1_000}),
    "movies": ("movies", "movies/ner", "conll", {"train": 500, "valid": 200}),
    "music": ("wikidata", "crossner/music", "conll", {"valid": 100}),
    "politics": ("wikidata", "crossner/politics", "conll", {"valid": 100}),
    "bc5cdr": ("bc5cdr", "bc5cdr/ner", "conll", {"train": 1_500, "valid": 300}),
    "topics": ("wikispeedia", "wikispeedia/topics", "jsonl", {"train": 500, "valid": 100}),
    "sentiment": ("chinese", "chinese/sentiment", "jsonl", {"train": 1_200, "valid": 300}),
}
_SHORTENED = {"topics": {"epochs": 4}}  # its texts are five times as long as the others'


def compare(options, folder):
    for task in ("wiki80", *TASKS):
        print(f"\n{task}")
        if task == "sentiment":  # a run of bert-base-chinese takes hours
            print("ERNIE is fine-tuned just as its base is:", sentiment_is_plain(options))
        else:
            show_comparison(comparison(options, task))


def sentiment_is_plain(options):
    """Tell whether the test of relevance rejects HowNet, which then costs the task nothing."""
    (_, examples), data = data_of(options, "sentiment"), options.data / "chinese"
    inputs = {"corpus": data / "sentiment/train.jsonl.gz", "graph": data / "graph-hownet.tsv.gz"}
    parts = "entities,linker,encoder"
    project = wk.train(options.keep / "sentiment", **inputs, only=parts, **running(options))
    encoder = current_encoder(ProjectFolder(project.path))
    dataset = task_dataset(examples["train"], examples["valid"], encoder.processor, 256, None)
    return graph_use(encoder.network, dataset.processor.table, dataset).is_plain


def comparison(options, task, **flags):
    """Every arm has the rate that `finetune` gives it, with no search."""
    graph, examples = data_of(options, task)
    tuning = {"learning_rate": default_rate(_WIDTH)} | _SHORTENED.get(task, {})
    project = trained(options, graph)
    return wk.compare(project, **examples, **running(options), finetune=tuning, **flags)


def data_of(options, task):
    if task == "wiki80":
        return "wikidata", {split: wiki80(options, split) for split in SPLITS}
    graph, folder, ending, most = TASKS[task]
    examples = splits(options.data / folder, ending)
    return graph, {
        split: Examples(rows.kind, rows.items[: most.get(split)])
        for split, rows in examples.items()
    }
