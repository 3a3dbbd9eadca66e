"""Trained word vectors, and their saved form."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.vectors import Vectors, load_vectors, save_vectors


@dataclass(frozen=True, eq=False)
class WordModel:
    vectors: Vectors  # the most frequent word first
    counts: NDArray[np.int64] = field(repr=False)
    output_matrix: NDArray[np.float32] = field(repr=False)  # v', the words as targets
    settings: dict[str, Any]  # with the values chosen for this corpus filled in
    losses: list[float] = field(repr=False)  # per epoch, the mean over (word, context word) pairs


def save_words(model: WordModel, folder: Path) -> None:
    save_vectors(model.vectors, folder, "words")
    store.write_array(folder / "counts.npy", model.counts)
    store.write_array(folder / "outputs.npy", model.output_matrix)


def load_words(folder: Path, manifest: dict[str, Any]) -> WordModel:
    return WordModel(
        load_vectors(folder, "words"),
        store.read_array(folder / "counts.npy"),
        store.read_array(folder / "outputs.npy"),
        manifest["settings"],
        manifest["losses"],
    )
