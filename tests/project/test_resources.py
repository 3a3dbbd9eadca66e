"""A full disk, a missing permission and too little memory are told as what they are."""

import errno
import os
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import wordknit as wk
from interruptions import contents
from layout import checkpoints, files, place
from processes import UNPRIVILEGED, run_python
from wordknit import checkpoint, store
from wordknit.checkpoint import Checkpoint
from wordknit.cli import main

WORDS = {"only": "words", "threads": 1, "words": {"dim": 8, "epochs": 3}}


def fill_disk(monkeypatch, is_full):
    write, save = store.write_array, checkpoint.save_file

    def write_or_fail(path, array):
        if is_full(path):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(path, array)

    def save_or_fail(arrays, path):
        if is_full(path):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        save(arrays, path)

    monkeypatch.setattr(store, "write_array", write_or_fail)
    monkeypatch.setattr(checkpoint, "save_file", save_or_fail)
    monkeypatch.setattr(Checkpoint, "is_due", lambda self: True)


def test_a_checkpoint_gives_its_room_to_the_result(world, tmp_path, monkeypatch):
    refused = []

    def is_full(path):
        refused.append("versions" in path.parts and bool(checkpoints(tmp_path)))
        return refused[-1]

    fill_disk(monkeypatch, is_full)
    assert wk.train(tmp_path, corpus=world.corpus, **WORDS).parts == ["words"]
    assert any(refused)


def test_and_comes_back_if_that_is_not_enough(world, tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        fill_disk(patch, lambda path: "versions" in path.parts)
        with pytest.raises(wk.WordknitError, match="No space left"):
            wk.train(tmp_path / "out", corpus=world.corpus, **WORDS)
    wk.train(tmp_path / "out", **WORDS)
    assert "resuming a cut-off run" in capsys.readouterr().err
    whole = wk.train(tmp_path / "whole", corpus=world.corpus, **WORDS)
    assert files(tmp_path / "out", "words") == files(whole, "words")


def test_a_checkpoint_that_does_not_fit_ends_no_run(world, tmp_path, monkeypatch, capsys):
    fill_disk(monkeypatch, lambda path: "unfinished" in path.parts)
    assert wk.train(tmp_path, corpus=world.corpus, **WORDS).parts == ["words"]
    assert capsys.readouterr().err.count("without a new checkpoint") == 1


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 4 bytes"),
        RuntimeError("unable to mmap 4 bytes from file <a>: Cannot allocate memory (12)"),
        ImportError("libtorch_cpu.so: failed to map segment from shared object"),
    ],
    ids=repr,
)
def test_too_little_memory_is_no_damage(trained, monkeypatch, error):
    def fail(_):
        raise error

    monkeypatch.setattr(store, "read_array", fail)
    result = CliRunner().invoke(main, ["similar", str(trained.path), "ferry"])
    assert (result.exit_code, result.stderr[:20]) == (2, "Error: out of memory")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
def test_an_export_past_the_limit_on_a_file_s_size_blames_its_target(trained, tmp_path):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, limits[1]))
    try:
        result = CliRunner().invoke(
            main, ["export", str(trained.path), "encoder", str(tmp_path / "x")]
        )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.exit_code == 2
    assert f"Cannot write {tmp_path / 'x'}: File too large" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's permissions")
def test_a_read_only_project_answers_and_a_forbidden_file_is_no_damage(project_copy, tmp_path):
    script = """
import sys, wordknit as wk
for path in sys.argv[1:]:
    project = wk.load(path)
    link, words = lambda: project.link("Ansa")[0].entity, lambda: project.words
    for ask in (link, words, lambda: wk.train(path)):
        try:
            print(str(ask())[:9], end="|")
        except wk.WordknitError as error:
            print(str(error).splitlines()[0].replace(path, "DIR"), end="|")
    print()
"""
    new, saved = project_copy, Path(__file__).parent / "saved"
    old = shutil.copytree(saved / "format-1-whole", tmp_path / "old")
    before, forbidden = contents(tmp_path), place(new, "words") / "words.npy"
    for path in list(tmp_path.rglob("*")):
        path.chmod(0o555 if path.is_dir() else 0o444)
    forbidden.chmod(0)
    printed = run_python("-c", UNPRIVILEGED + script, new, old).splitlines()
    forbidden.chmod(0o444)
    assert contents(tmp_path) == before
    refusal = "Cannot write DIR: Permission denied. What was there is unchanged.|"
    assert printed == [
        f"Ansa|Cannot read DIR/{forbidden.relative_to(new)}: Permission denied.|{refusal}",
        f"Ansa|WordModel|{refusal}",
    ]
