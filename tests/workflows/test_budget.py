"""`--budget`, on a clock that the test moves, and the encoder's resuming."""

import itertools
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

import wordknit as wk
from wordknit.checkpoint import Checkpoint
from wordknit.encoder import pretraining
from wordknit.encoder.trainer import Trainer
from wordknit.linking.disambiguation import joint_training
from wordknit.linking.lookup import training as lookup_training
from wordknit.project.folder import ProjectFolder
from wordknit.project.state import PARTS
from wordknit.runtime import budget


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("10m", 600), ("1h30m", 5400), (" 1.5 Hours", 5400)]
)
def test_a_budget_is_a_time(text, seconds):
    assert budget.parse_budget(text).seconds == seconds


@pytest.mark.parametrize("text", ["10", "0m", "-5m", "10ms", "soon"])
def test_anything_else_is_refused(text):
    with pytest.raises(wk.WordknitError, match="such as 90s"):
        budget.parse_budget(text)


def test_every_part_ends_within_the_budget_and_is_done_properly_later(
    world, tmp_path, monkeypatch, capsys
):
    ticks = itertools.count()
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    endless = {
        **{"words": {"dim": 16, "epochs": 10**6}, "linker": {"dim": 16, "epochs": 10**6}},
        "entities": {"dim": 10, "epochs": 10**6},
        "encoder": {"base": world.base, "steps": 10**6},
    }
    project = wk.train(tmp_path, budget="200s", **world.arguments(**endless))
    assert next(ticks) < 220
    assert all(ProjectFolder(tmp_path).manifest(part)["hurried"] for part in PARTS)
    assert np.isfinite(project.encode("Ansa lives in Port Elwin").entities).all()
    wk.train(tmp_path, only="words", budget="200s", **world.arguments(**endless))
    assert "words: up to date" in capsys.readouterr().err
    wk.train(tmp_path, only="words", budget="300s", **world.arguments(**endless))
    assert "budget= cut it short" in capsys.readouterr().err


def test_a_shortened_run_is_not_resumed_once_there_is_time(world, tmp_path, monkeypatch):
    arguments = world.arguments(encoder={"base": world.base, "steps": 30})
    save = Trainer._save

    def save_then_fail(state):
        save(state)
        raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "is_due", lambda self: self._section == "encoder")
        patch.setattr(Trainer, "_save", save_then_fail)
        patch.setattr(pretraining, "_seconds_per_step", lambda *_: 600)
        with pytest.raises(SystemExit):
            wk.train(tmp_path, budget="1h", **arguments)
    wk.train(tmp_path, **arguments)
    assert ProjectFolder(tmp_path).manifest("encoder")["settings"]["steps"] == 30


def test_an_ample_budget_cuts_nothing(world, tmp_path):
    wk.train(tmp_path, budget="100h", **world.arguments())
    assert not any("hurried" in ProjectFolder(tmp_path).manifest(part) for part in PARTS)
    assert ProjectFolder(tmp_path).manifest("encoder")["settings"]["steps"] == 5


@pytest.mark.parametrize(("limit", "goes_first"), [("100h", True), (None, False)])
def test_the_lookup_cannot_be_cut_short_so_under_a_budget_it_goes_first(
    world, tmp_path, monkeypatch, limit, goes_first
):
    calls = Mock()
    for place, name in ((joint_training, "train_joint"), (lookup_training, "train_encoder")):
        calls.attach_mock(Mock(wraps=getattr(place, name)), name)
        monkeypatch.setattr(place, name, getattr(calls, name))
    wk.train(tmp_path, budget=limit, **world.arguments() | {"only": "linker"})
    order = ["train_encoder", "train_joint"]
    assert [name for name, *_ in calls.mock_calls] == (order if goes_first else order[::-1])
