import shutil
import threading
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest

import wordknit as wk
from invented import HOMES, PEOPLE
from wordknit.server.app import create_app
from wordknit.server.launch import http_server, listen
from wordknit.server.service import Service


@pytest.fixture(scope="session")
def served(trained, tmp_path_factory):
    """All four parts, and a task on one marked mention."""
    folder = tmp_path_factory.mktemp("served")
    project = wk.load(shutil.copytree(trained.path, folder / "project"))
    rows = [f"[[{name}]] {verb},{HOMES[name]}" for name in PEOPLE for verb in ("lives", "is", "by")]
    (folder / "homes.csv").write_text("\n".join(["text,label", *rows]), encoding="utf-8")
    wk.finetune(project, task="home", train=folder / "homes.csv", finetune={"epochs": 1}, threads=1)
    return project


@contextmanager
def serving(project, threads=1, **options):
    """Run uvicorn on a free port of the loopback, and yield a client of it."""
    with listen("127.0.0.1", 0) as listener, closing(Service(project, threads)) as service:
        server = http_server(create_app(service, **options))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def start(served):
    with ExitStack() as stack:
        yield lambda project=served, **options: stack.enter_context(serving(project, **options))


@pytest.fixture(scope="module")
def client(served):
    with serving(served) as client:
        yield client
