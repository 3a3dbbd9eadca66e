"""Kills, a full disk, and readers and writers at the same time."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import kills
import wordknit as wk
from interruptions import contents
from invented import SENTENCE
from layout import files, leftovers
from processes import run_python
from wordknit import store
from wordknit.checkpoint import Checkpoint
from wordknit.project import writer
from wordknit.project.folder import ProjectFolder
from wordknit.project.state import Pointer, ProjectFile

resource = pytest.importorskip("resource")


def answers(path):
    project = wk.load(path)
    near = [project.similar(query, top=2) for query in ("ferry", "Port_Elwin")]
    return [*near, project.similar("ferry", source="words", among="entities", top=2)]


def test_after_a_kill_each_part_is_the_old_or_the_new_and_training_goes_on(world, tmp_path):
    run_python(kills.__file__, tmp_path, world.corpus, world.graph)
    old, new, seen = answers(tmp_path / "old"), answers(tmp_path / "new"), set()
    for project in tmp_path.glob("killed-*"):
        versions = zip(answers(project), old, new, strict=True)
        seen.add(tuple(both.index(version) for version, *both in versions))
        kills.train(project, world.corpus, world.graph, 1)
        for part in ("words", "entities", "linker"):
            assert files(project, part) == files(tmp_path / "new", part), project
        assert not leftovers(project)
        wk.undo(project)
        assert answers(project) == old
    assert seen == {(0, 0, 0), (1, 0, 0), (1, 1, 0), (1, 1, 1)}


@pytest.mark.parametrize("part", ["words", "entities", "linker", "encoder"])
@pytest.mark.parametrize("share", [0.02, 0.9])
def test_a_full_disk_is_reported_and_changes_nothing(world, project_copy, monkeypatch, part, share):
    before = contents(project_copy)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = int(share * max(map(len, files(project_copy, part).values())))
    write_version = writer.write_version

    def with_little_room(*arguments):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            return write_version(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    monkeypatch.setattr(writer, "write_version", with_little_room)
    monkeypatch.setattr(Checkpoint, "is_due", lambda self: False)
    with pytest.raises(wk.WordknitError, match=f"Cannot write .*{part}.*\n.*has room"):
        wk.train(project_copy, **world.arguments(only=part, seed=1))
    assert contents(project_copy) == before


def test_a_reader_never_gets_half_of_each_version_nor_loses_one_to_the_writer(tmp_path):
    def write(number):
        def fill(draft):
            for name in "ab":
                store.write_array(draft / f"{name}.npy", np.array([number]))

        with writer.writing(ProjectFolder(tmp_path), "train") as active:
            version = active.write("words", {"number": number}, fill)
            active.replace_file(
                ProjectFile(current=active.state.pointing("words", Pointer(version=version)))
            )

    def load(place, manifest):
        return {manifest["number"], *(store.read_array(place / f"{stem}.npy")[0] for stem in "ab")}

    write(0)
    with ThreadPoolExecutor(1) as thread:
        writes = [thread.submit(write, number) for number in range(1, 60)]
        while not writes[-1].done():
            assert len(ProjectFolder(tmp_path).read("words", load)) == 1
    assert ProjectFolder(tmp_path).read("words", load) == {59}


def test_a_removal_in_the_midst_of_loading_starts_it_again(
    world, trained, project_copy, monkeypatch
):
    read, retrained = store.read_array, []

    def retrain_then_read(path):
        monkeypatch.setattr(store, "read_array", read)
        arguments = world.arguments(only="words", words={"dim": 8, "min_count": 100})
        retrained.append(wk.train(project_copy, **arguments))
        wk.remove(project_copy, history=True)
        return read(path)

    monkeypatch.setattr(store, "read_array", retrain_then_read)
    assert wk.load(project_copy).words.vectors.keys == retrained[0].words.vectors.keys
    assert len(retrained[0].words.vectors) < len(trained.words.vectors)


def test_an_open_project_keeps_its_tables_and_never_pairs_them_with_a_new_encoder(
    world, project_copy
):
    project = wk.load(project_copy)
    before = answers(project_copy)[:2], project.similar("ferry"), project.entities
    retrained = wk.train(project_copy, **world.arguments(seed=1))
    assert project.similar("ferry") == before[1] != retrained.similar("ferry")
    np.testing.assert_array_equal(
        project.encode(SENTENCE).entities, retrained.encode(SENTENCE).entities
    )


def test_while_another_process_writes_readers_go_on_and_its_death_frees_the_project(
    world, trained, project_copy
):
    script = """
import pathlib, sys
from wordknit.project.folder import ProjectFolder
from wordknit.project.writer import writing
with writing(ProjectFolder(pathlib.Path(sys.argv[1])), "train"):
    print(flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, project_copy], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(wk.WordknitError, match="Another run is training"):
            wk.train(project_copy, corpus="is never looked for")
        assert answers(project_copy) == answers(trained)
        other.kill()
    wk.train(project_copy, **world.arguments(only="words", seed=1))
    assert answers(project_copy) != answers(trained)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"only": "words", "words": {"dim": 4_096}}, "words.dim"),
        ({"only": "entities", "entities": {"dim": 4_096}}, "entities.dim"),
        ({"only": "linker", "linker": {"dim": 4_096}}, "linker.dim"),
        ({"only": "encoder", "seed": 1}, "encoder.batch_size"),
    ],
    ids=str,
)
def test_work_that_would_not_fit_is_refused_with_its_size(
    world, project_copy, monkeypatch, settings, advice
):
    from wordknit.runtime import memory

    monkeypatch.setattr(memory, "_NEGLIGIBLE", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: 100_000)
    before = contents(project_copy)
    with pytest.raises(wk.WordknitError, match=rf"needs at least [\d.]+ GB(?s:.*){advice}"):
        wk.train(project_copy, **world.arguments(**settings))
    assert contents(project_copy) == before


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="only Linux enforces the cap")
def test_the_estimate_comes_before_the_allocation_under_a_real_cap():
    script = """
import psutil, resource, wordknit as wk
graph, train = wk.Graph((f"a{at}", "r", f"b{at}") for at in range(100_000)), wk.train_entities
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**9,) * 2)
try:
    train(graph, dim=4_000, threads=1)
except wk.WordknitError as error:
    print(error)
"""
    assert "entities.dim" in run_python("-c", script)
