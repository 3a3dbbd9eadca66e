"""Cutting a run off at a chosen point."""

import pytest

import wordknit as wk
from wordknit.checkpoint import Checkpoint


def cut_off(monkeypatch, epochs, path, **arguments):
    """Train with a checkpoint at every chance, and fail right after the one that ends `epochs`."""
    save = Checkpoint.save

    def save_then_fail(self, position, arrays):
        save(self, position, arrays)
        if len(position["losses"]) + 1 == epochs:
            raise SystemExit

    with monkeypatch.context() as patch:
        # On a busy machine a check would fall within an epoch, and cut the run off there.
        patch.setattr("wordknit.runtime.threads._SECONDS_BETWEEN_CHECKS", 600)
        patch.setattr(Checkpoint, "is_due", lambda self: True)
        patch.setattr(Checkpoint, "save", save_then_fail)
        with pytest.raises(SystemExit):
            wk.train(path, **arguments)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
