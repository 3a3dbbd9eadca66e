"""`wordknit extract`, and the graph that `train` makes for itself when it is given none."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path

from wordknit import store
from wordknit.compute.cluster import cluster
from wordknit.compute.devices import Device, check_device
from wordknit.compute.threads import thread_count
from wordknit.corpus import CheckedCorpus, Corpus
from wordknit.errors import InputError, SettingsError
from wordknit.formats.corpora import read_names
from wordknit.formats.extracted import aliases_path, check_can_write, write_extracted
from wordknit.formats.graphs import read_graph
from wordknit.formats.lines import PathLike, Paths, existing_paths
from wordknit.graph import Graph
from wordknit.linking.extraction.extracting import extract_edges
from wordknit.pipeline.inputs import (
    CheckedGraph,
    as_corpus,
    checked_corpus,
    checked_graph,
    for_many_passes,
)
from wordknit.progress import note
from wordknit.project.folder import ProjectFolder
from wordknit.settings.corpus import CorpusSettings
from wordknit.written import our_files

_PART, _FILE = "extracted", "graph.tsv"


def extract(
    corpus: Corpus | Paths,
    path: PathLike,
    *,
    model: PathLike | None = None,
    names: PathLike | None = None,
    min_count: int | None = None,
    sample: int | None = None,
    threads: int | None = None,
    device: Device = "auto",
    encoding: str = "utf-8",
    columns: Mapping[str, str] | None = None,
    overwrite: bool = False,
) -> Graph:
    """Write a graph of the names that occur together in `corpus` to `path`, and return it.

    The names are those in the file `names`, or those that a NER `model` finds in `sample`
    characters of the corpus. With neither, capitals and part-of-speech tags tell them.
    A file that wordknit did not write, or that has been edited, is replaced only with `overwrite`.
    """
    target, workers = Path(path).expanduser(), thread_count(threads)
    if model and names:
        raise SettingsError("Give --model to find the names, or --names to list them, not both.")
    if sample is not None and not model:
        raise SettingsError("--sample limits what --model reads. Give both, or neither.")
    for flag, value in (("--min-count", min_count), ("--sample", sample)):
        if value is not None and not (isinstance(value, Integral) and value >= 1):
            raise SettingsError(f"{flag} must be 1 or more, not {value!r}.")
    check_device(device)
    check_can_write(target, overwrite)
    listed = read_names(existing_paths(names)[0], encoding, columns) if names else None
    documents = as_corpus(corpus, CorpusSettings(), encoding, columns)

    def recognise() -> Counter[str]:
        from wordknit.encoder.recognising import recognised_names

        size = sample or text.survey.characters
        characters = sum(len(document.text) for document in text.sample(size))
        texts = (document.text for document in text.sample(size))
        return recognised_names(str(model), texts, characters, device, workers)

    with for_many_passes(documents, workers):
        text = checked_corpus(documents)
        extracted = extract_edges(documents, workers, recognise if model else listed, min_count)
    if not extracted.edges:
        raise InputError(
            "No two names share sentences often enough, so there is no graph to write.\n"
            "Add text, lower --min-count, or find other names with --model or --names."
        )
    with our_files([target, aliases_path(target)], overwrite):
        aliases = write_extracted(extracted, target)
    return read_graph(target, aliases=aliases)


def own_graph(folder: ProjectFolder, corpus: CheckedCorpus, threads: int) -> CheckedGraph | None:
    """Return the project's extracted graph, unless it was trained on one of the user's."""
    trained = [folder.manifest(part) for part in ("entities", "linker") if folder.has(part)]
    if not all(manifest.get("extracted") for manifest in trained):
        return None
    saved = folder.manifest(_PART) if folder.has(_PART) and _saved_file(folder).exists() else None
    if saved and saved["files"] != _digest(_saved_file(folder)):
        note(f"graph: using {_saved_file(folder)} as you have edited it")
    elif not saved or saved["inputs"]["corpus"] != corpus.survey.fingerprint:
        note("graph: none was given, so one is extracted from the corpus (--only words skips this)")
        if not cluster().is_leader or not _extract_into(folder, corpus, threads):
            return None
        note(f"graph: saved as {_saved_file(folder)}, which you can edit and train on again")
    path = _saved_file(folder)
    aliases = aliases_path(path) if aliases_path(path).exists() else None
    return replace(checked_graph(read_graph(path, aliases=aliases)), is_extracted=True)


def _extract_into(folder: ProjectFolder, corpus: CheckedCorpus, threads: int) -> bool:
    extracted = extract_edges(corpus.documents, threads)
    if not extracted.edges:
        note("graph: no two names share sentences often enough to make one")
        return False
    manifest: dict[str, object] = {"inputs": {"corpus": corpus.survey.fingerprint}}
    with folder.writing(), store.replacing_part(folder.path / _PART, manifest) as draft:
        write_extracted(extracted, draft / _FILE)
        manifest["files"] = _digest(draft / _FILE)
    return True


def _saved_file(folder: ProjectFolder) -> Path:
    return folder.read(_PART, lambda place, _: place / _FILE)


def _digest(graph: Path) -> str:
    files = [path for path in (graph, aliases_path(graph)) if path.exists()]
    return store.fingerprint(path.read_text("latin-1") for path in files)
