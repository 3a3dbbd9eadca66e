"""The command that serves a project over HTTP."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import wordknit
from wordknit.cli.options import json_option, project_argument, running_device_option
from wordknit.cli.output import INTERRUPTED, show, show_json

if TYPE_CHECKING:
    from wordknit.server.service import Service

_TOKEN_VARIABLE = "WORDKNIT_TOKEN"


@click.command()
@project_argument
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="N",
    default=8000,
    show_default=True,
    help="0 takes any free one.",
)
@click.option(
    "--token",
    help=f"Ask clients for this bearer token. ${_TOKEN_VARIABLE} does the same, and is not shown "
    "in the list of processes.  [default: none on the loopback, else a new one]",
)
@click.option("--threads", type=int, help="For the encoder and the tasks.  [default: all cores]")
@running_device_option
@json_option
def serve(folder: Path, token: str | None, as_json: bool, **options: Any) -> None:
    """Answer queries over HTTP, with a page for trying a sentence.

    The routes are /similar, /complete, /suggest, /link, /lookup, /encode and /predict. /docs
    describes them.

    Example: wordknit serve out --port 8080
    """

    def announce(url: str, service: "Service", new_token: str | None) -> None:
        if as_json:
            ready = {"url": url, "parts": service.parts, "tasks": service.tasks}
            show_json(ready | ({"token": new_token} if new_token else {}))
            return
        served = [*service.parts, *(f"the task {name}" for name in service.tasks)]
        show(f"Serving {', '.join(served)} on {url}. Ctrl-C stops.")
        # Browsers refuse the addresses that stand for all of a machine's.
        url = url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
        show(f"  Try a sentence  {url}{f'/#token={new_token}' if new_token else ''}")
        show(f"  See the routes  {url}/docs")
        if new_token:
            show(f"  Token           {new_token}")
            show(
                "Other machines can reach this address, so clients must send Authorization: "
                f"Bearer TOKEN.\nEach start makes a new token, unless ${_TOKEN_VARIABLE} is set."
            )

    # click takes an empty variable for none, and a slip in a script would leave the server open.
    token = os.environ.get(_TOKEN_VARIABLE) if token is None else token
    try:
        project = wordknit.load(folder, device=options.pop("device"), threads=options["threads"])
        from wordknit.server import launch

        launch.serve(project, token=token, on_ready=announce, **options)
    except KeyboardInterrupt:
        show("Stopped.", err=True)
        raise click.exceptions.Exit(INTERRUPTED) from None
