"""Gathering the texts of concurrent requests into batches for the encoder."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from typing import NamedTuple

from wordknit.encoder.data.inputs import LinkedText
from wordknit.encoder.model import SUBWORDS_READ_AHEAD, Encoder, Encoding, batches_by_length

_SECONDS_IN_HALVES = 1.0  # then predictions get a turn


class _Waiting(NamedTuple):
    linked: LinkedText
    answer: Future[Encoding]


class Batcher:
    """Each pass takes the text that has waited longest, and those of about its length.

    Nothing waits for company: texts pile up only while the network is busy. Those left behind
    are joined by more of their length, so batches are fuller than if each pass took all.

    A lone batch gets all the threads of `lane`. A backlog goes to the two workers of `halves`,
    because threads that share a pass all stall whenever the event loop takes a core from one.
    """

    def __init__(self, encoder: Encoder, lane: Executor, halves: Executor | None) -> None:
        self._encoder, self._lane, self._halves = encoder, lane, halves
        self._unread = deque[tuple[str, Future[Encoding]]]()
        self._waiting: list[_Waiting] = []  # oldest first
        self._choosing = threading.Lock()
        self._scheduling, self._is_scheduled = threading.Lock(), False

    async def encode(self, texts: Sequence[str]) -> list[Encoding]:
        answers = [Future[Encoding]() for _ in texts]
        with self._scheduling:
            self._unread.extend(zip(texts, answers, strict=True))
            if not self._is_scheduled:
                self._is_scheduled = True
                self._lane.submit(self._take_turn)
        return await asyncio.gather(*map(asyncio.wrap_future, answers))

    def _take_turn(self) -> None:
        """Work for a short while, and go to the back of the lane, which predictions share."""
        batch = self._next_batch()
        if self._waiting and self._halves:
            end = time.monotonic() + _SECONDS_IN_HALVES
            list(self._halves.map(self._run_until, [end, end], [batch, self._next_batch()]))
        else:
            self._run(batch)
        with self._scheduling:
            self._is_scheduled = bool(self._unread or self._waiting)
            if self._is_scheduled:
                self._lane.submit(self._take_turn)

    def _run_until(self, end: float, batch: Sequence[_Waiting]) -> None:
        while batch:
            self._run(batch)
            batch = self._next_batch() if time.monotonic() < end else []

    def _read_ahead(self) -> None:
        self._waiting = [own for own in self._waiting if not own.answer.cancelled()]
        subwords = sum(len(own.linked) + 1 for own in self._waiting)
        while self._unread and subwords < SUBWORDS_READ_AHEAD:
            text, answer = self._unread.popleft()
            if answer.cancelled():
                continue
            try:
                linked = self._encoder.maker.read(text)
            except Exception as error:  # its own request reports it, and the others go on
                if answer.set_running_or_notify_cancel():
                    answer.set_exception(error)
            else:
                self._waiting.append(_Waiting(linked, answer))
                subwords += len(linked) + 1

    def _next_batch(self) -> list[_Waiting]:
        special = self._encoder.maker.special_tokens(1)
        with self._choosing:
            self._read_ahead()
            batches = batches_by_length([len(own.linked) + special for own in self._waiting])
            chosen = set(next((batch for batch in batches if 0 in batch), []))
            batch = [self._waiting[at] for at in chosen]
            self._waiting = [own for at, own in enumerate(self._waiting) if at not in chosen]
        return [own for own in batch if own.answer.set_running_or_notify_cancel()]

    def _run(self, batch: Sequence[_Waiting]) -> None:
        try:
            encodings = list(self._encoder.encode_linked([own.linked for own in batch]))
        except Exception as error:
            for own in batch:
                own.answer.set_exception(error)
        else:
            for own, encoding in zip(batch, encodings, strict=True):
                own.answer.set_result(encoding)
