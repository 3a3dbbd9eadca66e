"""These tests run the GPU's code on the CPU. `make test-gpu` runs them on a GPU."""

import os
import warnings

import pytest
import torch

from wordknit.runtime import context


@pytest.fixture(scope="session")
def device():
    if os.environ.get("WORDKNIT_TEST_GPU") and not torch.cuda.is_available():
        warnings.warn("PyTorch finds NO GPU: these tests have run on the CPU alone.", stacklevel=1)
    return "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(autouse=True)
def _auto_takes_pytorch(monkeypatch, device):
    monkeypatch.setattr(context, "gpu_for", lambda asked: None if asked == "cpu" else device)
