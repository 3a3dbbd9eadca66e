"""Reading and writing vectors in word2vec's text and binary formats, which GloVe's resembles."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedReader
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from xopen import xopen

from wordknit import store
from wordknit.errors import InputError, WordknitError, excerpt
from wordknit.formats.files import PathLike, existing_paths, file_type, open_bytes, read_lines
from wordknit.formats.findings import findings, read_as
from wordknit.formats.vectors.fasttext import MAGIC, read_fasttext
from wordknit.formats.vectors.limits import MOST_DIMENSIONS, checked_sizes, read_key
from wordknit.progress import counted, warn
from wordknit.text.characters import well_formed
from wordknit.vectors import Vectors

_HEADER = re.compile(rb"\s*(\d{1,40})[ \t]+(\d{1,40})[ \t\r]*(?:\n|\Z)")
_NUMBER = re.compile(rb"[-+]?(\d++[.,]?\d*+|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_PRECISE_NUMBER = re.compile(rb"[-+]?\d\.\d{3,}(e[-+]?\d+)?")  # unlike the end of "Web 2.0"
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_SPACE = re.compile(r"\s")
_PICKLE = b"\x80"
_SAMPLE_BYTES = 1 << 21
_SAMPLE_ROWS = 50

_Entry = tuple[str, bytes]  # a key, and its float32 values


def read_vectors(path: PathLike, *, encoding: str = "utf-8") -> Vectors:
    """Read vectors in word2vec's text or binary format or GloVe's, or a fastText model."""
    [file] = existing_paths(path)
    with open_bytes(file) as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if sample.startswith(MAGIC):
        return read_fasttext(file)
    if sample.startswith(_PICKLE):
        raise InputError(
            f"{file} is a pickle, which wordknit never opens. "
            "Save it with gensim's save_word2vec_format."
        )
    entries = _binary_entries if _is_binary(sample, file) else _text_entries
    keys, values, repeated = dict[str, None](), bytearray(), []
    for key, row in entries(file, encoding):
        if key in keys:
            repeated.append(key)
        else:
            keys[key] = None
            values += row
    if not keys:
        raise InputError(f"{file} is empty: it holds no vectors.")
    if repeated:
        findings().skipped["vectors of a key that already has one"] = len(repeated)
        warn(
            f"{file} repeats {counted(len(repeated), 'key')}, such as {excerpt(repeated[0])}. "
            "The first vector of each is kept."
        )
    return Vectors(list(keys), np.frombuffer(values, "<f4").reshape(len(keys), -1))


def looks_like_vectors(path: Path, encoding: str) -> bool:
    with open_bytes(path) as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if file_type(path) in (".vec", ".bin") or sample.startswith((MAGIC, _PICKLE)):
        return True
    with suppress(LookupError, UnicodeError):  # the readers tell what is wrong with the encoding
        sample = sample.decode(encoding, "replace").encode()
    first = next(filter(bytes.strip, sample.removeprefix(BOM_UTF8).splitlines()), b"")
    return bool(_HEADER.match(first)) or (_numbers_at_the_end(first) > 1 and b"." in first)


def _is_binary(sample: bytes, path: Path) -> bool:
    """A damaged first row leaves a text file a text file, so that its error names the line."""
    if not (header := _HEADER.match(sample)):
        return False
    rest = sample[header.end() :]
    if _numbers_at_the_end(rest.lstrip(b"\r\n").partition(b"\n")[0]) >= int(header[2]):
        return False
    return file_type(path) == ".bin" or bool(_CONTROL_BYTES.search(rest)) or not _is_wordy(rest)


def _is_wordy(sample: bytes) -> bool:
    """Text is mostly digits, whatever its keys. Of a float's bytes, one in 25 is a digit."""
    return 3 * len(re.findall(rb"[\d.\s]", sample[:4_096])) >= len(sample[:4_096])


def _numbers_at_the_end(row: bytes) -> int:
    fields = _fields(row, MOST_DIMENSIONS + 1)
    after_key = fields if row.startswith(b" ") else fields[1:]
    return sum(1 for _ in takewhile(_NUMBER.fullmatch, reversed(after_key)))


def _text_entries(path: Path, encoding: str) -> Iterator[_Entry]:
    # As bytes, since a key may hold any space but ASCII's.
    lines = enumerate(map(str.encode, read_lines(path, encoding, is_verbatim=True)), 1)
    rows = ((number, line) for number, line in lines if line.strip())
    if not (opening := list(islice(rows, _SAMPLE_ROWS))):
        return
    if header := _HEADER.fullmatch(opening[0][1]):
        read_as("word2vec text")
        promised, dim = checked_sizes(int(header[1]), int(header[2]), path)
        del opening[0]
    else:
        read_as("GloVe text")
        _drop_column_numbers(opening)
        if all(_PRECISE_NUMBER.fullmatch(line.split()[0]) for _, line in opening):
            raise InputError(f"{path} holds numbers alone. Start each row with its key.")
        widths = [_numbers_at_the_end(line) for _, line in opening]
        promised, dim = 0, max(sorted(widths), key=widths.count)
        if not 0 < dim <= MOST_DIMENSIONS:
            raise InputError.at(
                path,
                opening[0][0],
                f"expected a key and up to {MOST_DIMENSIONS:,} numbers, with spaces between, found "
                f"{excerpt(opening[0][1].decode().strip())}.",
            )
    count = 0
    for number, line in chain(opening, rows):
        count += 1
        try:
            yield _entry(line, dim)
        except ValueError as error:
            raise InputError.at(path, number, f"{error}.\nMend the row or remove it.") from None
    if header:
        _check_count(promised, count, path)


def _drop_column_numbers(opening: list[tuple[int, bytes]]) -> None:
    """pandas heads its columns 0, 1, 2, and writes its values with a point."""
    _, *rest = fields = opening[0][1].split()
    for cells in (fields, rest):
        if len(opening) > 1 < len(cells) and cells == [b"%d" % at for at in range(len(cells))]:
            del opening[: b"." in opening[1][1]]
            return


def _fields(row: bytes, most: int) -> list[bytes]:
    """Where tabs part the numbers, a key may end in a number of its own, as "Apollo 11" does."""
    has_tabs = row.strip().count(b"\t") > 1
    return row.rstrip().rsplit(b"\t" if has_tabs else None, most)


def _entry(line: bytes, dim: int) -> _Entry:
    fields = _fields(line, dim)
    key, *numbers = [b"", *fields] if len(fields) == dim and line.startswith(b" ") else fields
    if len(numbers) < dim or any(map(_PRECISE_NUMBER.fullmatch, key.split()[1:][-1:])):
        raise ValueError(f"expected a key and {dim} numbers, found {_numbers_at_the_end(line)}")
    if b"," in line[len(key) :]:
        raise ValueError("the numbers hold commas, and need decimal points with spaces between")
    try:
        with np.errstate(over="ignore"):
            values = np.array(numbers, "<f4")
    except ValueError:
        raise ValueError(f"expected a key and {dim} numbers: {excerpt(line.decode())}") from None
    return key.decode(), _finite(values, key.decode())


def _finite(values: Any, key: str) -> bytes:
    if not np.isfinite(values).all():
        raise ValueError(f"the vector of {excerpt(key)} holds {values[~np.isfinite(values)][0]}")
    return bytes(values)


def _binary_entries(path: Path, encoding: str) -> Iterable[_Entry]:
    read_as("word2vec binary")
    with open_bytes(path) as raw:
        stream: Any = BufferedReader(raw)
        header = next(filter(bytes.strip, stream)).split()
        (promised, dim), count = checked_sizes(int(header[0]), int(header[1]), path), 0
        while written := read_key(stream, b" ", path).lstrip(b"\n"):
            count += 1
            if len(row := stream.read(4 * dim)) < 4 * dim:
                raise InputError(
                    f"{path} is truncated: it ends inside vector {count:,} of {promised:,}.\n"
                    "Copy or download it again."
                )
            try:
                key = written[:-1].decode(encoding)
                yield key, _finite(np.frombuffer(row, "<f4"), key)
            except UnicodeDecodeError:
                problem = f"its key is not {encoding} text. Name the encoding with --encoding"
                raise InputError(f"{path}, vector {count:,}: {problem}.") from None
            except ValueError as error:
                raise InputError(f"{path}, vector {count:,}: {error}.") from None
    _check_count(promised, count, path)


def _check_count(promised: int, count: int, path: Path) -> None:
    if count < promised:
        raise InputError(
            f"{path} is truncated: its first line promises {promised:,} vectors, and it holds "
            f"{count:,}.\nIf you have cut it yourself, correct that line."
        )
    if count > promised:
        warn(f"{path}: its first line promises {promised:,} vectors. All {count:,} are read.")


def write_word2vec(
    vectors: Vectors, path: Path, *, binary: bool = False, underscores: bool = False
) -> None:
    """Write `vectors`, compressed if the name says so. Nine digits keep every float32 exact."""
    keys = _writable_keys(vectors.keys, underscores)
    digits = b" ".join([b"%.9g"] * vectors.dim)
    with store.replacing_file(path) as draft, xopen(draft, "wb", threads=0) as file:
        file.write(b"%d %d\n" % vectors.matrix.shape)
        for key, row in zip(keys, vectors.matrix, strict=True):
            numbers = row.astype("<f4").tobytes() if binary else digits % tuple(row.tolist())
            file.write(b"%b %b\n" % (key.encode(), numbers))


def _writable_keys(keys: list[str], underscores: bool) -> list[str]:
    """The format cannot hold a space in a key. Change one only when asked, and never merge two."""
    originals: dict[str, str] = {}
    for key in keys:
        written = _SPACE.sub("_", key)
        if written != key and not underscores:
            raise WordknitError(
                f"The word2vec format cannot hold the space in the key {excerpt(key)}.\n"
                "Add --underscores to write spaces as underscores."
            )
        if well_formed(key) != key:
            raise WordknitError(f"The key {excerpt(key)} holds half a character. Rename it.")
        if written in originals:
            raise WordknitError(
                f"The keys {excerpt(originals[written])} and {excerpt(key)} would both be written "
                f"as {excerpt(written)}.\nRename one of them and train again."
            )
        originals[written] = key
    return list(originals)
