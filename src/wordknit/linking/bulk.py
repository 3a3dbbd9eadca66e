"""Linking a corpus on several cores."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from wordknit.corpus import Document
from wordknit.linking.linker import Linker, Mention
from wordknit.linking.saving import load_linker, pieces_of, save_linker
from wordknit.runtime.batches import batches_of
from wordknit.runtime.garbage import collector_paused
from wordknit.runtime.workers import with_helpers

Linked: TypeAlias = tuple[Document, list[Mention]]
_Found: TypeAlias = Sequence[Sequence[tuple[int, int, str, str, float]]]

_BATCH = 200_000  # characters
_CHARACTERS_WITHOUT_HELP = 3_000_000  # a smaller corpus is done before a helper would have started


def link_documents(linker: Linker, documents: Iterable[Document], cores: int) -> Iterator[Linked]:
    """Yield each document with its mentions, in order."""
    waiting, characters = iter(documents), 0
    for document in waiting:
        if cores > 1 and characters >= _CHARACTERS_WITHOUT_HELP:
            yield from _on_several_cores(linker, chain([document], waiting), cores)
            return
        yield document, linker.link(document.text, document.entity)
        characters += len(document.text)


def _on_several_cores(
    linker: Linker, documents: Iterable[Document], cores: int
) -> Iterator[Linked]:
    with TemporaryDirectory(prefix="wordknit-", ignore_cleanup_errors=True) as folder:
        save_linker(linker, Path(folder))
        results = with_helpers(
            batches_of(documents, lambda document: len(document.text), _BATCH),
            cores,
            task="linking",
            here=partial(_linked, linker),
            there=partial(_help, Path(folder), tuple(pieces_of(linker)), linker.threshold),
            scratch=folder,
        )
        with closing(results):
            for batch, found in results:
                yield from zip(batch, _as_mentions(found), strict=True)


@collector_paused()
def _linked(linker: Linker, batch: list[Document]) -> _Found:
    return [linker.link(document.text, document.entity) for document in batch]


@collector_paused()
def _as_mentions(found: _Found) -> list[list[Mention]]:
    return [list(map(Mention._make, own)) for own in found]


@collector_paused()
def _help(folder: Path, holds: tuple[str, ...], threshold: float, batch: list[Document]) -> _Found:
    """Return plain tuples, which pickle far quicker."""
    linker = _loaded(folder, holds, threshold)
    gc.freeze()  # loky collects every second, and would search all the names each time
    return [[mention[:] for mention in own] for own in _linked(linker, batch)]


@cache
def _loaded(folder: Path, holds: tuple[str, ...], threshold: float) -> Linker:
    return load_linker(folder, {"holds": holds, "settings": {"threshold": threshold}})
