import shutil
import threading
from contextlib import ExitStack, closing

import httpx
import pytest

import wordknit as wk
from invented import HOMES, PEOPLE
from wordknit.server.app import create_app
from wordknit.server.listening import http_server, listen
from wordknit.server.service import Service


@pytest.fixture(scope="session")
def served(trained, tmp_path_factory):
    """All four parts, and a task on one marked mention."""
    folder = tmp_path_factory.mktemp("served")
    project = wk.load(shutil.copytree(trained.path, folder / "project"))
    rows = [f"[[{own}]] {verb},{HOMES[own]}" for own in PEOPLE for verb in ("lives", "is", "by")]
    (folder / "homes.csv").write_text("\n".join(["text,label", *rows]), encoding="utf-8")
    wk.finetune(project, task="home", train=folder / "homes.csv", finetune={"epochs": 1}, threads=1)
    return project


@pytest.fixture
def start(served):
    """Run uvicorn on a free port of the loopback, and return a client of it."""
    with ExitStack() as stack:

        def start(project=served, threads=1, **options):
            listener = stack.enter_context(listen("127.0.0.1", 0))
            service = stack.enter_context(closing(Service(project, threads)))
            server = http_server(create_app(service, **options))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            return stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))

        yield start


@pytest.fixture
def client(start):
    return start()
