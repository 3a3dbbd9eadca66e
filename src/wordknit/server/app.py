"""The routes. They are a public interface: add to them, and change none."""

import json
import os
from collections.abc import Awaitable
from itertools import accumulate
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from wordknit.entities.labels import collecting_ambiguities
from wordknit.errors import WordknitError
from wordknit.server import answers, questions, refusals
from wordknit.server.access import HostGuard, TokenGuard
from wordknit.server.admission import Admission
from wordknit.server.limits import LIMITS, Limits
from wordknit.server.page import page_response
from wordknit.server.service import Service
from wordknit.server.streaming import json_response
from wordknit.version import __version__

# They tell nothing of the project, and neither a browser's address bar nor a probe sends a token.
_OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")
_LONGEST_HEADER = 3_000  # by default, nginx passes on 4 KiB of headers in all
_DESCRIPTION = """Ask a trained project. Each POST route takes one question or a list of them, and
answers as its command does with `--json`. Spans count code points, with the end excluded.
If several entities have a name that was asked for, the header `Wordknit-Ambiguous` says which was
taken."""


def create_app(
    service: Service,
    *,
    token: str | None = None,
    loopback_name: str = "localhost",
    limits: Limits = LIMITS,
) -> FastAPI:
    """Without a token, only requests addressed to the loopback or its name are answered."""
    handlers: dict[Any, Any] = {
        HTTPException: refusals.on_http_error,
        RequestValidationError: refusals.on_invalid_body,
        WordknitError: refusals.on_library_error,
    }
    app = FastAPI(
        title="wordknit",
        description=_DESCRIPTION,
        version=__version__,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        swagger_ui_parameters={"validatorUrl": None},  # or it sends the address to a third party
        redirect_slashes=False,
        exception_handlers=handlers,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.folder = os.fspath(service.project)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return page_response()

    @app.head("/health", include_in_schema=False)
    @app.get("/health", response_model=answers.Health)
    async def health() -> Response:
        """Tell that the project is loaded. It needs no token, and waits for no other request."""
        return json_response({"status": "ok"})

    # This only declares the token in the schema, which gives /docs its Authorize button.
    declared = [Depends(HTTPBearer(auto_error=False))] if token else []
    router = _project_routes(service, limits)
    app.include_router(
        router,
        dependencies=declared,
        responses={"4XX": {"model": answers.Refusal, "description": "A refusal"}},
    )
    app.add_middleware(Admission, routes=router.routes, limits=limits)
    if token:
        app.add_middleware(TokenGuard, token=token, open_paths=_OPEN_PATHS)
    else:
        app.add_middleware(HostGuard, own_name=loopback_name)
    return app


async def _telling_of_ambiguities(answering: Awaitable[Any]) -> Response:
    with collecting_ambiguities() as found:
        response = json_response(await answering)
    if taken := list({ambiguity.query: ambiguity._asdict() for ambiguity in found}.values()):
        sizes = accumulate(len(json.dumps(ambiguity)) for ambiguity in taken)
        fitting = sum(size <= _LONGEST_HEADER for size in sizes)
        told = {"count": len(taken), "taken": taken[:fitting]}
        response.headers["Wordknit-Ambiguous"] = json.dumps(told)
    return response


def _project_routes(service: Service, limits: Limits) -> APIRouter:
    routes = APIRouter()

    @routes.get("/project", response_model=answers.Contents)
    async def project() -> Response:
        """List the parts and tasks that are served, and the limits on a request."""
        served = {"parts": service.parts, "tasks": service.tasks}
        return json_response(served | {"limits": limits._asdict(), "version": __version__})

    @routes.post("/similar", response_model=list[answers.Neighbour] | list[answers.Neighbours])
    async def similar(asked: questions.Similar) -> Response:
        """List the neighbours of a word or an entity, by cosine."""
        return await _telling_of_ambiguities(service.similar(asked))

    @routes.post("/complete", response_model=list[answers.Completion] | list[answers.Completions])
    async def complete(asked: questions.Complete) -> Response:
        """Fill in the missing part of a triple."""
        return await _telling_of_ambiguities(service.complete(asked))

    @routes.post("/link", response_model=answers.Linked | list[answers.Linked])
    async def link(asked: questions.Link) -> Response:
        """Find the graph's entities in text."""
        return json_response(await service.link(asked))

    @routes.post("/encode", response_model=answers.Encoded | list[answers.Encoded])
    async def encode(asked: questions.Encode) -> Response:
        """Turn text into token, entity and sentence vectors."""
        return json_response(await service.encode(asked))

    @routes.post("/predict", response_model=answers.Prediction | list[answers.Prediction])
    async def predict(asked: questions.Predict) -> Response:
        """Label text with a fine-tuned task. Mark a mention, or a head and a tail, as [[this]]."""
        return json_response(await service.predict(asked))

    return routes
