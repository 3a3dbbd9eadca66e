"""These tests run the GPU's code on the CPU. `make test-gpu` runs them on a GPU."""

import os

import pytest

from wordknit.runtime import context
from wordknit.runtime.devices import gpu_for


@pytest.fixture(scope="session")
def device():
    gpu = gpu_for("auto")
    if os.environ.get("WORDKNIT_TEST_GPU") and not gpu:
        pytest.exit("PyTorch finds no GPU that it can use, so nothing was tested.", returncode=1)
    return gpu or "cpu"


@pytest.fixture(autouse=True)
def _auto_takes_pytorch(monkeypatch, device):
    monkeypatch.setattr(context, "gpu_for", lambda asked: None if asked == "cpu" else device)
