"""Undo, and the disk that it takes."""

import json

import pytest
from click.testing import CliRunner

import wordknit as wk
from interruptions import contents
from invented import HOMES, SENTENCE, TRIPLES
from layout import leftovers, versions
from wordknit.cli import main
from wordknit.project.writer import UNDO_STEPS

SMALL = {"dim": 8, "epochs": 2}


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture
def tune(project_copy, write):
    examples = write(
        "towns.csv", "text,label\n" + "".join(f"{person},{HOMES[person]}\n" for person in HOMES)
    )

    def tune(seed):
        quick = {"threads": 1, "finetune": {"epochs": 1}}
        wk.finetune(project_copy, task="towns", train=examples, valid=examples, seed=seed, **quick)
        return wk.load(project_copy).predict("towns", SENTENCE).scores

    return tune


def test_undo_brings_back_a_task_whose_name_was_used_again_or_removed(project_copy, tune):
    project, first, second = wk.load(project_copy), tune(0), tune(1)
    assert project.predict("towns", SENTENCE).scores == second != first
    assert "Took back `finetune towns`" in run("undo", project_copy).stdout
    assert project.predict("towns", SENTENCE).scores == first
    run("undo", project_copy, "--redo")
    assert "Removed the task towns" in run("remove", project_copy, "--task", "towns").stdout
    assert project.tasks == []
    assert json.loads(run("undo", project_copy, "--json").stdout)["restored"] == ["tasks/towns"]
    assert project.predict("towns", SENTENCE).scores == second


def test_one_undo_takes_back_all_of_one_command_and_its_recipe(project_copy):
    before = versions(project_copy), contents(project_copy / "encoder")
    for _ in range(2):  # the second changes nothing, and so is no step
        wk.train(project_copy, seed=1, threads=1)
    assert contents(project_copy / "encoder") != before[1]
    assert wk.undo(project_copy)["restored"] == ["recipe", "words", "entities", "linker", "encoder"]
    wk.train(project_copy)
    assert (versions(project_copy), contents(project_copy / "encoder")) == before


def test_a_first_training_cannot_be_undone(project_copy):
    for flags, message in [([], "nothing to undo"), (["--redo"], "Nothing has been undone")]:
        result = run("undo", project_copy, *flags)
        assert (result.exit_code, message in result.stderr) == (2, True)


def test_the_disk_that_undo_takes_is_told_and_bounded(tmp_path):
    for seed in range(UNDO_STEPS + 3):
        wk.train(tmp_path, graph=TRIPLES, entities=SMALL, only="entities", seed=seed)
    disk, kept = wk.inspect(tmp_path)["disk"], contents(tmp_path / "versions")
    assert (
        len(list(tmp_path.glob("versions/entities-*"))) == 1 + disk["undo_steps"] == 1 + UNDO_STEPS
    )
    assert disk["current"] + disk["undo"] == sum(map(len, kept.values()))
    assert "kept for undo (3 steps)" in run("inspect", tmp_path).stdout
    assert wk.remove(tmp_path, history=True)["disk"] == disk | {"undo": 0, "undo_steps": 0}
    assert sum(map(len, contents(tmp_path / "versions").values())) == disk["current"]


def test_a_version_never_changes(project_copy):
    before = contents(project_copy / "versions")
    wk.train(project_copy, update=True, graph=[("Ivo", "lives_in", "Port_Elwin")])
    wk.train(project_copy, seed=1, only="words,entities")
    assert before.items() < contents(project_copy / "versions").items()


def test_the_next_writer_removes_what_killed_ones_left_and_nothing_else(project_copy, write):
    dead = ".wordknit-draft-999999999"
    for name in (
        "versions/draft/a",
        f"versions/words-{32 * '0'}/a",
        f"unfinished/words-{32 * '0'}/a",
        f"{dead}.report.html",
        f"encoder/{dead}.config.json",
        ".shared",
    ):
        write(f"copy/{name}", "left")
    mine = [write(f"copy/{name}", "mine") for name in ("words/notes.txt", "tasks/train.csv")]
    wk.train(project_copy)
    assert not leftovers(project_copy)
    assert all(path.exists() for path in mine)


@pytest.mark.parametrize("harm", [{"version": "../../outside"}, {"entities": "/etc"}])
def test_a_project_file_cannot_point_out_of_its_folder(project_copy, harm):
    file = json.loads((project_copy / "wordknit.json").read_bytes())
    file["current"]["parts"]["encoder"] |= harm
    (project_copy / "wordknit.json").write_text(json.dumps(file))
    with pytest.raises(wk.WordknitError, match=r"wordknit\.json is damaged"):
        wk.load(project_copy)
