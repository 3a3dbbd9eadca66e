"""`wordknit extract`."""

from collections import Counter
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path

from wordknit.corpus import Corpus
from wordknit.errors import InputError, SettingsError
from wordknit.formats.files import PathLike
from wordknit.formats.graphs.extracted import aliases_path, check_can_write, write_extracted
from wordknit.formats.readers.choices import columns_by_input
from wordknit.formats.readers.corpora import read_corpus, read_names
from wordknit.formats.readers.graphs import read_graph
from wordknit.formats.tables.memory import (
    Rows,
    are_no_paths,
    look_like_paths,
    source_of,
    sources_of,
)
from wordknit.graph import Graph
from wordknit.linking.extraction.pipeline import extract_edges
from wordknit.overwrite import guarded_files
from wordknit.runtime.context import Runtime
from wordknit.runtime.devices import Device, check_device
from wordknit.runtime.threads import thread_count
from wordknit.workflows.inputs.corpora import noted, parsing_wiki_once, surveyed


def extract(
    corpus: Corpus | Rows,
    path: PathLike,
    *,
    model: PathLike | None = None,
    names: Rows | None = None,
    min_count: int | None = None,
    sample: int | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    device: Device = "auto",
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
) -> Graph:
    """Write a graph of the names that occur together in `corpus` to `path`, and return it.

    The names are those that `names` lists, or those that a NER `model` finds in `sample`
    characters of the corpus. With neither, capitals and part-of-speech tags tell them.
    A file that wordknit did not write, or that has been edited, is replaced only with `overwrite`.
    """
    target, workers = Path(path).expanduser(), thread_count(threads)
    if model and names is not None:
        raise SettingsError("Give --model to find the names, or --names to list them, not both.")
    if sample is not None and not model:
        raise SettingsError("--sample limits what --model reads. Give both, or neither.")
    for flag, value in (("--min-count", min_count), ("--sample", sample)):
        if value is not None and not (isinstance(value, Integral) and value >= 1):
            raise SettingsError(f"{flag} must be 1 or more, not {value!r}.")
    check_device(device)
    check_can_write(target, overwrite)
    texts = None if isinstance(corpus, Corpus) else sources_of(corpus, look_like_paths)
    name_list = None if names is None else source_of(names, are_no_paths)
    own = columns_by_input(columns, {"corpus": texts, "names": name_list}, encoding)
    listed = read_names(name_list, encoding, own["names"]) if name_list else None
    if not isinstance(corpus, Corpus):
        corpus = read_corpus(texts or (), encoding=encoding, columns=own["corpus"])

    def recognise() -> Counter[str]:
        from wordknit.encoder.ner import recognised_names

        size = sample or text.survey.characters
        characters = sum(len(document.text) for document in text.sample(size))
        texts = (document.text for document in text.sample(size))
        return recognised_names(str(model), texts, characters, device, workers)

    with parsing_wiki_once(corpus, Runtime(workers)):
        text = noted(surveyed(corpus))
        extracted = extract_edges(corpus, workers, recognise if model else listed, min_count)
    if not extracted.edges:
        raise InputError(
            "No two names share sentences often enough, so there is no graph to write.\n"
            "Add text, lower --min-count, or find other names with --model or --names."
        )
    with guarded_files([target, aliases_path(target)], overwrite):
        aliases = write_extracted(extracted, target)
    return read_graph(target, aliases=aliases)
