"""Who may ask: the bearer token, and without one the Host header."""

import hmac
import re
from collections.abc import Collection
from dataclasses import dataclass
from http import HTTPStatus
from ipaddress import ip_address

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from wordknit.errors import SettingsError
from wordknit.server.refusals import refusal

_TOKEN = re.compile(r"[!-~]+")
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::\d*)?")


def check_token(token: str | None) -> None:
    if token is not None and not _TOKEN.fullmatch(token):
        raise SettingsError(
            "The token is empty, or holds a space or a character beyond ASCII.\n"
            "Make one with: python -c 'import secrets; print(secrets.token_urlsafe())'"
        )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class TokenGuard:
    """Stands before the routes, so that no stranger's body is read."""

    app: ASGIApp
    token: str
    open_paths: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = None if scope["path"] in self.open_paths else self._refusal(Headers(scope=scope))
        await (refused or self.app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            problem = "This server needs a token. Send the header Authorization: Bearer TOKEN"
        elif not hmac.compare_digest(given.strip().encode(), self.token.encode()):
            problem = "The token is wrong."
        else:
            return None
        return refusal(HTTPStatus.UNAUTHORIZED, problem, {"WWW-Authenticate": "Bearer"})


@dataclass(frozen=True)
class HostGuard:
    """Any web page can point a name of its own at 127.0.0.1, and then read what is served there.

    Its requests carry that name.
    """

    app: ASGIApp
    own_name: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = _HOST.fullmatch(Headers(scope=scope).get("host", "").lower())
        host = found and (found[1] or found[2])
        if host and (is_loopback(host) or host == self.own_name.lower()):
            await self.app(scope, receive, send)
            return
        problem = (
            "Without a token, this server answers only requests that are addressed to localhost. "
            "To reach it by another name, as through a proxy, start it with a token."
        )
        await refusal(HTTPStatus.FORBIDDEN, problem)(scope, receive, send)
