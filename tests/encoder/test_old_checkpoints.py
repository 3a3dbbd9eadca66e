"""Runs that were cut off in format 1, in which ERNIE's weights had other names."""

import pytest

import wordknit as wk
from families import write_tiny_base
from invented import SENTENCE, TOWNS
from wordknit.checkpoint import Checkpoint


def as_in_format_1(name):
    return name.replace("backbone.", "").replace("aggregators.", "encoder.layer.")


def cut_off(monkeypatch, run, old_name, is_far_enough=bool):
    save = Checkpoint.save

    def save_then_fail(self, position, arrays):
        if is_far_enough(position):
            save(self, position, {old_name(name): array for name, array in arrays.items()})
            raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "is_due", lambda self: True)
        patch.setattr(Checkpoint, "save", save_then_fail)
        with pytest.raises(SystemExit):
            run()


def test_pretraining_goes_on_to_the_same_weights(world, trained, project_copy, monkeypatch, capsys):
    def train():
        return wk.train(project_copy, **world.arguments(only="encoder", force=True))

    cut_off(monkeypatch, train, as_in_format_1)
    assert (train().encode(SENTENCE).tokens == trained.encode(SENTENCE).tokens).all()
    assert "resuming" in capsys.readouterr().err


def test_a_task_goes_on_with_its_best_weights(project_copy, write, monkeypatch, capsys):
    rows = write(
        "towns.tsv", "".join(f"{at} {town}\t{town}\n" for town in TOWNS for at in range(5))
    )

    def tune(task):
        wk.finetune(project_copy, task=task, train=rows, threads=1, finetune={"epochs": 2})
        return wk.load(project_copy).predict(task, SENTENCE).scores

    def cut_off_once_scored(task, old_name):
        cut_off(monkeypatch, lambda: tune(task), old_name, unbeatable)
        return tune(task)

    def unbeatable(position):
        """So the run ends with the weights that the checkpoint holds as its best."""
        position["scores"][:] = [2.0] * len(position["scores"])
        return position["scores"]

    assert cut_off_once_scored("old", as_in_format_1) == cut_off_once_scored("new", str)
    assert capsys.readouterr().err.count("resuming") == 2


def test_a_roberta_that_was_trained_as_a_bert_starts_anew(
    world, project_copy, tmp_path, monkeypatch, capsys
):
    encoder = {"base": write_tiny_base(tmp_path / "base", "roberta"), "steps": 2}

    def train():
        return wk.train(project_copy, **world.arguments(only="encoder", encoder=encoder))

    cut_off(monkeypatch, train, lambda name: name.replace("lm_head.", "cls.predictions."))
    assert train().encode(SENTENCE).pieces
    assert "network differs from this one; starting anew" in capsys.readouterr().err
