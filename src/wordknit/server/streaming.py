"""Writing JSON a piece at a time, so that a large answer holds up no other request."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import orjson
from fastapi.responses import Response, StreamingResponse

from wordknit.runtime.batches import batches_of

_NUMBERS_AT_ONCE = 32_768
_CHUNK_BYTES = 1_048_576
_JSON = "application/json"


def json_response(answer: Any) -> Response:
    """Take what JSON can hold, dataclasses, and as the values of a dict NumPy arrays."""
    chunks = map(b"".join, batches_of(_pieces(answer), len, _CHUNK_BYTES))
    first = next(chunks)
    if len(first) < _CHUNK_BYTES:
        return Response(first, media_type=_JSON)
    return StreamingResponse(_taking_turns(chain([first], chunks)), media_type=_JSON)


async def _taking_turns(chunks: Iterable[bytes]) -> AsyncIterator[bytes]:
    for chunk in chunks:
        yield chunk
        await asyncio.sleep(0)  # sending to a quick reader never pauses of itself


def _pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, list):
        yield b"["
        for at, item in enumerate(value):
            yield b"," if at else b""
            yield from _pieces(item)
        yield b"]"
    elif isinstance(value, dict) and value:
        for at, (key, own) in enumerate(value.items()):
            yield (b"," if at else b"{") + _plain(key) + b":"
            yield from _array_pieces(own) if isinstance(own, np.ndarray) else [_plain(own)]
        yield b"}"
    else:
        yield _plain(value)


def _array_pieces(array: np.ndarray[Any, Any]) -> Iterator[bytes]:
    rows = max(_NUMBERS_AT_ONCE // max(array[:1].size, 1), 1)
    yield b"["
    for start in range(0, len(array), rows):
        yield b"," if start else b""
        yield _plain(np.ascontiguousarray(array[start : start + rows]))[1:-1]
    yield b"]"


def _plain(value: Any) -> bytes:
    """orjson writes a float32 array as it is, in half the digits of Python's floats."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
