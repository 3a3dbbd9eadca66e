"""Turning a client's mistake into a 4xx answer: {"detail": one message}."""

import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from wordknit.errors import ProjectError, UnknownKeyError, WordknitError, excerpt
from wordknit.progress import warn

_LISTED_PROBLEMS = 3
_PLAINER = {
    "extra_forbidden": "There is no such field",
    "string_unicode": "A string holds half of a surrogate pair, which is no character",
}


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # As ASCII: the message may quote a lone surrogate, which UTF-8 cannot hold.
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


async def on_http_error(_: Request, error: HTTPException) -> Response:
    if isinstance(error.__cause__, UnicodeDecodeError):
        return refusal(HTTPStatus.BAD_REQUEST, "The body is not JSON in UTF-8.")
    return refusal(error.status_code, error.detail, error.headers)


async def on_invalid_body(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own answer repeats the input, and fails on one with NaN or a lone surrogate."""
    problems = error.errors()
    if problems[0]["type"] == "json_invalid":
        cause, place = problems[0]["ctx"]["error"], problems[0]["loc"][-1]
        return refusal(HTTPStatus.BAD_REQUEST, f"The body is not JSON. {cause}: character {place}.")
    return refusal(422, "\n".join(map(_worded, problems[:_LISTED_PROBLEMS])))


async def on_library_error(request: Request, error: WordknitError) -> Response:
    if isinstance(error, UnknownKeyError):
        return refusal(HTTPStatus.NOT_FOUND, str(error))
    if not isinstance(error, ProjectError):
        return refusal(422, str(error))
    if request.app.state.folder not in str(error):
        return refusal(HTTPStatus.CONFLICT, str(error))
    warn(str(error))  # it names files, which are for whoever runs the server
    return refusal(HTTPStatus.CONFLICT, "The project cannot answer this. See the server's log.")


def _worded(problem: Mapping[str, Any]) -> str:
    kind, place = problem["type"], _place(problem["loc"][1:], problem["type"])
    if kind == "value_error":
        return f"{problem['ctx']['error']}."
    if not place and kind not in _PLAINER:
        return "The body must be a JSON object. /docs lists its fields."
    return f"{place or 'The body'}: {_PLAINER.get(kind, problem['msg'])}."


def _place(steps: Sequence[str | int], kind: str) -> str:
    """Write a field and its indices, without pydantic's names for the branches of a union."""
    if not steps:
        return ""
    field = excerpt(str(steps[0])) if kind == "extra_forbidden" else str(steps[0])
    return field + "".join(f"[{step}]" for step in steps[1:] if isinstance(step, int))
