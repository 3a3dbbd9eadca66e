"""A trained word2vec model: its input and output vectors, its queries and its saved form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordknit import store
from wordknit.errors import SettingsError
from wordknit.formats.files import PathLike
from wordknit.formats.readers.judgements import read_analogies, read_pairs
from wordknit.formats.saved import load_folder, save_folder
from wordknit.formats.tables.memory import Rows, source_of
from wordknit.results.scores import AnalogyScores, SimilarityScores
from wordknit.subwords import NgramHasher, NgramTable, SubwordVectors
from wordknit.text.characters import fold, is_chinese, simplified, well_formed
from wordknit.text.tokens import LONGEST_PHRASE, PHRASE_JOINER, tokenize
from wordknit.vectors import Vectors, load_vectors, save_vectors
from wordknit.words.evaluation import score_analogies, score_pairs
from wordknit.words.huffman import Tree, leaf_probabilities

_WORDS_FOR_CASE = 200


@dataclass(frozen=True, eq=False)
class WordModel:
    vectors: Vectors  # the input vectors, the most frequent word first
    counts: NDArray[np.int64] = field(repr=False)
    output_matrix: NDArray[np.float32] = field(repr=False)  # of the words, or the tree's nodes
    settings: dict[str, Any]  # with the values chosen for this corpus filled in
    losses: list[float] = field(repr=False)  # per epoch, the mean for a predicted word
    tree: Tree | None = field(default=None, repr=False)  # of a hierarchical model
    phrases: list[list[str]] = field(default_factory=list, repr=False)
    asked: dict[str, Any] = field(default_factory=dict, repr=False)  # as the user set them

    def context_probabilities(self, *words: str) -> NDArray[np.float64]:
        """Return the probability that each of `vectors.keys` stands near a word.

        CBOW takes several words too, and then gives the probability of standing amid them.
        """
        if self.settings["objective"] == "negative":
            raise SettingsError(
                "Negative sampling gives no probabilities. "
                "Train with words.objective=hierarchical or words.objective=softmax."
            )
        if not words or (len(words) > 1 and self.settings["architecture"] != "cbow"):
            raise SettingsError(f"Give one word, not {len(words)}. Only CBOW takes several.")
        hidden = np.mean([self.vectors[spelling_of(self, word) or word] for word in words], axis=0)
        scores = (self.output_matrix @ hidden).astype(np.float64)
        if self.tree is not None:
            return leaf_probabilities(self.tree, scores)
        probabilities: NDArray[np.float64] = np.exp(scores - np.logaddexp.reduce(scores))
        return probabilities

    def evaluate(
        self,
        *,
        pairs: Rows | None = None,
        analogies: Rows | None = None,
        encoding: str = "utf-8",
        columns: Mapping[str, str] | None = None,
    ) -> SimilarityScores | AnalogyScores:
        """Score the vectors on word pairs with scores, or on analogies."""
        if pairs is not None and analogies is None:
            path = source_of(pairs)
            rated = read_pairs(path, encoding, columns)
            return score_pairs(self.vectors, partial(spelling_of, self), rated)
        if analogies is not None and pairs is None:
            path = source_of(analogies)
            asked = read_analogies(path, encoding, columns)
            return score_analogies(self.vectors, partial(find_word, self), asked)
        raise SettingsError("Give one file to evaluate on: either --pairs or --analogies.")

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a folder that `WordModel.load` reads. It holds the corpus's vocabulary."""
        facts = {"settings": self.settings, "losses": self.losses, "asked": self.asked}
        save_folder(path, "WordModel", facts, partial(save_words, self), overwrite)

    @staticmethod
    def load(path: PathLike) -> "WordModel":
        return load_folder(path, "WordModel", load_words)


def find_word(model: WordModel, written: str) -> str | None:
    """Return the key of a word or phrase, which may differ as training changed the text."""
    simplify = model.settings.get("simplify", False)
    folded = well_formed(fold(written.strip()))
    spellings = [written, folded, simplified(folded)] if simplify else [written, folded]
    if model.phrases and len(tokens := tokenize(folded, simplify=simplify)) > 1:
        spellings.append(PHRASE_JOINER.join(tokens))
    return next((key for key in spellings if key in model.vectors), None)


def spelling_of(model: WordModel, written: str) -> str | None:
    """Return what `model.vectors` has a vector for: a key, or with subwords any one word."""
    if (key := find_word(model, written)) or not isinstance(model.vectors, SubwordVectors):
        return key
    tokens = tokenize(well_formed(written), simplify=model.settings.get("simplify", False))
    if any(str(key) != str(key).lower() for key in model.vectors.keys[:_WORDS_FOR_CASE]):
        tokens = written.split()  # it was trained on the user's own tokens
    # Chinese is written without spaces, and an unknown word of it may be cut into several.
    word = (PHRASE_JOINER if model.phrases else "").join(tokens)
    most = LONGEST_PHRASE if model.phrases or is_chinese(written) else 1
    return word if 0 < len(tokens) <= most and model.vectors.unseen(word) is not None else None


def save_words(model: WordModel, folder: Path) -> None:
    save_vectors(model.vectors, folder, "words")
    store.write_array(folder / "counts.npy", model.counts)
    store.write_array(folder / "outputs.npy", model.output_matrix)
    if model.tree is not None:
        store.write_array(folder / "tree.npy", model.tree)
    if isinstance(model.vectors, SubwordVectors):
        store.write_array(folder / "buckets.npy", model.vectors.ngrams.used)
        store.write_array(folder / "ngrams.npy", model.vectors.ngrams.matrix)
    if model.phrases:
        store.write_json(folder / "phrases.json", model.phrases)


def load_words(folder: Path, manifest: dict[str, Any]) -> WordModel:
    settings, vectors = manifest["settings"], load_vectors(folder, "words")
    is_hierarchical, phrases = settings["objective"] == "hierarchical", folder / "phrases.json"
    if settings.get("subwords"):
        hasher = NgramHasher(settings["min_ngram"], settings["max_ngram"], settings["buckets"])
        used, matrix = (store.read_array(folder / name) for name in ("buckets.npy", "ngrams.npy"))
        vectors = SubwordVectors(vectors.keys, vectors.matrix, NgramTable(hasher, used, matrix))
    return WordModel(
        vectors,
        store.read_array(folder / "counts.npy"),
        store.read_array(folder / "outputs.npy"),
        settings,
        manifest["losses"],
        store.read_array(folder / "tree.npy") if is_hierarchical else None,
        store.read_json(phrases) if phrases.exists() else [],
        store.asked_so_far(manifest),
    )
