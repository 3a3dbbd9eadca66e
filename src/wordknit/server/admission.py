"""Bounding what requests can hold: their number, their bodies, and their time on the wire."""

import asyncio
from collections.abc import Sequence
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wordknit.server.limits import Limits
from wordknit.server.refusals import refusal


class Admission:
    """Guards the POST routes alone. Any other request reads no body and waits for nothing."""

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
            await refusal(error.status_code, error.detail, error.headers)(scope, receive, send)
        except ClientDisconnect:
            pass
        else:
            await self._answer_unless_left(scope, body, receive, send)
        finally:
            self._admitted -= 1

    def _check(self, headers: Headers) -> None:
        # Besides, a page of another site can send any of the other types without asking first.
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

    async def _answer_unless_left(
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
            answering.cancel()

        answering = asyncio.ensure_future(self._app(scope, replayed.get, send_in_time))
        leaving = asyncio.ensure_future(receive())  # after the body, only the end is left to hear
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            answering.cancel()
        await asyncio.wait([answering])
        if not answering.cancelled():
            answering.result()  # raises what it raised
