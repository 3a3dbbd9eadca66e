"""The word2vec text format: a line of counts, then a key and its numbers on each line."""

import re
from pathlib import Path

from xopen import xopen

from wordknit import store
from wordknit.errors import WordknitError, excerpt
from wordknit.vectors import Vectors

_SPACE = re.compile(r"\s")


def write_word2vec(vectors: Vectors, path: Path, *, underscores: bool = False) -> None:
    """Write `vectors`, compressed if the name says so. Nine digits keep every float32 exact."""
    keys = _writable_keys(vectors.keys, underscores)
    numbers = " %.9g" * vectors.dim + "\n"
    with store.replacing_file(path) as draft, xopen(draft, "wt", threads=0, newline="\n") as file:
        file.write(f"{len(vectors)} {vectors.dim}\n")
        for key, row in zip(keys, vectors.matrix, strict=True):
            file.write(key + numbers % tuple(row.tolist()))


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
        if originals.setdefault(written, key) != key:
            raise WordknitError(
                f"The keys {excerpt(originals[written])} and {excerpt(key)} would both be written "
                f"as {excerpt(written)}.\nRename one of them and train again."
            )
    return list(originals)
