"""Ctrl-C, in each kind of training that the tests in `update/` leave out."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count

import pytest
from torch import nn

import wordknit as wk
from interruptions import contents, cut_off
from invented import HOMES
from layout import checkpoints, files
from wordknit.encoder.gradients import Gradients
from wordknit.tasks import finetuning as training

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@contextmanager
def pressing_ctrl_c(monkeypatch, owner, name, call):
    """Press it as a function is called for the given time, and expect the block to stop."""
    function, calls = getattr(owner, name), count(1)

    def press_then_call(*arguments, **options):
        if next(calls) == call:
            signal.raise_signal(signal.SIGINT)
        return function(*arguments, **options)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, press_then_call)
            with pytest.raises(KeyboardInterrupt):
                yield
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    ("owner", "name", "done"),
    [(Gradients, "add", "80%"), (nn.utils, "clip_grad_norm_", "82%")],
    ids=["in the forward pass, which is given up", "in the update, which is finished"],
)
def test_a_stopped_encoder_ends_as_one_that_never_stopped(
    world, tmp_path, monkeypatch, capsys, owner, name, done
):
    arguments = world.arguments(encoder={"base": world.base, "steps": 40})  # more than one pass
    wk.train(tmp_path / "whole", **arguments)
    with pressing_ctrl_c(monkeypatch, owner, name, 33):
        wk.train(tmp_path / "cut", **arguments)
    wk.train(tmp_path / "cut", **arguments)
    assert f"encoder: resuming a cut-off run at {done}" in capsys.readouterr().err
    whole, cut = (tmp_path / run / "encoder/model.safetensors" for run in ("whole", "cut"))
    assert cut.read_bytes() == whole.read_bytes()
    assert not checkpoints(tmp_path / "cut")


@pytest.fixture
def tuning(write):
    rows = [f"{person} {at} is there,{town}" for person, town in HOMES.items() for at in range(5)]
    examples = write("train.csv", "\n".join(["text,label", *rows]))
    settings = {"epochs": 4, "batch_size": 8, "learning_rate": 0.05}  # so an early epoch is best
    return {"train": examples, "valid": examples, "threads": 1, "finetune": settings}


@pytest.mark.parametrize(
    ("name", "call", "done"), [("_logits", 4 + 18, "85%"), ("_validate", 2, "50%")]
)
def test_a_stopped_task_ends_as_one_that_never_stopped(
    project_copy, tuning, monkeypatch, capsys, name, call, done
):
    wk.finetune(project_copy, task="whole", **tuning)
    with pressing_ctrl_c(monkeypatch, training, name, call):
        wk.finetune(project_copy, task="cut", **tuning)
    assert wk.load(project_copy).tasks == ["whole"]
    assert wk.inspect(project_copy)["tasks"]["cut"]["state"] == "unfinished"
    wk.finetune(project_copy, task="cut", **tuning)
    assert f"task: resuming a cut-off run at {done}" in capsys.readouterr().err
    assert files(project_copy, "tasks/cut") == files(project_copy, "tasks/whole")
    assert not checkpoints(project_copy)


def test_a_task_s_checkpoint_outlives_a_try_with_other_settings(
    project_copy, tuning, monkeypatch, capsys
):
    for epochs in (4, 3):
        with pressing_ctrl_c(monkeypatch, training, "_validate", 2):
            wk.finetune(project_copy, task="cut", **tuning | {"finetune.epochs": epochs})
    capsys.readouterr()
    wk.finetune(project_copy, task="cut", **tuning)
    assert "task: resuming a cut-off run at 50%" in capsys.readouterr().err


def test_a_comparison_goes_on_within_a_run(project_copy, tuning, monkeypatch, capsys):
    with pressing_ctrl_c(monkeypatch, training, "_logits", 4 + 20 + 6):  # timing, plain, knowledge
        wk.compare(project_copy, test=tuning["train"], seeds=1, **tuning)
    wk.compare(project_copy, test=tuning["train"], seeds=1, **tuning)
    assert "knowledge, rate 0.05, seed 0: resuming a cut-off run at 25%" in capsys.readouterr().err
    assert not list(project_copy.rglob("*.unfinished"))


def test_the_linkers_vectors_go_on(world, tmp_path, monkeypatch, capsys):
    arguments = world.arguments(only="linker", linker={"dim": 16, "epochs": 4})
    cut_off(monkeypatch, 2, tmp_path / "cut", **arguments)
    for name in ("cut", "whole"):
        wk.train(tmp_path / name, **arguments)
    assert "linker: resuming a cut-off run" in capsys.readouterr().err
    assert contents(tmp_path / "cut/versions") == contents(tmp_path / "whole/versions")


def test_helpers_that_are_still_starting_print_nothing(trained, write):
    script = """
import itertools, multiprocessing, signal, sys, wordknit as wk
from wordknit.linking import parallel
signal.signal(signal.SIGINT, signal.default_int_handler)
parallel._CHARACTERS_WITHOUT_HELP = parallel._BATCH = 1
def texts():
    while not multiprocessing.active_children():
        yield "Ansa"
    print(flush=True)
    yield from itertools.repeat("Ansa")
try:
    sum(map(len, wk.load(sys.argv[1]).link_many(texts(), threads=2)))
except KeyboardInterrupt:
    sys.exit(130)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", script, trained], process_group=0, **pipes
    ) as child:
        child.stdout.readline()
        time.sleep(0.1)  # the helper's Python is up, and importing
        os.killpg(child.pid, signal.SIGINT)  # as a terminal does
        assert child.stderr.read() == b""
    assert child.returncode == 130


def test_a_checkpoint_outlives_a_run_that_finds_the_earlier_version_up_to_date(
    world, tmp_path, monkeypatch, capsys
):
    wk.train(tmp_path, **world.arguments(only="words"))
    cut_off(monkeypatch, 2, tmp_path, **world.arguments(only="words", seed=1))
    for seed in (0, 1):
        wk.train(tmp_path, **world.arguments(only="words", seed=seed))
    assert "words: resuming a cut-off run" in capsys.readouterr().err
