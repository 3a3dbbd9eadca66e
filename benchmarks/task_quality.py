"""Whether the graph helps on Wiki80, BC5CDR's relations and Wikispeedia's topics."""

import wordknit as wk
from tasks import SPLITS, running, splits, trained, wiki80
from wordknit.cli.comparison import show_comparison

_SHORT = {"seeds": 1, "finetune.epochs": 2, "finetune.learning_rate": 1.5e-4}


def compare(options, folder):
    for run in (on_wiki80, on_wiki80_after_pretraining, on_relations, on_topics):
        print(f"\n{run.__name__}")
        run(options)


def on_wiki80(options):
    examples = {split: wiki80(options, split) for split in SPLITS}
    show_comparison(wk.compare(trained(options, "wikidata"), **examples, **running(options)))


def on_wiki80_after_pretraining(options):
    """One fine-tuning run, after about the default ten minutes of two cores."""
    project = trained(options, "wikidata", "wikidata-pretrained", **{"encoder.steps": 1_000})
    train, valid, test = (wiki80(options, split) for split in SPLITS)
    rate = {"finetune.learning_rate": 1.5e-4}
    wk.finetune(project.path, task="wiki80", train=train, valid=valid, **rate, **running(options))
    print(f"Accuracy: {wk.load(project.path).evaluate(task='wiki80', test=test)['accuracy']:.3f}")


def on_relations(options):
    examples = splits(options.data / "bc5cdr/relations", "jsonl", valid=1_000)
    project, short = trained(options, "bc5cdr"), _SHORT | {"seeds": 3}
    show_comparison(wk.compare(project, **examples, **short, **running(options)))


def on_topics(options):
    examples = splits(options.data / "wikispeedia/topics", "jsonl")
    project, short = trained(options, "wikispeedia"), _SHORT | {"finetune.max_length": 64}
    show_comparison(wk.compare(project, **examples, **short, **running(options)))
