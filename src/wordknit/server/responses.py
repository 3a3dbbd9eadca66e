"""JSON responses: answers, and a client's mistakes as 4xx with {"detail": one message}."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import orjson
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response, StreamingResponse
from starlette.exceptions import HTTPException

from wordknit.errors import ProjectError, UnknownKeyError, WordknitError, excerpt
from wordknit.progress import warn
from wordknit.runtime.batches import batches_of

_NUMBERS_AT_ONCE = 32_768
_CHUNK_BYTES = 1_048_576
_JSON = "application/json"
_LISTED_PROBLEMS = 3
_PLAINER = {
    "extra_forbidden": "There is no such field",
    "string_unicode": "A string holds half of a surrogate pair, which is no character",
}


def json_response(answer: Any) -> Response:
    """Stream a large answer, so that it holds up no other request. Dicts may hold NumPy arrays."""
    chunks = map(b"".join, batches_of(_pieces(answer), len, _CHUNK_BYTES))
    first = next(chunks)
    if len(first) < _CHUNK_BYTES:
        return Response(first, media_type=_JSON)
    return StreamingResponse(_yielding_between(chain([first], chunks)), media_type=_JSON)


async def _yielding_between(chunks: Iterable[bytes]) -> AsyncIterator[bytes]:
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
        for at, (key, item) in enumerate(value.items()):
            yield (b"," if at else b"{") + _dumps(key) + b":"
            yield from _array_pieces(item) if isinstance(item, np.ndarray) else [_dumps(item)]
        yield b"}"
    else:
        yield _dumps(value)


def _array_pieces(array: np.ndarray[Any, Any]) -> Iterator[bytes]:
    rows = max(_NUMBERS_AT_ONCE // max(array[:1].size, 1), 1)
    yield b"["
    for start in range(0, len(array), rows):
        yield b"," if start else b""
        yield _dumps(np.ascontiguousarray(array[start : start + rows]))[1:-1]
    yield b"]"


def _dumps(value: Any) -> bytes:
    """orjson writes a float32 array as it is, in half the digits of Python's floats."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def error_response(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # As ASCII: the message may quote a lone surrogate, which UTF-8 cannot hold.
    return Response(json.dumps({"detail": detail}), status, headers, _JSON)


async def on_http_error(_: Request, error: HTTPException) -> Response:
    if isinstance(error.__cause__, UnicodeDecodeError):
        return error_response(400, "The body is not JSON in UTF-8.")
    return error_response(error.status_code, error.detail, error.headers)


async def on_invalid_body(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's handler repeats the input, and fails on one with NaN or a lone surrogate."""
    problems = error.errors()
    if problems[0]["type"] == "json_invalid":
        cause, where = problems[0]["ctx"]["error"], problems[0]["loc"][-1]
        return error_response(400, f"The body is not JSON. {cause}: character {where}.")
    return error_response(422, "\n".join(map(_describe, problems[:_LISTED_PROBLEMS])))


async def on_library_error(request: Request, error: WordknitError) -> Response:
    if isinstance(error, UnknownKeyError):
        return error_response(404, str(error))
    if not isinstance(error, ProjectError):
        return error_response(422, str(error))
    if request.app.state.folder not in str(error):
        return error_response(409, str(error))
    warn(str(error))  # it names files, which are for whoever runs the server
    return error_response(409, "The project cannot answer this. See the server's log.")


def _describe(problem: Mapping[str, Any]) -> str:
    kind, where = problem["type"], _field_path(problem["loc"][1:], problem["type"])
    if kind == "value_error":
        return f"{problem['ctx']['error']}."
    if not where and kind not in _PLAINER:
        return "The body must be a JSON object. /docs lists its fields."
    return f"{where or 'The body'}: {_PLAINER.get(kind, problem['msg'])}."


def _field_path(steps: Sequence[str | int], kind: str) -> str:
    """Write a field and its indices, without pydantic's names for the branches of a union."""
    if not steps:
        return ""
    field = excerpt(str(steps[0])) if kind == "extra_forbidden" else str(steps[0])
    return field + "".join(f"[{step}]" for step in steps[1:] if isinstance(step, int))
