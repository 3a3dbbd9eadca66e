"""Opening a port, and running the service on it."""

import errno
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import closing

import uvicorn
from fastapi import FastAPI

from wordknit.errors import SettingsError, excerpt
from wordknit.progress import note
from wordknit.project.project import Project
from wordknit.runtime.threads import thread_count
from wordknit.server.app import create_app
from wordknit.server.middleware import check_token, is_loopback
from wordknit.server.service import Service

_SECONDS_TO_FINISH = 10  # for the requests under way at Ctrl-C or SIGTERM


def serve(
    project: Project,
    *,
    host: str,
    port: int,
    token: str | None,
    threads: int | None,
    on_ready: Callable[[str, Service, str | None], None],
) -> None:
    """Answer until Ctrl-C or SIGTERM.

    Once the project is loaded, `on_ready` is given the URL, and the token if one had to be made.
    """
    check_token(token)
    threads = thread_count(threads)
    # By default torch keeps kernels for 1,024 shapes of batch, and memory creeps up as they come.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16")
    with listen(host, port) as listener:  # first, because loading takes a while
        address, port = listener.getsockname()[:2]
        # By the address that was bound, since a name may resolve to any.
        new_token = None if token or is_loopback(address) else secrets.token_hex(24)
        note(f"Loading {project.path}")
        with closing(Service(project, threads)) as service:
            app = create_app(service, token=token or new_token, loopback_name=host)
            shown = f"[{address}]" if ":" in address else address
            on_ready(f"http://{shown}:{port}", service, new_token)
            http_server(app).run([listener])


def http_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise SettingsError(f"--host {excerpt(host)} is no address or known name.") from None
    family, *_, address = min(found, key=lambda info: info[0] != socket.AF_INET)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SettingsError(
                f"Port {port} of {host} is in use, perhaps by another `wordknit serve`.\n"
                "Give another with --port, or --port 0 for any free one."
            ) from None
        cause = os.strerror(error.errno) if error.errno else error
        raise SettingsError(
            f"Cannot listen on port {port} of {host}: {cause}.\n"
            "--host must be an address of this machine, and a --port below 1024 needs privileges."
        ) from None
    # asyncio does this only for its own sockets. Without it, a short answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
