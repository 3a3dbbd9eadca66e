"""The projects and examples that the task benchmarks share. All are kept in `--keep`."""

import wordknit as wk
from wordknit.examples import Examples

PRETRAINING_STEPS = 1_000
_WIKI80_ROWS = {"train": (0, 3_920), "valid": (3_920, 5_520), "spare": (5_520, 9_520)}
_CORPORA = {"wikidata": "text", "bc5cdr": "corpus", "wikispeedia": "corpus"}


def running(options):
    return {"threads": options.threads, "device": options.device}


def trained(options, name, title=None, **settings):
    """Train a data set's project, unless it is up to date."""
    data = options.data / name
    files = {own: data / f"{own}.tsv.gz" for own in ("graph", "names", "aliases")}
    return wk.train(
        options.keep / (title or name),
        corpus=data / f"{_CORPORA[name]}.jsonl.gz",
        **{own: path for own, path in files.items() if path.exists()},
        only="entities,linker,encoder",
        **running(options),
        **{"encoder.steps": PRETRAINING_STEPS} | settings,
    )


def unpretrained_wikidata(options):
    return trained(options, "wikidata", "start", **{"encoder.steps": 0})


def wiki80(options, split):
    folder = options.data / "wikidata/relations"
    if split == "test":
        return wk.read_examples(folder / "test.jsonl.gz")
    examples = wk.read_examples(folder / "train.jsonl.gz")
    return Examples(examples.kind, examples.items[slice(*_WIKI80_ROWS[split])])
