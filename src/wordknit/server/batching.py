"""Dynamic batching: the texts of concurrent requests share the encoder's forward passes."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from typing import NamedTuple

from wordknit.inference.encoding import SUBWORDS_READ_AHEAD, Encoder, Encoding, batches_by_length
from wordknit.inference.inputs import LinkedText

_SECONDS_IN_HALVES = 1.0  # then predictions get a turn


class _Pending(NamedTuple):
    linked: LinkedText
    future: Future[Encoding]


class DynamicBatcher:
    """Each pass takes the text that has waited longest, and those of about its length.

    No text waits for a batch to fill: they queue only while the network is busy. Those left behind
    are joined by more of their length, so batches are fuller than if each pass took all.

    A lone batch runs on `worker`, with all of torch's threads. A backlog goes to `halves`, two
    workers with half each: threads that share a pass all stall if the event loop takes one's core.
    """

    def __init__(self, encoder: Encoder, worker: Executor, halves: Executor | None) -> None:
        self._encoder, self._worker, self._halves = encoder, worker, halves
        self._unread = deque[tuple[str, Future[Encoding]]]()
        self._waiting: list[_Pending] = []  # oldest first
        self._choosing = threading.Lock()
        self._scheduling, self._is_scheduled = threading.Lock(), False

    async def encode(self, texts: Sequence[str]) -> list[Encoding]:
        futures = [Future[Encoding]() for _ in texts]
        with self._scheduling:
            self._unread.extend(zip(texts, futures, strict=True))
            if not self._is_scheduled:
                self._is_scheduled = True
                self._worker.submit(self._take_turn)
        return await asyncio.gather(*map(asyncio.wrap_future, futures))

    def _take_turn(self) -> None:
        """Work for a short while, and go to the back of the queue, which predictions share."""
        batch = self._next_batch()
        if self._waiting and self._halves:
            end = time.monotonic() + _SECONDS_IN_HALVES
            list(self._halves.map(self._run_until, [end, end], [batch, self._next_batch()]))
        else:
            self._run(batch)
        with self._scheduling:
            self._is_scheduled = bool(self._unread or self._waiting)
            if self._is_scheduled:
                self._worker.submit(self._take_turn)

    def _run_until(self, end: float, batch: Sequence[_Pending]) -> None:
        while batch:
            self._run(batch)
            batch = self._next_batch() if time.monotonic() < end else []

    def _read_ahead(self) -> None:
        self._waiting = [item for item in self._waiting if not item.future.cancelled()]
        subwords = sum(len(item.linked) + 1 for item in self._waiting)
        while self._unread and subwords < SUBWORDS_READ_AHEAD:
            text, future = self._unread.popleft()
            if future.cancelled():
                continue
            try:
                linked = self._encoder.processor.read(text)
            except Exception as error:  # that text's request reports it, and the others go on
                if future.set_running_or_notify_cancel():
                    future.set_exception(error)
            else:
                self._waiting.append(_Pending(linked, future))
                subwords += len(linked) + 1

    def _next_batch(self) -> list[_Pending]:
        special = self._encoder.processor.special_tokens(1)
        with self._choosing:
            self._read_ahead()
            batches = batches_by_length([len(item.linked) + special for item in self._waiting])
            chosen = set(next((batch for batch in batches if 0 in batch), []))
            batch = [self._waiting[at] for at in chosen]
            self._waiting = [item for at, item in enumerate(self._waiting) if at not in chosen]
        return [item for item in batch if item.future.set_running_or_notify_cancel()]

    def _run(self, batch: Sequence[_Pending]) -> None:
        try:
            encodings = list(self._encoder.encode_linked([item.linked for item in batch]))
        except Exception as error:
            for item in batch:
                item.future.set_exception(error)
        else:
            for item, encoding in zip(batch, encodings, strict=True):
                item.future.set_result(encoding)
