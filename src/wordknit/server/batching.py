"""Gathering the texts of concurrent requests into batches for the encoder."""

import asyncio
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from typing import NamedTuple

from wordknit.encoder.inputs import LinkedText
from wordknit.encoder.model import SUBWORDS_READ_AHEAD, Encoder, Encoding, batches_by_length


class _Waiting(NamedTuple):
    linked: LinkedText
    answer: Future[Encoding]


class Batcher:
    """Each pass takes the text that has waited longest, and those of about its length.

    Nothing waits for company: texts pile up only while the network is busy. Those left behind
    are joined by more of their length, so batches are fuller than if each pass took all.
    """

    def __init__(self, encoder: Encoder, lane: Executor) -> None:
        self._encoder, self._lane = encoder, lane
        self._unread = deque[tuple[str, Future[Encoding]]]()
        self._waiting: list[_Waiting] = []  # oldest first; only the lane touches it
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
        """Run one batch, and go to the back of the lane, which predictions share."""
        self._read_ahead()
        self._run(self._next_batch())
        with self._scheduling:
            self._is_scheduled = bool(self._unread or self._waiting)
            if self._is_scheduled:
                self._lane.submit(self._take_turn)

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
