"""Linking a corpus on several cores, and across the processes of a cluster."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from wordknit import store
from wordknit.corpus import Document, shard_of
from wordknit.linking.linker import CHARACTERS_AT_ONCE, Linker
from wordknit.linking.mentions.spans import Linked, Mention
from wordknit.linking.saving import load_linker, minimal_manifest, save_linker
from wordknit.runtime.batches import batches_of
from wordknit.runtime.context import Runtime
from wordknit.runtime.memory import collector_paused
from wordknit.runtime.workers import map_in_workers

_BatchLinks: TypeAlias = Sequence[Sequence[tuple[int, int, str, str, float, tuple[str, ...]]]]

_BATCH = 200_000  # characters
_CHARACTERS_WITHOUT_HELP = 3_000_000  # a smaller corpus is done before a helper would have started
_CHARACTERS_PER_ALIAS = 3  # could be linked while it is saved and loaded for the helper
_DOCUMENTS_AT_ONCE = 1_000


def link_documents(linker: Linker, documents: Iterable[Document], cores: int) -> Iterator[Linked]:
    """Yield each document with its mentions, in order."""
    batches, characters = batches_of(documents, _size, CHARACTERS_AT_ONCE), 0
    alone = _CHARACTERS_WITHOUT_HELP + _CHARACTERS_PER_ALIAS * len(linker.aliases)
    for batch in batches:
        if cores > 1 and characters >= alone:
            yield from _on_several_cores(linker, chain(batch, chain.from_iterable(batches)), cores)
            return
        yield from zip(batch, _link_batch(linker, batch), strict=True)
        characters += sum(map(_size, batch))


def link_across_cluster(
    linker: Linker, documents: Iterable[Document], runtime: Runtime
) -> Iterator[Linked]:
    """Link a shard in each process, and yield the documents of all the shards in each."""
    cluster = runtime.cluster
    linked = link_documents(linker, shard_of(iter(documents), cluster), runtime.threads)
    if cluster.size == 1:
        yield from linked
        return
    # The texts are sent too, since a time budget stops each process at another document.
    fields = ((read.text, read.entity, read.mentions, found) for read, found in linked)
    for text, entity, given, found in cluster.interleave(fields, _DOCUMENTS_AT_ONCE):
        mentions = [Mention._make([*link, tuple(types)]) for *link, types in found]
        yield Document(text, entity, list(map(tuple, given))), mentions


def _on_several_cores(
    linker: Linker, documents: Iterable[Document], cores: int
) -> Iterator[Linked]:
    with TemporaryDirectory(prefix="wordknit-", ignore_cleanup_errors=True) as folder:
        save_linker(linker, Path(folder))
        store.write_json(Path(folder, store.MANIFEST), minimal_manifest(linker))
        results = map_in_workers(
            batches_of(documents, _size, _BATCH),
            cores,
            task="linking",
            here=partial(_link_batch, linker),
            there=partial(_link_batch_in_helper, Path(folder)),
            scratch=folder,
        )
        with closing(results):
            for batch, found in results:
                with collector_paused():
                    mentions = [list(map(Mention._make, links)) for links in found]
                yield from zip(batch, mentions, strict=True)


@collector_paused()
def _link_batch(linker: Linker, batch: list[Document]) -> list[list[Mention]]:
    return list(linker.link_each((document.text, document.entity) for document in batch))


def _size(document: Document) -> int:
    return len(document.text) + 1


@collector_paused()
def _link_batch_in_helper(folder: Path, batch: list[Document]) -> _BatchLinks:
    """Return plain tuples, which pickle far quicker."""
    linker = _load_once(folder)
    gc.freeze()  # loky collects every second, and would search all the names each time
    return [[mention[:] for mention in mentions] for mentions in _link_batch(linker, batch)]


@cache
def _load_once(folder: Path) -> Linker:
    return load_linker(folder, store.read_json(folder / store.MANIFEST))
