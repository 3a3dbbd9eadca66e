"""The routes. They are a public interface: add to them, and change none."""

import json
import os
from collections.abc import Awaitable
from copy import deepcopy
from itertools import accumulate
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from wordknit.entities.labels import collecting_ambiguities
from wordknit.errors import WordknitError
from wordknit.server import pages, responses, schemas
from wordknit.server.examples import BodiesByRoute
from wordknit.server.middleware import Admission, HostGuard, TokenGuard, token_problem
from wordknit.server.responses import json_response
from wordknit.server.schemas import LIMITS, Limits
from wordknit.server.service import Service
from wordknit.version import __version__

# They tell nothing of the project, and neither a browser's address bar nor a probe sends a token.
_OPEN_PATHS = (*pages.FILES, "/health", "/openapi.json")
_LONGEST_HEADER = 3_000  # by default, nginx passes on 4 KiB of headers in all
_DESCRIPTION = """Ask a trained project. Each POST route takes one question or a list of them, and
answers as its command does with `--json`. Spans count code points, with the end excluded.
If several entities have a name that was asked for, the header `Wordknit-Ambiguous` says which was
taken."""
_ON_AUTHORIZING = "\n\nOnce you authorize with the token, each route has an example that works."


def create_app(
    service: Service,
    *,
    token: str | None = None,
    loopback_name: str = "localhost",
    limits: Limits = LIMITS,
) -> FastAPI:
    """Without a token, only requests addressed to the loopback or its name are answered."""
    handlers: dict[Any, Any] = {
        HTTPException: responses.on_http_error,
        RequestValidationError: responses.on_invalid_body,
        WordknitError: responses.on_library_error,
    }
    app = FastAPI(
        title="wordknit",
        description=_DESCRIPTION + _ON_AUTHORIZING * bool(token),
        version=__version__,
        openapi_url=None,  # and so no pages of FastAPI's, which come from a CDN
        redirect_slashes=False,
        exception_handlers=handlers,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.folder = os.fspath(service.project)
    app.include_router(pages.page_routes())

    @app.get("/openapi.json", include_in_schema=False)
    async def schema(request: Request) -> Response:
        if token and token_problem(request.headers, token):  # the examples name entities and tasks
            return json_response(app.openapi())
        return json_response(_with_examples(app.openapi(), service.examples))

    @app.head("/health", include_in_schema=False)
    @app.get("/health", response_model=schemas.Health)
    async def health() -> Response:
        """Tell that the project is loaded. It needs no token, and waits for no other request."""
        return json_response({"status": "ok"})

    # This only declares the token in the schema, which gives /docs its Authorize button.
    declared = [Depends(HTTPBearer(auto_error=False))] if token else []
    router = _project_routes(service, limits)
    app.include_router(
        router,
        dependencies=declared,
        responses={"4XX": {"model": schemas.Refusal, "description": "A refusal"}},
    )
    app.add_middleware(Admission, routes=router.routes, limits=limits)
    if token:
        app.add_middleware(TokenGuard, token=token, open_paths=_OPEN_PATHS)
    else:
        app.add_middleware(HostGuard, host_name=loopback_name)
    return app


def _with_examples(schema: dict[str, Any], examples: BodiesByRoute) -> dict[str, Any]:
    schema = deepcopy(schema)
    for path, methods in schema["paths"].items():
        if not (post := methods.get("post")):
            continue
        if bodies := examples.get(path.removeprefix("/")):
            named = {
                body.get("task") or body.get("in", "example"): {"value": body} for body in bodies
            }
            post["requestBody"]["content"]["application/json"]["examples"] = named
        else:
            post["description"] += "\n\n**This server lacks the part that answers it.**"
    return schema


async def _with_ambiguity_header(result: Awaitable[Any]) -> Response:
    with collecting_ambiguities() as found:
        response = json_response(await result)
    if taken := list({ambiguity.query: ambiguity._asdict() for ambiguity in found}.values()):
        sizes = accumulate(len(json.dumps(ambiguity)) for ambiguity in taken)
        fitting = sum(size <= _LONGEST_HEADER for size in sizes)
        told = {"count": len(taken), "taken": taken[:fitting]}
        response.headers["Wordknit-Ambiguous"] = json.dumps(told)
    return response


def _project_routes(service: Service, limits: Limits) -> APIRouter:
    routes = APIRouter()

    @routes.get("/project", response_model=schemas.Contents)
    async def project() -> Response:
        """List the parts and tasks that are served, requests to try, and the limits on one."""
        served = {"parts": service.parts, "tasks": service.tasks}
        served |= {"relations": service.relations, "examples": service.examples}
        return json_response(served | {"limits": limits._asdict(), "version": __version__})

    @routes.post("/similar", response_model=list[schemas.Neighbour] | list[schemas.Neighbours])
    async def similar(body: schemas.Similar) -> Response:
        """List the neighbours of a word or an entity, by cosine."""
        return await _with_ambiguity_header(service.similar(body))

    @routes.post("/complete", response_model=list[schemas.Completion] | list[schemas.Completions])
    async def complete(body: schemas.Complete) -> Response:
        """Fill in the missing part of a triple, or score a whole one."""
        return await _with_ambiguity_header(service.complete(body))

    @routes.post("/suggest", response_model=list[schemas.Suggestion])
    async def suggest(body: schemas.Suggest) -> Response:
        """List the likeliest facts that the graph lacks."""
        return await _with_ambiguity_header(service.suggest(body))

    @routes.post("/link", response_model=schemas.Linked | list[schemas.Linked])
    async def link(body: schemas.Link) -> Response:
        """Find the graph's entities in text."""
        return json_response(await service.link(body))

    @routes.post("/lookup", response_model=list[schemas.Match] | list[schemas.Matches])
    async def lookup(body: schemas.Lookup) -> Response:
        """List the entities that a term may mean, the likeliest first."""
        return json_response(await service.lookup(body))

    @routes.post("/encode", response_model=schemas.Encoded | list[schemas.Encoded])
    async def encode(body: schemas.Encode) -> Response:
        """Turn text into token, entity and sentence vectors."""
        return json_response(await service.encode(body))

    @routes.post("/predict", response_model=schemas.Prediction | list[schemas.Prediction])
    async def predict(body: schemas.Predict) -> Response:
        """Label text with a fine-tuned task. Mark a mention, or a head and a tail, as [[this]]."""
        return json_response(await service.predict(body))

    return routes
