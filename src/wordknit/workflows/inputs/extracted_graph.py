"""The graph that `train` extracts from the corpus when it is given none. The user may edit it."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wordknit import store
from wordknit.corpus import CheckedCorpus
from wordknit.errors import reporting_damage
from wordknit.formats.graphs.extracted import aliases_path, write_extracted
from wordknit.formats.readers.graphs import read_graph
from wordknit.graph import Graph
from wordknit.linking.extraction.pipeline import extract_edges
from wordknit.progress import note
from wordknit.project.folder import ProjectFolder
from wordknit.project.writer import writing
from wordknit.project_layout import EXTRACTED
from wordknit.runtime.context import Runtime

_FILE = "graph.tsv"


def read_or_extract(
    folder: ProjectFolder,
    corpus: Callable[[], CheckedCorpus] | None,
    runtime: Runtime,
    is_dry_run: bool,
) -> Graph | None:
    """Return the project's extracted graph, unless it was trained on one of the user's.

    Without a `corpus`, the files stay as they are.
    """
    trained = [folder.pointer(part) for part in ("entities", "linker") if folder.has(part)]
    whole = [pointer.version for pointer in trained if folder.is_whole(pointer.version)]
    if not all(folder.manifest_of(version).get("extracted") for version in whole):
        return None
    is_edited = (saved := _manifest(folder)) and saved["files"] != digest(folder)
    text = corpus() if corpus and not is_edited else None
    cluster = runtime.cluster
    cluster.barrier()  # all have looked
    with cluster.leader_first():
        saved, path = _manifest(folder), _graph_folder(folder) / _FILE
        if is_edited:
            note(f"graph: using {path} as you have edited it")
        elif text and (not saved or saved["inputs"]["corpus"] != text.survey.fingerprint):
            return _extract(folder, text, runtime, is_dry_run) if cluster.is_leader else None
        return _read(path)


def digest(folder: ProjectFolder) -> str:
    """Return the digest of the graph's files as they are now, or "" if there are none."""
    path = _graph_folder(folder) / _FILE
    return _digest(path) if path.exists() else ""


def _extract(
    folder: ProjectFolder, corpus: CheckedCorpus, runtime: Runtime, is_dry_run: bool
) -> Graph | None:
    note("graph: none was given, so one is extracted from the corpus (none with --only words)")
    found = extract_edges(corpus.documents, runtime.threads)
    if not found.edges:
        note("graph: no two names share sentences often enough to make one")
        return None
    if is_dry_run:
        with TemporaryDirectory() as scratch:
            write_extracted(found, Path(scratch, _FILE))
            return _read(Path(scratch, _FILE))
    place = folder.path / EXTRACTED
    manifest: dict[str, object] = {"inputs": {"corpus": corpus.survey.fingerprint}}
    with writing(folder, "train"), store.replacing_folder(place, manifest) as draft:
        write_extracted(found, draft / _FILE)
        manifest["files"] = _digest(draft / _FILE)
    note(f"graph: saved as {place / _FILE}, which you can edit and train on again")
    return _read(place / _FILE)


def _graph_folder(folder: ProjectFolder) -> Path:
    place = store.find_folder(folder.path / EXTRACTED) or folder.path / EXTRACTED
    folder.check_stays_inside([place, *place.glob("*")])
    return place


def _manifest(folder: ProjectFolder) -> dict[str, Any] | None:
    if not (place := _graph_folder(folder)).joinpath(_FILE).exists():
        return None
    with reporting_damage(f"{place} is damaged", "Move that folder away to extract anew."):
        return store.read_versioned(place / store.MANIFEST)


def _read(path: Path) -> Graph:
    return read_graph(path, aliases=aliases_path(path) if aliases_path(path).exists() else None)


def _digest(graph: Path) -> str:
    files = [path for path in (graph, aliases_path(graph)) if path.exists()]
    return store.fingerprint(path.read_text("latin-1") for path in files)
