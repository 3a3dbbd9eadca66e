"""`export` and `extract` replace only what they wrote, unless told to, and never a project."""

import os
import shutil
from pathlib import Path

import pytest

import wordknit as wk
from commands import run_command
from wordknit import overwrite

FILE_FORMATS = ["word2vec", "word2vec-binary", "parquet", "csv"]
WITH_ALIASES, WITHOUT = (
    "We saw Ansa Brin meet Corvo, or Brin.\n" * 3,
    "We saw Ansa meet Corvo.\n" * 3,
)


@pytest.fixture(autouse=True)
def state(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setattr(overwrite, "user_state_dir", lambda *_, **__: str(folder))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("format", FILE_FORMATS)
def test_a_table_replaces_only_an_unedited_file_of_ours(trained, write, format):
    out = write("out", "mine")
    command = ["export", trained.path, "entities", out, "--format", format]
    assert "--overwrite" in run_command(*command, status=2)
    assert out.read_text() == "mine"
    run_command(*command, "--overwrite")
    exported = out.read_bytes()
    trained.export("relations", out, format=format)
    assert out.read_bytes() != exported

    status, edited = out.stat(), out.read_bytes()[:-1] + b"!"
    out.write_bytes(edited)
    os.utime(out, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "edited since" in run_command(*command, status=2)
    assert out.read_bytes() == edited


def test_a_file_is_known_by_its_real_path_and_an_empty_one_is_free(trained, write, tmp_path):
    (link := tmp_path / "link").symlink_to(out := write("out", ""))
    trained.export("entities", link)
    trained.export("relations", out)
    assert link.read_text().splitlines()[1].startswith("lives_in")
    with pytest.raises(wk.WordknitError, match="left alone"):
        trained.export("relations", shutil.copy(out, tmp_path / "copy"))


def test_the_records_are_bounded_hold_no_text_and_are_not_needed(
    trained, tmp_path, state, monkeypatch
):
    monkeypatch.setattr(overwrite, "_MOST_RECORDS", 2)
    for number in range(4):
        trained.export("entities", tmp_path / f"zyxel{number}")
    assert [len(record) for record in contents(state).values()] == [32, 32]
    assert not any("zyxel" in path.name for path in contents(state))
    shutil.rmtree(state)
    state.write_text("no folder can be made here")
    trained.export("entities", tmp_path / "last")
    assert (tmp_path / "last").read_bytes() == (tmp_path / "zyxel0").read_bytes()


@pytest.mark.parametrize("what", [["encoder"], ["entities", "--format", "projector"]])
def test_only_an_earlier_export_s_folder_is_replaced_and_only_when_told(trained, tmp_path, what):
    command = ["export", trained.path, what[0], out := tmp_path / "out", *what[1:]]
    run_command(*command)
    exported = contents(out)
    min(exported).write_text("edited")
    assert "--overwrite" in run_command(*command, status=2)
    run_command(*command, "--overwrite")
    assert (contents(out), list(tmp_path.iterdir())) == (exported, [out])
    (notes := max(exported).with_name("notes.txt")).write_text("mine")
    assert "notes.txt" in run_command(*command, "--overwrite", status=2)
    assert contents(out) == exported | {notes: b"mine"}


def test_a_folder_takes_the_place_of_an_empty_one_but_of_nothing_put_there_meanwhile(tmp_path):
    layout, out = overwrite.FolderLayout("new", ["new"]), tmp_path / "out"

    def export(path, *meanwhile):
        with overwrite.guarded_folder(path, layout, True) as draft:
            for file in (draft / "new", *meanwhile):
                file.touch()

    out.mkdir()
    with pytest.raises(wk.WordknitError, match="Cannot write"):
        export(out, out / "mine")
    with pytest.raises(wk.WordknitError, match="left alone"):
        export(out / "mine")
    with pytest.raises(wk.WordknitError, match="its folder exists"):
        export(tmp_path / "missing/out")
    (out / "mine").unlink()
    export(out)
    assert sorted(tmp_path.rglob("*")) == [out, out / "new"]


def test_another_model_s_folder_is_no_earlier_export(trained, world, tmp_path):
    before = contents(base := Path(shutil.copytree(world.base, tmp_path / "base")))
    with pytest.raises(wk.WordknitError, match="left alone"):
        trained.export("encoder", base, overwrite=True)
    assert contents(base) == before


@pytest.mark.parametrize("is_replacing", [False, True])
def test_a_full_disk_is_blamed_on_the_target_and_changes_nothing(trained, tmp_path, is_replacing):
    resource, out = pytest.importorskip("resource"), tmp_path / "out"
    if is_replacing:
        trained.export("encoder", out)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        message = run_command("export", trained.path, "encoder", out, "--overwrite", status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"Cannot write {out}: File too large" in message
    assert "damaged" not in message
    assert (contents(tmp_path), len(list(tmp_path.iterdir()))) == (before, is_replacing)


def test_nothing_of_a_project_is_replaced_even_when_told(trained, project_copy, write, tmp_path):
    before, corpus = contents(project_copy), write("c.txt", WITHOUT)
    (link := tmp_path / "link.tsv").symlink_to(project_copy / "wordknit.json")
    for path in [link, project_copy, *project_copy.rglob("*")]:
        with pytest.raises(wk.WordknitError):
            trained.export("relations", path, overwrite=True)
        with pytest.raises(wk.WordknitError):
            trained.export("relations", path, format="projector", overwrite=True)
    with pytest.raises(wk.WordknitError, match="even with overwrite=True"):
        wk.extract(corpus, link, overwrite=True)
    with pytest.raises(wk.WordknitError, match="even with overwrite=True"):
        trained.export("relations", project_copy / "encoder" / "new.txt")
    assert contents(project_copy) == before
    for table in ("entities", "relations"):
        trained.export(table, project_copy / "vectors.txt")


def test_nothing_is_written_where_a_project_keeps_or_will_keep_its_own(trained, project_copy):
    later = ["unfinished", "extracted", "controls", "controls.unfinished", "comparisons"]
    before = contents(project_copy)
    for name in [*(entry.name for entry in project_copy.iterdir()), *later]:
        for path in (project_copy / name, project_copy / name / "new"):
            for format in ("word2vec", "projector"):
                with pytest.raises(wk.WordknitError):
                    trained.export("relations", path, format=format)
    for name in ("versions", "encoder", *later):
        (project_copy / name).mkdir(exist_ok=True)
        with pytest.raises(wk.WordknitError, match="project folder"):
            trained.export("relations", project_copy / name / "new.txt", overwrite=True)
    assert contents(project_copy) == before
    (project_copy / "mine").mkdir()
    trained.export("relations", project_copy / "mine" / "versions", format="projector")


@pytest.mark.parametrize("name", ["graph.tsv", "graph.aliases.tsv"])
@pytest.mark.parametrize("text", [WITH_ALIASES, WITHOUT])
def test_extract_keeps_an_edited_graph_and_edited_aliases(write, tmp_path, name, text):
    out, corpus = tmp_path / "graph.tsv", write("second.txt", text)
    wk.extract(write("first.txt", WITH_ALIASES), out)
    with (tmp_path / name).open("a") as file:
        file.write("an edit\n")
    before = contents(tmp_path)
    with pytest.raises(wk.WordknitError, match=f"{name} exists"):
        wk.extract(tmp_path / "refused before it is missed.txt", out)
    assert contents(tmp_path) == before
    run_command("extract", "--corpus", corpus, out, "--overwrite")
    assert not any(b"an edit" in saved for saved in contents(tmp_path).values())
    assert (tmp_path / "graph.aliases.tsv").exists() == (text == WITH_ALIASES)
