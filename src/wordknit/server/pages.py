"""The two pages for a browser: one to try the service, and Swagger UI. Neither needs a CDN."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from fastapi import APIRouter, Response

_OWN, _SWAGGER_UI = files("wordknit.server") / "static", files("fastapi_offline") / "static"
_ASSETS = [
    *(_OWN / name for name in ("page.css", "page.js", "client.js", "views.js", "docs.js")),
    *(_SWAGGER_UI / name for name in ("swagger-ui.css", "swagger-ui-bundle.js")),
]
#: By path. None of them tells anything of the project.
FILES = {"/": _OWN / "page.html", "/docs": _OWN / "docs.html"}
FILES |= {f"/static/{asset.name}": asset for asset in _ASSETS}

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_POLICY = "default-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'"


def page_routes() -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    for path, file in FILES.items():
        routes.add_api_route(path, _sender_of(file))
    return routes


def _sender_of(file: Traversable) -> Callable[[], Awaitable[Response]]:
    contents, media_type = file.read_bytes(), _MEDIA_TYPES[PurePath(file.name).suffix]

    async def send() -> Response:
        return Response(contents, 200, {"Content-Security-Policy": _POLICY}, media_type)

    return send
