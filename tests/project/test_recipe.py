"""What a project remembers of its inputs and settings, and the plan that it makes from them."""

import json
import random
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import wordknit as wk
from interruptions import contents, cut_off
from invented import TRIPLES, documents
from layout import checkpoints, files, place, versions
from wordknit.cli import main

PARTS = ["words", "entities", "linker"]
SMALL = {"dim": 8, "epochs": 2}
LINK = {"text": "The skipper left.", "mentions": [{"start": 4, "end": 11, "entity": "Brin"}]}


def rows(triples):
    return "".join("\t".join(row) + "\n" for row in triples)


def linked(path, text):
    return [mention.entity for mention in wk.load(path).link(text)]


def actions(path, **flags):
    return {
        part: step["action"]
        for part, step in wk.train(path, dry_run=True, **flags)["parts"].items()
    }


@pytest.fixture
def out(write, tmp_path, monkeypatch):
    """Trained from relative paths, and then left for another working folder."""
    write("here/corpus.txt", "\n".join(documents(20)))
    write("here/graph.tsv", rows(TRIPLES))
    write("here/aliases.tsv", "id\talias\nAnsa\tAnnie\n")
    write("here/links.jsonl", json.dumps(LINK))
    monkeypatch.chdir(tmp_path / "here")
    given = {path.stem: path for path in Path().iterdir()}
    encoder = {"architecture": "bert", "base": "no/such-model"}
    sizes = {"words": SMALL, "entities": SMALL, "linker": SMALL, "encoder": encoder}
    wk.train("out", **given, **sizes, seed=5, threads=1, only=PARTS)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "here/out"


def again(path, **flags):
    """Return the parts that it trains."""
    before = versions(path)
    wk.train(path, **{"only": PARTS, "threads": 1} | flags)
    return [part for part in PARTS if versions(path)[part] != before[part]]


def test_a_flag_changes_its_part_of_the_recipe_and_the_rest_holds(out):
    assert again(out) == []
    assert again(out, linker={"threshold": 0.2}) == ["linker"]
    assert linked(out, "Annie met the skipper") == ["Ansa", "Brin"]
    assert again(out, **{"words.window": 2}) == ["words"]
    assert wk.load(out).words.settings.items() >= (SMALL | {"window": 2}).items()
    recipe = json.loads((out / "wordknit.json").read_text())["current"]["recipe"]
    assert recipe["inputs"]["links"]["files"][0]["path"] == str(out.parent / "links.jsonl")
    assert (recipe["seed"], recipe["settings"]["linker.threshold"]) == (5, 0.2)


@pytest.mark.parametrize(
    ("name", "parts", "found"),
    [
        ("aliases", ["linker"], ["Brin"]),
        ("--Links", ["linker"], ["Ansa"]),
        ("words.dim", ["words"], ["Ansa", "Brin"]),
        ("entities", ["entities"], ["Ansa", "Brin"]),
        ("seed", PARTS, ["Ansa", "Brin"]),
        ("overrides", [], ["Ansa", "Brin"]),
    ],
)
def test_forget_drops_one_thing_for_good(out, name, parts, found):
    assert again(out, forget=name) == parts
    assert again(out) == []
    assert linked(out, "Annie met the skipper") == found


def test_forgetting_something_unknown_is_a_mistake(out):
    with pytest.raises(wk.WordknitError, match="Did you mean 'aliases'"):
        wk.train(out, forget="aliasses")


def test_only_and_the_budget_hold_for_one_run(out):
    assert again(out, seed=6, only="words", budget="1h") == ["words"]
    assert actions(out) == {
        "words": "keep",
        "entities": "replace",
        "linker": "replace",
        "encoder": "train",
    }


def test_an_edited_file_is_noticed_and_its_rows_in_another_order_are_not(out):
    graph = out.parent / "graph.tsv"
    graph.write_text(rows(random.Random(0).sample(TRIPLES, len(TRIPLES))), encoding="utf-8")
    assert again(out) == []
    graph.write_text(rows([*TRIPLES, ("Ivo", "lives_in", "Port_Elwin")]), encoding="utf-8")
    assert again(out) == ["entities", "linker"]
    assert linked(out, "Ivo and Annie") == ["Ivo", "Ansa"]


@pytest.mark.parametrize(
    ("name", "needless", "needed"),
    [
        ("corpus.txt", {"entities.dim": 4}, {"words.dim": 4}),
        ("graph.tsv", {"words.dim": 4}, {"entities.dim": 4}),
        ("links.jsonl", {"entities.dim": 4}, {"linker.dim": 4}),
    ],
)
def test_an_input_that_has_gone_is_an_error_only_when_it_is_needed(out, name, needless, needed):
    (out.parent / name).unlink()
    assert again(out) == []
    assert len(again(out, **needless)) == 1
    before = contents(out)
    with pytest.raises(
        wk.WordknitError, match=f"{name}, the recipe's .*=, .*has gone\\.\n.*forget="
    ):
        again(out, **needed)
    assert contents(out) == before


def test_a_project_that_moves_with_its_inputs_finds_them(out, tmp_path):
    moved = shutil.move(out.parent, tmp_path / "there") / "out"
    assert again(moved, seed=6) == PARTS
    alone = shutil.move(moved, tmp_path / "alone")
    assert again(alone, seed=7) == PARTS


def test_what_was_given_in_memory_is_remembered_too(tmp_path):
    given = {"graph": iter(TRIPLES), "names": {"Brin": "Brinley"}, "aliases": [("Ansa", "Annie")]}
    wk.train(tmp_path, **given, entities=SMALL)
    assert wk.train(tmp_path, entities={"dim": 4}, force=True).entities.vectors.dim == 4
    assert linked(tmp_path, "Annie met Brinley") == ["Ansa", "Brin"]


def test_each_file_keeps_the_way_in_which_it_was_read(write, tmp_path):
    graph = write("graph.csv", "b,a,c\n茶,青岚镇,sells\n".encode("gbk"))
    columns = {"head": "a", "relation": "c", "tail": "b"}
    wk.train(tmp_path / "out", graph=graph, encoding="gbk", columns=columns, entities=SMALL)
    aliases = write("aliases.tsv", "id\talias\n青岚镇\t岚镇\n")
    result = CliRunner().invoke(
        main, ["train", str(tmp_path / "out"), "--aliases", str(aliases), "--seed", "1"]
    )
    assert result.exit_code == 0, result.output
    assert linked(tmp_path / "out", "岚镇") == ["青岚镇"]
    assert wk.load(tmp_path / "out").complete("青岚镇", "sells", "?")[0][::3] == ("茶", True)


def test_a_cut_off_run_goes_on_with_no_flag_at_all(world, tmp_path, monkeypatch, capsys):
    arguments = {
        "corpus": world.corpus,
        "only": "words",
        "threads": 1,
        "words": {"dim": 8, "epochs": 4},
    }
    cut_off(monkeypatch, 2, tmp_path / "cut", **arguments)
    wk.train(tmp_path / "cut", only="words", threads=1)
    assert "resuming a cut-off run" in capsys.readouterr().err
    assert files(tmp_path / "cut", "words") == files(
        wk.train(tmp_path / "whole", **arguments), "words"
    )


def test_a_mistyped_setting_costs_no_checkpoint(out, monkeypatch, capsys):
    cut_off(monkeypatch, 2, out, only="words", words={"epochs": 4})
    again(out, words={"dim": 7})
    wk.undo(out)
    assert again(out) == ["words"]
    assert "resuming a cut-off run" in capsys.readouterr().err
    assert not checkpoints(out)


def test_a_recipe_that_fails_at_once_is_not_remembered(out):
    before = contents(out)
    with pytest.raises(wk.WordknitError, match="diverged"):
        again(out, words={"learning_rate": 1e30})
    assert contents(out) == before


def test_a_dry_run_tells_the_plan_and_writes_nothing(out, world, tmp_path):
    before = contents(out)
    flags = ["train", str(out), "--set", "entities.dim=4", "--only", "words,entities", "--dry-run"]
    printed = CliRunner().invoke(main, flags).stdout
    assert "words: up to date" in printed
    assert "entities: will be replaced (entities.dim was 8, now 4), in roughly" in printed
    plan = json.loads(CliRunner().invoke(main, [*flags, "--json"]).stdout)
    assert plan["parts"]["entities"]["reasons"] == ["entities.dim was 8, now 4"]
    assert actions(out, update=True, graph=[("Ivo", "r", "Ansa")])["entities"] == "update"
    assert contents(out) == before
    assert set(actions(tmp_path / "new", corpus=world.corpus).values()) == {"train"}
    assert not (tmp_path / "new").exists()


def test_force_trains_what_is_up_to_date(out):
    assert actions(out, force=True, only="linker") == {"linker": "replace"}


@pytest.mark.parametrize("name", ["encoder/model.safetensors", "entities/entities.npy"])
@pytest.mark.parametrize("harm", [lambda saved: saved[:-99], lambda saved: saved[:-4] + b"harm"])
def test_a_damaged_part_is_never_up_to_date(project_copy, name, harm):
    part, file = name.split("/")
    saved = (path := place(project_copy, part) / file).read_bytes()
    path.write_bytes(harm(saved))
    assert wk.train(project_copy, dry_run=True)["parts"][part]["reasons"] == ["it is damaged"]
    assert wk.inspect(project_copy)["parts"][part]["state"] == "unreadable"
    wk.train(project_copy, threads=1, only=part)
    assert (place(project_copy, part) / file).read_bytes() == saved


def test_the_model_folder_holds_a_model_alone_and_is_mended_without_training(project_copy, capsys):
    model = contents(project_copy / "encoder")
    assert model.keys() == {
        "config.json",
        "model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
    }
    (project_copy / "encoder/model.safetensors").write_bytes(b"half")
    assert wk.inspect(project_copy)["parts"]["encoder"]["state"] == "unreadable"
    before = versions(project_copy)
    wk.train(project_copy)
    assert "encoder: up to date" not in capsys.readouterr().err
    assert (contents(project_copy / "encoder"), versions(project_copy)) == (model, before)
