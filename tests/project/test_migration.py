"""A whole project of format 1: read as it is, and moved to format 2 by its first writer."""

import json
import shutil
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from transformers import AutoModel

import wordknit as wk
from interruptions import contents
from invented import TRIPLES
from layout import leftovers, versions
from snapshots import killed
from wordknit.checkpoint import Checkpoint
from wordknit.project.folder import ProjectFolder
from wordknit.project.writer import writing

SAVED = Path(__file__).parent / "saved"
ANSWERS = json.loads((SAVED / "format-1-whole-answers.json").read_bytes())
INPUTS = {
    **{"corpus": "corpus.txt", "graph": "graph.tsv", "aliases": "aliases.tsv"},
    **{"links": "links.jsonl", "overrides": "overrides.txt"},
}


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(SAVED / "format-1-whole", tmp_path / "old")


def inputs(project, *names):
    return {name: project / "data" / INPUTS[name] for name in names or INPUTS}


def migrate(path):
    with writing(ProjectFolder(path), "train"):
        pass


def check_answers(path):
    project, text = wk.load(path), ANSWERS["text"]
    for query, keys in ANSWERS["similar"].items():
        assert [near.key for near in project.similar(query, top=3)] == keys
    completions = project.complete("Ansa", "lives in", "?", top=3)
    assert [list(found) for found in completions] == [
        pytest.approx(row) for row in ANSWERS["complete"]
    ]
    output = project.encode(text)
    assert output.mentions == [(*mention, ()) for mention in ANSWERS["mentions"]]
    np.testing.assert_allclose(output.sentence, ANSWERS["sentence"], atol=1e-4)
    np.testing.assert_allclose(output.entities, ANSWERS["entities"], atol=1e-4)
    assert project.predict("towns", text).scores == pytest.approx(ANSWERS["scores"], abs=1e-4)


def test_reading_it_changes_nothing(old):
    check_answers(old)
    described = wk.inspect(old)
    assert {part["state"] for part in (described["parts"] | described["tasks"]).values()} == {
        "ready"
    }
    wk.train(old, dry_run=True)
    assert contents(old) == contents(SAVED / "format-1-whole")


@pytest.mark.parametrize("given", [[], ["corpus", "graph", "aliases"], list(INPUTS)], ids=len)
def test_its_first_train_moves_it_and_trains_nothing(old, given, capsys):
    before = versions(old)
    wk.train(old, **inputs(old, *given) if given else {})
    assert capsys.readouterr().err.count("up to date") == 4
    assert versions(old) == before
    assert {path.name for path in old.iterdir()} == {
        *("wordknit.json", ".lock", "versions", "encoder", "controls", "comparisons", "data")
    }
    assert len(list((old / "encoder").iterdir())) == 4
    check_answers(old)
    AutoModel.from_pretrained(old / "encoder")


def test_the_definitions_that_its_ontology_always_had_train_nothing(old, write):
    terms = (
        f'[Term]\nid: {head}\ndef: "Known." []\nrelationship: {relation} {tail}\n'
        for head, relation, tail in wk.read_graph(old / "data/graph.tsv").triples()
    )
    before, obo = versions(old), write("graph.obo", "\n".join(terms))
    wk.train(old, **inputs(old) | {"graph": obo})
    assert versions(old) == before
    assert wk.train(old, only="linker", force=True)._linker.descriptions


def test_its_task_and_its_comparison_are_still_those_of_its_encoder(old, world, capsys):
    towns = old / "data/towns.csv"
    given = {"train": towns, "valid": towns, "finetune": {"epochs": 8, "learning_rate": 0.003}}
    wk.finetune(old, task="towns", **given)
    arms = wk.compare(old, test=towns, seeds=1, **given)["arms"]
    assert {name: arm["mean"] for name, arm in arms.items()} == ANSWERS["arms"]
    printed, page = capsys.readouterr().err, wk.report(old).read_text(encoding="utf-8")
    assert "towns is up to date" in printed
    assert "using the runs that were kept" in printed
    assert "earlier encoder" not in page
    assert "Unreadable" not in page


def test_a_kill_at_any_moment_of_the_move_loses_nothing(old, tmp_path):
    migrate(whole := shutil.copytree(old, tmp_path / "whole"))
    formats = set()
    for moment in count(0, 3):
        project = shutil.copytree(old, tmp_path / f"killed-{moment}")
        if not killed(project, moment, partial(migrate, project)):
            break
        formats.add(json.loads((project / "wordknit.json").read_bytes())["format"])
        folder = ProjectFolder(project)
        assert versions(project) == versions(whole)
        assert all(map(folder.is_whole, folder.state.versions()))
        migrate(project)
        assert contents(project) == contents(whole)
    assert formats == {1, 2}
    check_answers(whole)


def test_a_part_that_a_kill_left_aside_and_a_checkpoint_come_along(old):
    (old / "tasks/towns").rename(old / "tasks/.towns.old")
    (old / "words").rename(old / ".words.old")
    shutil.copytree(old / "entities", old / ".entities.new")
    shutil.copytree(old / "entities", old / "entities.unfinished")
    (old / "tasks/notes.txt").write_text("mine")
    for _ in range(2):
        check_answers(old)
        assert wk.inspect(old)["parts"]["entities"]["has_checkpoint"]
        migrate(old)
    assert not leftovers(old)
    assert [path.name for path in (old / "tasks").iterdir()] == ["notes.txt"]


def test_the_user_s_own_folders_in_it_are_left_alone(old, write):
    names = (
        "versions/words-2025/a",
        "unfinished/a",
        "encoder/onnx/a",
        "encoder/a",
        "tasks/towns/onnx/a",
    )
    mine = [write(f"old/{name}", "mine") for name in names]
    wk.train(old)
    assert all(path.exists() for path in mine)


def test_a_damaged_part_stays_damaged_and_the_others_answer(old):
    (old / "encoder/model.safetensors").write_bytes(b"half")
    migrate(old)
    assert wk.inspect(old)["parts"]["encoder"]["state"] == "unreadable"
    assert wk.load(old).predict("towns", ANSWERS["text"]).scores == pytest.approx(
        ANSWERS["scores"], abs=1e-4
    )


def test_a_task_whose_table_format_1_had_replaced_still_refuses(old):
    np.save(old / "entities/entities.npy", np.load(old / "entities/entities.npy") + 1)
    for _ in range(2):
        with pytest.raises(wk.WordknitError, match="out of date"):
            wk.load(old).predict("towns", "Ansa")
        migrate(old)


@pytest.mark.parametrize("omitted", INPUTS)
def test_an_input_that_it_was_trained_on_is_asked_for_and_never_dropped(old, omitted):
    given = inputs(old, *INPUTS.keys() - {omitted})
    with pytest.raises(wk.WordknitError, match=rf'needs the {omitted}= .*\n.*forget="{omitted}"'):
        wk.train(old, **given, only="linker", force=True)


def test_what_its_updates_added_joins_the_recipe_with_its_first_graph(tmp_path, write):
    path = shutil.copytree(SAVED / "format-1-updated", tmp_path / "old")
    given = {"graph": TRIPLES, "names": {"Brin": "Brinley"}}
    for wrong, message in [
        ({"graph": TRIPLES[1:]}, 'forget="updates"'),
        ({"names": None}, "names="),
    ]:
        with pytest.raises(wk.WordknitError, match=message):
            wk.train(path, **given | wrong)
    wk.train(path, update=True, graph=[("Juno", "lives_in", "Upper_Tarn")])
    before = versions(path)
    wk.train(path, **given)
    assert versions(path) == before
    found = wk.train(path, force=True).link("Ivy, Juno and Brinley")
    assert [mention.entity for mention in found] == ["Ivo", "Juno", "Brin"]


def test_an_update_reaches_its_task_and_counts_no_grown_file_twice(old):
    before = (
        wk.load(old).words.counts.sum(),
        ProjectFolder(old).linker().alias_table.gold.alias_counts,
    )
    with (old / "data/corpus.txt").open("a") as corpus:
        corpus.write("the kayak drifts past the reef\n")
    with (old / "data/links.jsonl").open("a") as links:
        links.write(json.dumps({"text": "Nobody came.", "mentions": []}))
    news = [("Ivo", "lives_in", "Port_Elwin")]
    project = wk.train(old, update=True, graph=news, **inputs(old, "corpus", "links"))
    assert project.words.counts.sum() == before[0] + 6
    assert ProjectFolder(old).linker().alias_table.gold.alias_counts == before[1]
    assert [used.entity for used in project.predict("towns", "Ivo").entities] == ["Ivo"]
    plan = wk.train(old, **inputs(old, "graph", "aliases"), only="entities", dry_run=True)
    assert plan["parts"]["entities"]["action"] == "keep"
    wk.undo(old)
    check_answers(old)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_either_format_opens_from_an_archive(old, tmp_path, kind):
    for name in ("format-1", "format-2"):
        shutil.unpack_archive(shutil.make_archive(tmp_path / name, kind, old), tmp_path / name)
        check_answers(tmp_path / name)
        migrate(old)


@pytest.mark.parametrize("part", ["words", "tasks/towns"])
def test_a_checkpoint_keeps_all_its_arrays(old, part):
    kind, _, name = part.partition("/")
    (folder := old / f"{kind}.unfinished" / name).mkdir(parents=True)
    (folder / "manifest.json").write_text('{"format": 1, "recipe": {}, "position": {"chunks": 3}}')
    first, second = np.float32([[1, 2]]), np.float32([3])
    if part == "words":
        np.save(folder / "0.npy", first)
        np.save(folder / "1.npy", second)
        expected = {"0": first.tolist(), "1": second.tolist()}
    else:
        save_file({"task_head.bias/weight": first}, folder / "state.safetensors")
        save_file({"task_head.bias": second}, folder / "best.safetensors")
        expected = {"task_head.bias/weight": first.tolist(), "best/task_head.bias": second.tolist()}
    migrate(old)
    project = ProjectFolder(old)
    checkpoint = Checkpoint(project.checkpoint(project.state.checkpoints[part]), part, {})
    assert checkpoint.position() == {"chunks": 3}
    with checkpoint.arrays() as saved:
        assert {name: saved.get_tensor(name).tolist() for name in saved.offset_keys()} == expected
