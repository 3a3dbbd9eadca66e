"""The word2vec formats: a line of counts, then each key with its numbers, as text or binary."""

import re
from pathlib import Path

from xopen import xopen

from wordknit import store
from wordknit.errors import WordknitError, excerpt
from wordknit.text.characters import well_formed
from wordknit.vectors import Vectors

_SPACE = re.compile(r"\s")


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
