"""`torchrun ... -m wordknit train`, as a user runs it."""

import json
import signal
import sys
import time

import psutil
import pytest

import eager
import wordknit as wk
from invented import SENTENCE
from launching import finished, started_by_hand, torchrun
from layout import checkpoints, files
from samples import WIKI
from wordknit.project.folder import ProjectFolder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the loopback device lo")


def command(world, folder, *more):
    settings = ["words.dim=8", "words.epochs=2", "entities.dim=10", "entities.epochs=5"]
    settings += ["linker.dim=0", f"encoder.base={world.base}", "encoder.steps=6", *more]
    inputs = ["--corpus", world.corpus, "--graph", world.graph, "--threads", 1]
    return [
        "-m",
        "wordknit",
        "train",
        folder,
        *inputs,
        *(f"--set={setting}" for setting in settings),
    ]


def eagerly(arguments):
    return [eager.__file__, *arguments[2:]]


def wait_until(has_happened, job):
    while not has_happened():
        assert job.poll() is None, job.communicate()[1]
        time.sleep(0.02)


def test_every_stage_trains_and_one_process_prints(world, tmp_path):
    status, output, notes = finished(torchrun(*command(world, tmp_path / "out"), "--json"))
    assert status == 0, notes
    assert json.loads(output)["report"]
    assert notes.count("corpus: 240 documents") == notes.count("CPUs of 2 processes") == 1
    assert len(wk.load(tmp_path / "out").encode(SENTENCE).entities) == 2
    assert {path.name for path in (tmp_path / "out").glob(".*")} <= {".lock"}


@pytest.mark.slow
def test_a_killed_worker_stops_the_job_with_a_message_and_a_restart_goes_on(world, tmp_path):
    def arguments(name):
        return [*eagerly(command(world, tmp_path / name, "words.epochs=150")), "--only", "words"]

    job = torchrun(*arguments("cut"))
    wait_until(lambda: checkpoints(tmp_path / "cut"), job)
    workers = psutil.Process(job.pid).children()
    next(worker for worker in workers if worker.environ()["RANK"] == "1").kill()
    status, _, notes = finished(job)
    assert status != 0
    assert notes.count("the same command goes on from there") == 1
    assert "wordknit/cli" not in notes  # torchrun prints a traceback, but only its own

    _, notes = zip(
        *(finished(process)[::2] for process in started_by_hand(*[arguments("cut")] * 2)),
        strict=True,
    )
    assert "words: resuming a cut-off run" in notes[0]
    for process in started_by_hand(*[arguments("whole")] * 2):
        assert finished(process)[0] == 0
    assert files(tmp_path / "cut", "words") == files(tmp_path / "whole", "words")


@pytest.mark.slow
def test_an_encoder_outlives_a_dead_worker_and_ctrl_c(world, tmp_path):
    def start():
        settings = ["encoder.steps=99999"]
        return started_by_hand(*[eagerly(command(world, tmp_path, *settings))] * 2)

    leader, worker = start()
    wait_until(lambda: checkpoints(tmp_path, "encoder"), leader)
    folder = ProjectFolder(tmp_path)
    manifest = folder.checkpoint(folder.state.checkpoints["encoder"]) / "manifest.json"
    worker.kill()
    finished(worker)
    status, _, notes = finished(leader)
    assert (status, notes.count("has died or cannot be reached"), "Traceback" in notes) == (
        2,
        1,
        False,
    )

    leader, worker = start()
    wait_until(lambda: "encoder: resuming" in leader.printed()[1], leader)
    before = json.loads(manifest.read_text())["position"]["history"]
    time.sleep(1.5)
    worker.send_signal(signal.SIGINT)
    assert sum(finished(process)[2].count("Stopped.") for process in (leader, worker)) == 1
    after = json.loads(manifest.read_text())["position"]["history"]
    assert after[: len(before)] == before != after


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("same", "Unknown setting 'words.dimm'"),
        ("file", "missing.txt"),
        ("settings", "Process 1 differs from process 0 in its settings"),
        ("wiki", "Process 1 differs from process 0 in its corpus"),
        ("edition", "Process 1 differs from process 0 in its corpus"),
        ("folder", "Process 1 cannot see what process 0 writes"),
    ],
)
def test_a_mistake_in_either_process_is_told_once(world, tmp_path, mistake, message):
    first = [*command(world, "out", *["words.dimm=1"] * (mistake == "same")), "--only", "words"]
    (tmp_path / "wiki.xml").write_text(WIKI)
    if mistake == "edition":  # of the same size
        (tmp_path / "other.xml").write_text(WIKI.replace("left", "lost"))
        first = [{world.corpus: "wiki.xml"}.get(argument, argument) for argument in first]
    second = [{"wiki.xml": "other.xml"}.get(argument, argument) for argument in first]
    extra = {
        "file": ["--corpus", "missing.txt"],
        "settings": ["--seed", 1],
        "wiki": ["--corpus", "wiki.xml"],
    }.get(mistake, [])
    (tmp_path / "elsewhere").mkdir()
    cwds = tmp_path, tmp_path / "elsewhere" if mistake == "folder" else tmp_path
    statuses, _, notes = zip(
        *map(finished, started_by_hand(first, second + extra, cwds=cwds)), strict=True
    )
    assert statuses == (2, 2), notes
    assert "".join(notes).count("Error:") == "".join(notes).count(message) == 1


def test_the_library_joins_no_job_unasked(world, tmp_path, monkeypatch):
    """A program may call it in one of its own processes alone."""
    meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
    for name, value in (meeting | {"WORLD_SIZE": "2", "RANK": "0"}).items():
        monkeypatch.setenv(name, value)
    assert wk.train(tmp_path, **world.arguments(only="words")).parts == ["words"]
