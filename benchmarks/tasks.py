"""The projects and examples that the task benchmarks share. All are kept in `--keep`."""

import shutil

import wordknit as wk
from wordknit.examples import Examples

SPLITS = ("train", "valid", "test")
_WIKI80_ROWS = {"train": (0, 3_920), "valid": (3_920, 5_520), "spare": (5_520, 9_520)}
_RENAMED = {"wikidata": {"corpus": "text"}}


def running(options):
    return {"threads": options.threads, "device": options.device}


def trained(options, name, title=None, **settings):
    """Train a data set's project, unless it is up to date."""
    data = options.data / name
    stems = {role: role for role in ("corpus", "graph", "names", "aliases", "types")}
    files = {
        role: data / f"{stem}.{'jsonl' if role == 'corpus' else 'tsv'}.gz"
        for role, stem in (stems | _RENAMED.get(name, {})).items()
    }
    return wk.train(
        options.keep / (title or name),
        **{role: path for role, path in files.items() if path.exists()},
        only="entities,linker,encoder",
        **running(options),
        **settings,
    )


def variant_of(start, title):
    """Copy a project, so that its variants share the very same vectors and linker."""
    if not (copy := start.path.with_name(title)).exists():
        shutil.copytree(start.path, copy, ignore=shutil.ignore_patterns("comparisons"))
    return copy


def splits(folder, ending, **most):
    """Read a task. Cut each split named in `most` to that many rows, evenly spaced."""
    read = {split: wk.read_examples(folder / f"{split}.{ending}.gz") for split in SPLITS}
    for split, count in most.items():
        rows = read[split].items
        kept = [rows[at * len(rows) // count] for at in range(count)]
        read[split] = Examples(read[split].kind, kept)
    return read


def wiki80(options, split):
    folder = options.data / "wikidata/relations"
    if split == "test":
        return wk.read_examples(folder / "test.jsonl.gz")
    examples = wk.read_examples(folder / "train.jsonl.gz")
    return Examples(examples.kind, examples.items[slice(*_WIKI80_ROWS[split])])
