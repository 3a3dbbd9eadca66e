"""A project's vectors, encoder and tasks, in the forms that other tools load."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from wordknit import store
from wordknit.entities.features import features_of, word_features
from wordknit.entities.features.table import FeatureTable
from wordknit.errors import ProjectError, SettingsError
from wordknit.formats.files import PARQUET_TYPES, file_type
from wordknit.formats.vectors.fasttext import write_fasttext
from wordknit.formats.vectors.tables import (
    PROJECTOR_LAYOUT,
    write_csv,
    write_parquet,
    write_projector,
)
from wordknit.formats.vectors.word2vec import write_word2vec
from wordknit.linking.redaction import redacted
from wordknit.linking.saving import BUNDLE_FILES, BUNDLE_MARKER, save_bundle
from wordknit.overwrite import FolderLayout, guarded_files, guarded_folder
from wordknit.progress import note, warn
from wordknit.project.disclosure import (
    TEXT_FILE,
    Disclosure,
    graph_text,
    left_out_of,
    network_text,
    write_text_file,
)
from wordknit.project.folder import ProjectFolder
from wordknit.project.model_card import model_card
from wordknit.project.networks import NETWORK_FILES, read_network
from wordknit.project.tasks import knowledge_of, saved_task
from wordknit.project_layout import EXTRACTED
from wordknit.vectors import Vectors
from wordknit.words.model import WordModel

TableFormat: TypeAlias = Literal["word2vec", "word2vec-binary", "parquet", "csv", "projector"]
Format: TypeAlias = TableFormat | Literal["fasttext", "transformers", "onnx"]

_BY_ENDING: dict[str, TableFormat] = {".csv": "csv", ".bin": "word2vec-binary"}
_BY_ENDING |= dict.fromkeys(PARQUET_TYPES, "parquet")
_CARD = "README.md"
_MODULES, SENTENCE_MODULE_SETTINGS = "modules.json", "graph_encoder.json"
_GRAPH_WEIGHT = 0.5
_ONNX_FILES = "model.onnx*", "ngrams.npy"
_MODEL_LAYOUT = FolderLayout(
    BUNDLE_MARKER,
    (
        *NETWORK_FILES,
        *_ONNX_FILES,
        _MODULES,
        SENTENCE_MODULE_SETTINGS,
        _CARD,
        TEXT_FILE,
        *BUNDLE_FILES,
    ),
)


def format_for(folder: ProjectFolder, table: str, path: Path) -> Format:
    """Return the format that a path's ending stands for, or else the usual one."""
    if file_type(path) == ".onnx":
        return "onnx"
    is_bin = table == "words" and file_type(path) == ".bin"
    if is_bin and folder.manifest("words")["settings"].get("subwords"):
        return "fasttext"
    return "transformers" if table == "encoder" else _BY_ENDING.get(file_type(path), "word2vec")


def export_table(
    vectors: Vectors,
    title: str,
    path: Path,
    format: Format,
    underscores: bool,
    overwrite: bool,
) -> None:
    if format not in (known := get_args(TableFormat)):
        raise SettingsError(
            f"format must be one of {', '.join(known)} or fasttext, not {format!r}."
        )
    if format == "projector":
        with guarded_folder(path, PROJECTOR_LAYOUT, overwrite) as draft:
            write_projector(vectors, draft, title)
        return
    with guarded_files([path], overwrite):
        if format == "parquet":
            write_parquet(vectors, path)
        elif format == "csv":
            write_csv(vectors, path)
        else:
            is_binary = format == "word2vec-binary"
            write_word2vec(vectors, path, binary=is_binary, underscores=underscores)


def export_fasttext(model: WordModel, path: Path, overwrite: bool) -> None:
    """fastText builds a tree of its own, so a hierarchical model's outputs would not fit it."""
    outputs = model.output_matrix if model.tree is None else np.zeros_like(model.vectors.matrix)
    with guarded_files([path], overwrite):
        write_fasttext(model.vectors, model.counts, outputs, model.settings, path)


def export_model(
    folder: ProjectFolder,
    task: str | None,
    path: Path,
    overwrite: bool,
    allow_extracted: bool,
    onnx: Literal["float32", "int8"] | None = None,
) -> Disclosure:
    """Write the weights and the graph, but none of the user's text: an export is for sharing."""
    part = "encoder" if task is None else saved_task(folder, task)
    pointer = folder.pointer(part)
    for version in pointer.versions():
        folder.check_is_whole(version)
    network = folder.read_version(pointer.version, lambda place, _: read_network(place))
    manifest = folder.manifest_of(pointer.version)
    linker, table = knowledge_of(folder, part, pointer)
    is_extracted = any(folder.manifest_of(name).get("extracted") for name in pointer.versions())
    if is_extracted and not allow_extracted:
        raise ProjectError(
            "This model's graph was extracted from the corpus, so its names are the corpus's own "
            f"words, and an export would hold them all.\nRead {_graph_files(folder)} and the "
            "aliases beside it. If they may be shared, add --allow-extracted."
        )
    reading = {
        "max_length": manifest["settings"]["max_length"] if task else None,
        "foreign_ids": manifest.get("foreign_ids", False),
    } | ({"task": task, "scorer": manifest["scorer"]} if task else {})
    with guarded_folder(path, _MODEL_LAYOUT, overwrite) as draft:
        shared = linker and redacted(linker, bool(word_features(features_of(manifest))))
        network.copy_to(draft, with_weights=not onnx)
        if onnx:
            _write_onnx(network.folder, bool(task), table, draft, onnx == "int8")
        if table is not None:
            _write_sentence_module(draft, isinstance(table, FeatureTable), manifest)
        save_bundle(draft, shared, table, reading)
        texts = list(graph_text(shared, table) if shared and table else ())
        texts += network_text(network.config, network.ngrams, task)
        disclosure = Disclosure(write_text_file(texts, draft), left_out_of(linker, shared))
        card = model_card(network.config, manifest, table, disclosure, is_extracted, bool(onnx))
        (draft / _CARD).write_text(card, encoding="utf-8")
    if network.ngrams:
        warn(f"ZEN's n-grams come from your text. Read {path / TEXT_FILE} before you share it.")
    return disclosure


def _write_onnx(saved: Path, is_task: bool, table: Vectors | None, draft: Path, int8: bool) -> None:
    from wordknit.encoder.onnx_export import write_onnx
    from wordknit.encoder.saving import load_network

    note("export: tracing the network")
    error = write_onnx(
        *load_network("task" if is_task else "body", saved, None, table), draft, int8
    )
    note(f"export: on random inputs, its outputs are within {100 * error:.2g}% of PyTorch's")


def _write_sentence_module(draft: Path, has_features: bool, manifest: Mapping[str, Any]) -> None:
    """Without these, sentence-transformers would load ERNIE as a network that needs no linker."""
    module = "wordknit.integrations.sentence_transformers.GraphEncoder"
    store.write_json(draft / _MODULES, [{"idx": 0, "name": "0", "path": "", "type": module}])
    # A network that was never trained gives its base's vectors, whatever the entities.
    weight = _GRAPH_WEIGHT * (has_features and manifest["settings"].get("steps") == 0)
    store.write_json(draft / SENTENCE_MODULE_SETTINGS, {"graph_weight": weight})


def _graph_files(folder: ProjectFolder) -> str:
    paths = [path for given in folder.state.recipe.all_of("graph") for path in given.paths]
    return ", ".join(map(str, paths or [folder.path / EXTRACTED / "graph.tsv"]))
