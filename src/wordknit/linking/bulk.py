"""Linking a corpus on several cores. The helpers are processes, since linking holds the GIL."""

import gc
import os
import shutil
import signal
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from functools import cache
from itertools import chain
from multiprocessing import resource_tracker
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from wordknit.compute.collector import collector_paused
from wordknit.corpus import Document
from wordknit.errors import WordknitError
from wordknit.linking.linker import Linker, Mention
from wordknit.linking.saving import load_linker, pieces_of, save_linker

Linked: TypeAlias = tuple[Document, list[Mention]]
_Fields: TypeAlias = list[list[tuple[int, int, str, str, float]]]  # plain tuples pickle far quicker

_BATCH = 200_000  # characters
_CHARACTERS_WITHOUT_HELP = 3_000_000  # a smaller corpus is done before a helper would have started
_MOST_HELPERS = 7  # each holds a copy of the names
_BATCHES_PER_HELPER = 3
_MOST_WAITING = 64
_IDLE_SECONDS = 60  # then a helper ends, and starts again if it is needed


def link_documents(linker: Linker, documents: Iterable[Document], cores: int) -> Iterator[Linked]:
    """Yield each document with its mentions, in order."""
    waiting, helpers = iter(documents), min(cores - 1, _MOST_HELPERS)
    characters = 0
    for document in waiting:
        if helpers and characters >= _CHARACTERS_WITHOUT_HELP:
            yield from _with_helpers(linker, _batches(chain([document], waiting)), helpers)
            return
        yield document, linker.link(document.text, document.entity)
        characters += len(document.text)


def _with_helpers(
    linker: Linker, batches: Iterable[list[Document]], helpers: int
) -> Iterator[Linked]:
    """Keep the helpers supplied, and link a batch here whenever they all are."""
    from loky import ProcessPoolExecutor  # unlike the standard one, it never reruns a user's script

    ordered: deque[tuple[list[Document], Future[_Fields] | list[list[Mention]]]] = deque()
    with TemporaryDirectory(prefix="wordknit-", ignore_cleanup_errors=True) as folder:
        save_linker(linker, Path(folder))
        saved = Path(folder), tuple(pieces_of(linker)), linker.threshold
        pool = ProcessPoolExecutor(
            helpers,
            timeout=_IDLE_SECONDS,
            initializer=_start_helper,
            initargs=(os.getpid(), folder),
            env={"OPENBLAS_NUM_THREADS": "1"},
        )
        try:
            for batch in batches:
                if sum(_is_running(work) for _, work in ordered) < _BATCHES_PER_HELPER * helpers:
                    with _deaf_children():
                        ordered.append((batch, pool.submit(_help, saved, batch)))
                else:
                    ordered.append((batch, _linked(linker, batch)))
                while ordered and (len(ordered) > _MOST_WAITING or not _is_running(ordered[0][1])):
                    yield from _finished(*ordered.popleft())
            while ordered:
                yield from _finished(*ordered.popleft())
        except BrokenExecutor:
            raise WordknitError(
                "A process that helped with linking was killed, perhaps for lack of memory.\n"
                "Each holds a copy of the names, so give fewer --threads."
            ) from None
        finally:
            pool.shutdown(kill_workers=bool(ordered))


@contextmanager
def _deaf_children() -> Iterator[None]:
    """A helper that is still starting would answer Ctrl-C with a traceback. It inherits a mask."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # starting it later would clear the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, characters = [], 0
    for document in documents:
        batch.append(document)
        if (characters := characters + len(document.text)) >= _BATCH:
            yield batch
            batch, characters = [], 0
    yield batch


def _is_running(work: object) -> bool:
    return isinstance(work, Future) and not work.done()


@collector_paused()
def _linked(linker: Linker, batch: list[Document]) -> list[list[Mention]]:
    return [linker.link(document.text, document.entity) for document in batch]


@collector_paused()
def _finished(
    batch: list[Document], work: Future[_Fields] | list[list[Mention]]
) -> Iterator[Linked]:
    if isinstance(work, Future):
        work = [list(map(Mention._make, own)) for own in work.result()]
    return zip(batch, work, strict=True)


def _start_helper(parent: int, folder: str) -> None:
    """Leave Ctrl-C to the parent, and do not outlive one that is killed."""

    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere a launcher may stand between the two
        threading.Thread(target=end_with_parent, daemon=True).start()


@collector_paused()
def _help(saved: tuple[Path, tuple[str, ...], float], batch: list[Document]) -> _Fields:
    linker = _loaded(*saved)
    gc.freeze()  # loky collects every second, and would search all the names each time
    return [[mention[:] for mention in own] for own in _linked(linker, batch)]


@cache
def _loaded(folder: Path, holds: tuple[str, ...], threshold: float) -> Linker:
    return load_linker(folder, {"holds": holds, "settings": {"threshold": threshold}})
