import gc
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import hypothesis
import pytest

ROOT = Path(__file__).parent.parent
# These start first, so that the workers end together. The first two compile different kernels.
SLOWEST = [
    "cli/test_demo.py",
    "kernels/test_simd.py",
    "tasks",
    "cluster",
    "project",
    "workflows",
    "encoder",
]

_home = TemporaryDirectory(prefix="wordknit-home-")  # the tests leave nothing in the user's
for _kind in ("CACHE", "CONFIG", "DATA", "STATE"):
    os.environ[f"XDG_{_kind}_HOME"] = str(Path(_home.name, _kind.lower()))
os.environ["PYSTOW_HOME"] = _home.name  # PyKEEN's
# All processes share the kernels, and the next run finds them.
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".pytest_cache" / "kernels")
os.environ["OMP_NUM_THREADS"] = "1"
# Where a test takes every core, PyTorch's threads would spin while another worker has theirs.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
os.environ["POLARS_MAX_THREADS"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"
if not os.environ.get("WORDKNIT_TEST_GPU"):  # many tests count on repeatable runs
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    os.environ["TRITON_INTERPRET"] = "1"
# Or a test that gives only a corpus would pretrain the default base, wherever that is downloaded.
os.environ["HF_HUB_CACHE"] = str(ROOT / ".pytest_cache" / "no-models")

hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What collecting imports stays, so Python need not keep searching it for cycles."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(items):
    def turn(item):
        is_in = [item.path.is_relative_to(ROOT / "tests" / place) for place in SLOWEST]
        return [*is_in, True].index(True)

    items.sort(key=turn)


@pytest.fixture(scope="session", autouse=True)
def _no_waiting_for_the_disk():
    """Only a power cut could tell. The processes that tests start still flush."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", os.fstat)
        yield


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file of the given name, and return its path."""

    def write(name, contents):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return write


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    from invented import write_world

    return write_world(tmp_path_factory.mktemp("world"))


@pytest.fixture(scope="session")
def trained(world, tmp_path_factory):
    """A project with all four parts, shared by the tests that only read it."""
    import wordknit as wk

    return wk.train(tmp_path_factory.mktemp("trained") / "project", **world.arguments())


@pytest.fixture
def project_copy(trained, tmp_path):
    return Path(shutil.copytree(trained.path, tmp_path / "copy"))


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # for whom its sandbox does not start
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=program, chromium_sandbox=not is_root, args=["--disable-gpu"]
        )
