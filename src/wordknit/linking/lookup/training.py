"""Contrastive training of the encoder: two aliases of an entity against the rest of the batch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from wordknit.kernels.jit import kernel
from wordknit.kernels.random import new_key, random_bits
from wordknit.linking.candidates.aliases import Alias, Aliases
from wordknit.linking.lookup.bags import letter_bags, ngram_bags, normal_form, word_bags
from wordknit.linking.lookup.encoder import Encoder, add_untrained
from wordknit.linking.lookup.rows import DIM, Floats, add_row
from wordknit.text.numbering import Bags

_MOST_ALIASES = 200_000  # of a larger graph, a sample of the entities is learned from
_MOST_ROWS = 65_536
_MOST_PAIRS = 80_000  # in an epoch
_FEWEST_ENTITIES = 2  # that share an n-gram which has a row
_EPOCHS = 10
_BATCH = 1024
_LEARNING_RATE = 0.1
_TEMPERATURE = 0.1
_DROPOUT = 0.1  # of n-grams, which stands in for typos


class _Data(NamedTuple):
    texts: Bags  # of words
    words: Bags  # of n-grams
    rows: NDArray[np.int32]  # in the table, of each of those n-grams, or -1


def train_encoder(aliases: Sequence[Alias], seed: int, learn: bool) -> Encoder:
    generator = np.random.default_rng(seed)
    aliases = _sample(aliases, generator)
    entities = np.unique([alias.entity for alias in aliases], return_inverse=True)[1]
    texts, vocabulary = word_bags(normal_form(alias.text) for alias in aliases)
    words = ngram_bags(letter_bags(vocabulary))
    hashes, columns = np.unique(words.members, return_inverse=True)
    counts = _entity_counts(
        entities, texts, Bags(columns.astype(np.uint32), words.starts), len(hashes)
    )

    commonest = np.argsort(-counts, kind="stable")[:_MOST_ROWS]
    kept = np.sort(commonest[counts[commonest] >= _FEWEST_ENTITIES])
    size = entities.max(initial=0) + 10  # in a tiny graph, to be shared says little
    weights = (np.log(1 + size / counts[kept]) / np.log(1 + size)).astype(np.float32)
    table = np.zeros((len(kept), DIM), np.float32)
    _initialise(table, hashes[kept])
    table *= weights[:, None]
    if learn:
        rows = np.full(len(hashes), -1, np.int32)
        rows[kept] = np.arange(len(kept))
        _learn(table, _Data(texts, words, rows[columns]), entities, generator)
    scales = np.abs(table).max(axis=1) / np.float32(127)
    return Encoder(hashes[kept], np.rint(table / scales[:, None]).astype(np.int8), scales)


def _sample(aliases: Sequence[Alias], generator: np.random.Generator) -> Sequence[Alias]:
    if len(aliases) <= _MOST_ALIASES:
        return aliases
    entities = np.asarray(Aliases.of(aliases).entities)
    order = np.argsort(generator.permutation(entities.max() + 1)[entities], kind="stable")
    return [aliases[position] for position in order[:_MOST_ALIASES].tolist()]


def _entity_counts(
    entities: NDArray[np.intp], texts: Bags, words: Bags, ngrams: int
) -> NDArray[np.intp]:
    """Count the entities that have each n-gram in some alias."""
    owners = np.repeat(entities, np.diff(texts.starts))
    shape = entities.max(initial=0) + 1, len(words.starts) - 1
    has_word = csr_array((np.ones(len(owners), bool), (owners, texts.members)), shape)
    has_ngram = csr_array((np.ones(len(words.members), bool), *words), (shape[1], ngrams))
    return np.bincount((has_word @ has_ngram).indices, minlength=ngrams)


def _learn(
    table: Floats, data: _Data, entities: NDArray[np.intp], generator: np.random.Generator
) -> None:
    texts = _distinct_bags(data.texts, entities)
    owners = entities[texts].astype(np.int32)
    firsts, sizes = np.searchsorted(owners, owners), np.bincount(owners)[owners]
    chances = (sizes > 1) / np.sqrt(sizes)  # or entities with many aliases would fill the batches
    if not chances.any():
        return
    squares = np.full(len(table), 1e-9, np.float32)
    count = min(int(np.count_nonzero(chances)), _MOST_PAIRS)
    for _ in range(_EPOCHS):
        anchors = generator.choice(len(texts), count, p=chances / chances.sum())
        first, size = firsts[anchors], sizes[anchors]
        positives = first + (anchors - first + generator.integers(1, size)) % size
        for start in range(0, len(anchors), _BATCH):
            pairs = slice(start, start + _BATCH)
            batch, key = texts[np.r_[anchors[pairs], positives[pairs]]], new_key(generator)
            vectors = np.zeros((len(batch), DIM), np.float32)
            _forward(table, data, batch, key, vectors)
            gradients = _gradients(vectors, owners[anchors[pairs]])
            _adagrad(table, squares, data, batch, key, gradients)


def _distinct_bags(texts: Bags, entities: NDArray[np.intp]) -> NDArray[np.intp]:
    """Keep one of an entity's aliases that differ only in word order, and sort by entity."""
    marks = np.random.default_rng(0).integers(2**63, size=len(texts.members), dtype=np.uint64)
    sums = np.append(np.uint64(0), marks[texts.members].cumsum())
    keys = np.column_stack([entities, np.diff(sums[texts.starts]).view(np.int64)])
    return np.unique(keys, axis=0, return_index=True)[1]


def _gradients(vectors: Floats, entities: NDArray[np.int32]) -> Floats:
    """Differentiate the symmetric InfoNCE loss. The anchors come first, then their positives."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[:, None] + np.float32(1e-6)
    units = vectors / lengths
    anchors, positives = np.split(units, 2)
    odds = np.exp(anchors / np.float32(_TEMPERATURE) @ positives.T)
    counted = entities[:, None] != entities
    np.fill_diagonal(counted, True)
    odds *= counted
    odds *= 1 / odds.sum(axis=1, keepdims=True) + 1 / odds.sum(axis=0)
    odds[np.diag_indices_from(odds)] -= 2
    gradients: Floats = np.concatenate([odds @ positives, odds.T @ anchors])
    gradients -= units * np.vecdot(gradients, units)[:, None]
    gradients /= lengths
    return gradients


@kernel
def _initialise(table: Floats, hashes: NDArray[np.uint32]) -> None:
    for row in range(len(table)):
        add_untrained(table, row, hashes[row])


@kernel
def _forward(
    table: Floats,
    data: _Data,
    batch: NDArray[np.intp],
    key: np.uint64,
    vectors: Floats,
) -> None:
    draws = 0
    for place, text in enumerate(batch):
        for word in data.texts.members[data.texts.starts[text] : data.texts.starts[text + 1]]:
            for at in range(data.words.starts[word], data.words.starts[word + 1]):
                draws += 1
                if random_bits(key, draws) < _DROPOUT * 2.0**64:
                    continue
                if data.rows[at] < 0:
                    add_untrained(vectors, place, data.words.members[at])
                else:
                    add_row(vectors, place, table, data.rows[at], 1.0)


@kernel
def _adagrad(
    table: Floats,
    squares: Floats,
    data: _Data,
    batch: NDArray[np.intp],
    key: np.uint64,
    gradients: Floats,
) -> None:
    """Update the rows that `_forward` used with the same key. A row has one sum of squares."""
    draws = 0
    for place, text in enumerate(batch):
        square = 0.0
        for column in range(DIM):
            square += gradients[place, column] ** 2 / DIM
        for word in data.texts.members[data.texts.starts[text] : data.texts.starts[text + 1]]:
            for row in data.rows[data.words.starts[word] : data.words.starts[word + 1]]:
                draws += 1
                if row >= 0 and random_bits(key, draws) >= _DROPOUT * 2.0**64:
                    squares[row] += square
                    add_row(table, row, gradients, place, -_LEARNING_RATE / np.sqrt(squares[row]))
