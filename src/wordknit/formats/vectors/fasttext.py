"""Reading and writing fastText's `.bin`: its settings, its dictionary, and two matrices.

The first matrix has a row for each word and then one for each bucket of n-grams. The second has the
output vectors. All numbers are little-endian.
"""

import struct
from collections.abc import Iterator, Mapping
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from wordknit import store
from wordknit.errors import InputError, WordknitError, excerpt
from wordknit.formats.files import open_bytes
from wordknit.formats.findings import read_as
from wordknit.formats.vectors.limits import checked_sizes, read_key
from wordknit.nearest import Matrix
from wordknit.settings.words import OF_SUBWORDS
from wordknit.subwords import NgramHasher, NgramTable, SubwordVectors
from wordknit.text.characters import well_formed
from wordknit.vectors import Vectors

MAGIC = b"\xba\x16\x4f\x2f"

_VERSION = 12
_LOSSES = {"hierarchical": 1, "negative": 2, "softmax": 3}
_MODELS = {"cbow": 1, "skipgram": 2, "supervised": 3}
_SETTINGS = ("window", "epochs", "min_count", "negatives", "sample")
_NOT_PRUNED = -1
_LONGEST_NGRAM = 100
_ROWS_AT_ONCE = 16_384

_HEADER = struct.Struct("<4s13id3i2q")
_ENTRY = struct.Struct("<qb")  # after a word and a zero byte: its count, and whether it is a label
_MATRIX = struct.Struct("<?2q")  # whether it is quantised, its rows and its columns


class _Header(NamedTuple):
    magic: bytes
    version: int
    dim: int
    window: int
    epochs: int
    min_count: int
    negatives: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    min_ngram: int
    max_ngram: int
    rate_updates: int
    sample: float
    entries: int
    words: int
    labels: int
    tokens: int
    pruned: int


def read_fasttext(path: Path) -> Vectors:
    read_as("fastText model")
    with open_bytes(path) as raw:
        stream: Any = BufferedReader(raw)
        header = _Header(*_unpacked(_HEADER, stream, path))
        _check_header(header, path)
        words = list(_entries(stream, header.entries, path))[: header.words]
        is_quantised, rows, dim = _unpacked(_MATRIX, stream, path)
        if is_quantised:
            raise _quantised(path)
        if (rows, dim) != (header.words + header.buckets, header.dim):
            raise _damaged(path, "its matrix does not fit its dictionary")
        # Before version 12, a classifier had no n-grams, whatever its settings say.
        is_old = header.version < _VERSION and header.model == _MODELS["supervised"]
        has_ngrams = header.max_ngram > 0 and header.buckets > 0 and not is_old
        matrix = _matrix(stream, rows if has_ngrams else len(words), dim, path)
    # fastText's own models have a few words that end within a character.
    keys = [word.decode(errors="backslashreplace") for word in words]
    own_rows, ngram_rows = matrix[: len(words)], matrix[len(words) :]
    if not has_ngrams:
        return Vectors(keys, own_rows)
    hasher = NgramHasher(header.min_ngram, header.max_ngram, header.buckets)
    ngrams = NgramTable(hasher, np.arange(header.buckets, dtype=np.uint32), ngram_rows)
    for start in range(0, len(words), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        own_rows[block] = ngrams.composed(words[block], own_rows[block])
    return SubwordVectors(keys, own_rows, ngrams)


def _check_header(header: _Header, path: Path) -> None:
    if header.version > _VERSION:
        raise InputError(
            f"{path} is in version {header.version} of fastText's format, and wordknit reads up to "
            f"{_VERSION}.\nGive the .vec file that comes with it."
        )
    if header.pruned != _NOT_PRUNED:
        raise _quantised(path)
    is_sound = 0 < header.words <= header.entries and header.buckets >= 0
    if not is_sound or header.max_ngram > _LONGEST_NGRAM:
        raise _damaged(path, "its header is not that of a model with words")
    checked_sizes(header.words + header.buckets, header.dim, path, "Copy or download it again.")


def _entries(stream: Any, count: int, path: Path) -> Iterator[bytes]:
    for _ in range(count):
        word = read_key(stream, b"\0", path)
        _unpacked(_ENTRY, stream, path)
        yield word[:-1]


def _matrix(stream: Any, rows: int, dim: int, path: Path) -> Matrix:
    matrix = np.empty((rows, dim), "<f4")
    for block in np.split(matrix, range(_ROWS_AT_ONCE, rows, _ROWS_AT_ONCE)):
        if stream.readinto(block) < block.nbytes:
            raise _damaged(path, "it ends within its vectors")
        if not np.isfinite(block).all():
            raise _damaged(path, "it holds values that are no finite numbers")
    return matrix


def _unpacked(layout: struct.Struct, stream: Any, path: Path) -> tuple[Any, ...]:
    if len(data := stream.read(layout.size)) < layout.size:
        raise _damaged(path, "it ends before its vectors")
    return layout.unpack(data)


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is a damaged fastText model: {cause}.\nCopy or download it again.")


def _quantised(path: Path) -> InputError:
    return InputError(
        f"{path} is a quantised fastText model (.ftz), which has lost its exact vectors.\n"
        "Give the .bin or the .vec file that it was made from."
    )


def write_fasttext(
    vectors: Vectors,
    counts: NDArray[np.int64],
    outputs: Matrix,
    settings: Mapping[str, Any],
    path: Path,
) -> None:
    """Write a model, compressed if the name says so. `outputs` has a row for each word."""
    has_ngrams = isinstance(vectors, SubwordVectors)
    header = _Header(
        magic=MAGIC,
        version=_VERSION,
        dim=vectors.dim,
        **{name: settings[name] for name in _SETTINGS},
        **{name: settings[name] if has_ngrams else 0 for name in OF_SUBWORDS},
        loss=_LOSSES[settings["objective"]],
        model=_MODELS[settings["architecture"]],
        word_ngrams=1,
        rate_updates=100,
        entries=len(vectors),
        words=len(vectors),
        labels=0,
        tokens=int(counts.sum()),
        pruned=_NOT_PRUNED,
    )
    with store.replacing_file(path) as draft, xopen(draft, "wb", threads=0) as file:
        file.write(_HEADER.pack(*header))
        for key, count in zip(vectors.keys, counts.tolist(), strict=True):
            file.write(_written(key) + b"\0" + _ENTRY.pack(count, 0))
        file.write(_MATRIX.pack(False, len(vectors) + header.buckets, vectors.dim))
        for block in _input_rows(vectors):
            file.write(np.ascontiguousarray(block, "<f4").data.cast("B"))
        file.write(_MATRIX.pack(False, *outputs.shape))
        file.write(np.ascontiguousarray(outputs, "<f4").data.cast("B"))


def _written(key: str) -> bytes:
    if "\0" in key or well_formed(key) != key:
        raise WordknitError(f"fastText's format cannot hold the word {excerpt(key)}.")
    return key.encode()


def _input_rows(vectors: Vectors) -> Iterator[Matrix]:
    """The format has a row for every bucket, used or not."""
    if not isinstance(vectors, SubwordVectors):
        yield vectors.matrix
        return
    yield vectors.own_rows()
    hasher, used, matrix = vectors.ngrams
    for start in range(0, hasher.buckets, _ROWS_AT_ONCE):
        block = np.zeros((min(_ROWS_AT_ONCE, hasher.buckets - start), vectors.dim), np.float32)
        rows = slice(*np.searchsorted(used, [start, start + len(block)]))
        block[used[rows] - start] = matrix[rows]
        yield block
