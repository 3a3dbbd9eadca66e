"""Whether the graph helps on Wiki80, BC5CDR's relations and Wikispeedia's topics; and tagging."""

import wordknit as wk
from tasks import running, trained, unpretrained_wikidata, wiki80
from wordknit.cli.comparison import show_comparison
from wordknit.cli.tasks import show_figures

SPLITS = ("train", "valid", "test")


def compare(options, folder):
    for run in (on_wiki80, on_relations, on_topics, on_tagging):
        print(f"\n{run.__name__}")
        run(options)


def on_wiki80(options):
    examples = {split: wiki80(options, split) for split in SPLITS}
    project = unpretrained_wikidata(options)
    show_comparison(wk.compare(project, **examples, **running(options)))


def on_relations(options):
    files = {split: options.data / f"bc5cdr/relations/{split}.jsonl.gz" for split in SPLITS}
    show_comparison(wk.compare(trained(options, "bc5cdr"), **files, **running(options)))


def on_topics(options):
    files = {split: options.data / f"wikispeedia/topics/{split}.jsonl.gz" for split in SPLITS}
    project = trained(options, "wikispeedia")
    show_comparison(wk.compare(project, **files, **running(options)))


def on_tagging(options):
    files = {split: options.data / f"bc5cdr/ner/{split}.conll.gz" for split in SPLITS}
    project, test = trained(options, "bc5cdr"), files.pop("test")
    wk.finetune(project, task="ner", **files, **running(options))
    show_figures(project.evaluate(task="ner", test=test, threads=options.threads), "sentence")
