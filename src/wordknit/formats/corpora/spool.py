"""Keeping on disk what was slow to read, for the later passes over it."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[Path, list[tuple[int, int]]] = {}  # each batch's start and size

    def through(self, source: Path, batches: Iterable[Any]) -> Iterator[Any]:
        """Yield `batches`, of JSON's types. Once a pass has reached their end, yield its copies."""
        if source in self._places:
            for start, size in self._places[source]:
                self._file.seek(start)
                yield json.loads(zlib.decompress(self._file.read(size)))
            return
        places = []
        for batch in batches:
            packed = zlib.compress(json.dumps(batch).encode(), level=1)
            places.append((self._file.seek(0, os.SEEK_END), self._file.write(packed)))
            yield batch
        self._places[source] = places
