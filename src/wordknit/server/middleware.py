"""What a request passes before its route: authentication, then admission control."""

import asyncio
import hmac
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wordknit.errors import SettingsError
from wordknit.server.responses import error_response
from wordknit.server.schemas import Limits

_TOKEN = re.compile(r"[!-~]+")
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::\d*)?")


def check_token(token: str | None) -> None:
    if token is not None and not _TOKEN.fullmatch(token):
        raise SettingsError(
            "The token is empty, or holds a space or a character beyond ASCII.\n"
            "Make one with: python -c 'import secrets; print(secrets.token_urlsafe())'"
        )


def token_problem(headers: Headers, token: str) -> str | None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return "This server needs a token. Send the header Authorization: Bearer TOKEN"
    is_right = hmac.compare_digest(given.strip().encode(), token.encode())
    return None if is_right else "The token is wrong."


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class TokenGuard:
    """Middleware, so that the body of a request without the token is never read."""

    app: ASGIApp
    token: str
    open_paths: Collection[str]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["path"] in self.open_paths
        if is_open or not (problem := token_problem(Headers(scope=scope), self.token)):
            await self.app(scope, receive, send)
            return
        refusal = error_response(HTTPStatus.UNAUTHORIZED, problem, {"WWW-Authenticate": "Bearer"})
        await refusal(scope, receive, send)


@dataclass(frozen=True)
class HostGuard:
    """Stops DNS rebinding, in which a web page points its name at 127.0.0.1 to read from it."""

    app: ASGIApp
    host_name: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = _HOST.fullmatch(Headers(scope=scope).get("host", "").lower())
        host = found and (found[1] or found[2])
        if host and (is_loopback(host) or host == self.host_name.lower()):
            await self.app(scope, receive, send)
            return
        problem = (
            "Without a token, this server answers only requests that are addressed to localhost. "
            "To reach it by another name, as through a proxy, start it with a token."
        )
        await error_response(HTTPStatus.FORBIDDEN, problem)(scope, receive, send)


class Admission:
    """Limits the number, size and time on the wire of POST requests. No other reads a body."""

    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute], limits: Limits) -> None:
        self._app, self._routes, self._limits, self._admitted = app, routes, limits, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        matches = (route.matches(scope)[0] for route in self._routes)
        if scope["method"] != "POST" or Match.FULL not in matches:
            await self._app(scope, receive, send)
            return
        self._admitted += 1
        try:
            self._check(Headers(scope=scope))
            body = await self._body(Request(scope, receive))
        except HTTPException as error:
            response = error_response(error.status_code, error.detail, error.headers)
            await response(scope, receive, send)
        except ClientDisconnect:
            pass
        else:
            await self._respond_unless_disconnected(scope, body, receive, send)
        finally:
            self._admitted -= 1

    def _check(self, headers: Headers) -> None:
        # This also stops other sites' pages, which can send other types with no CORS preflight.
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            problem = "Send JSON, with the header Content-Type: application/json"
            raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, problem)
        if (declared := headers.get("content-length", "")).isdecimal():
            self._check_size(int(declared))
        if self._admitted > self._limits.requests:
            problem = f"{self._limits.requests} requests are waiting already. Try again shortly."
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, problem, {"Retry-After": "1"})

    def _check_size(self, size: int) -> None:
        if size > (most := self._limits.body_bytes):
            raise HTTPException(413, f"A body may have {most:,} bytes. Send fewer texts at once.")

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(self._limits.stall_seconds):
                async for chunk in request.stream():
                    body += chunk
                    self._check_size(len(body))  # a chunked body declares no length
        except TimeoutError:
            problem = f"The body did not arrive within {self._limits.stall_seconds:g} seconds."
            closing = {"Connection": "close"}
            raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, problem, closing) from None
        return bytes(body)

    async def _respond_unless_disconnected(
        self, scope: Scope, body: bytes, receive: Receive, send: Send
    ) -> None:
        """Drop the work of a client that has gone or stopped reading, and so free its place."""
        replayed = asyncio.Queue[Message]()
        replayed.put_nowait({"type": "http.request", "body": body})

        async def send_in_time(message: Message) -> None:
            stalled = asyncio.get_running_loop().call_later(self._limits.stall_seconds, give_up)
            try:
                await send(message)
            finally:
                stalled.cancel()

        def give_up() -> None:
            responding.cancel()

        responding = asyncio.ensure_future(self._app(scope, replayed.get, send_in_time))
        disconnect = asyncio.ensure_future(receive())  # after the body, only that can come
        try:
            await asyncio.wait([responding, disconnect], return_when=asyncio.FIRST_COMPLETED)
        finally:
            disconnect.cancel()
            responding.cancel()
        await asyncio.wait([responding])
        if not responding.cancelled():
            responding.result()  # raises what it raised
