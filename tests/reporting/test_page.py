import html
import json
import pkgutil
import re
import shutil
from pathlib import Path

import pytest

import wordknit as wk
from comparisons import write_result
from interruptions import cut_off
from invented import HOMES
from layout import place
from processes import run_python

SAVED = sorted((Path(__file__).parent.parent / "project/saved").glob("*/"))
# The migration's tests read the report of the one that is left out.
SAVED = [path for path in SAVED if path.name != "format-1-whole"]


def sections(project):
    """Return the text of each section of the report."""
    page = wk.report(project).read_text(encoding="utf-8")
    found = re.findall(r'<section id="(.*?)">(.*?)</section>', page, re.DOTALL)
    return {
        name: " ".join(html.unescape(re.sub(r"(?s)<script.*?</script>|<.*?>", " ", body)).split())
        for name, body in found
    }


def test_the_report_tells_what_went_in_and_how_training_went(project_copy):
    told, project = sections(project_copy), wk.load(project_copy)
    assert list(told) == ["inputs", "words", "entities", "linker", "encoder", "untested"]
    assert "--corpus corpus.txt --graph graph.tsv" in told["inputs"]
    assert "The graph is untested." in told["untested"]
    assert told["inputs"].count("240 documents") == 3
    assert "12 triples · 12 entities · 2 relations" in told["inputs"]
    losses = project.words.losses
    assert f"Loss {losses[0]:.3f} → {losses[-1]:.3f}" in told["words"]
    assert f"All relations 1 {project.entities.validation['mrr']:.3f}" in told["entities"]
    assert "480 links in 240 documents" in told["linker"]
    assert "lives in Port Elwin by the" in told["linker"]
    assert "Loss: masked entities" in told["encoder"]
    assert "earlier entity vectors" not in told["encoder"]


def test_files_are_named_without_their_folders_and_a_part_that_predates_one_says_so(
    project_copy, write, tmp_path
):
    assert "trained before" not in sections(project_copy)["inputs"]
    wk.train(project_copy, aliases=[("Ansa", "Annie")], update=True, threads=1)
    told = sections(project_copy)["inputs"]
    assert "--update --aliases data from Python" in told
    assert "trained before" not in told
    wk.train(project_copy, corpus=write("later.txt", "by the ferry\n" * 9), only="words", threads=1)
    words, others = sections(project_copy)["inputs"].split(" Entities ")
    assert "--corpus later.txt" in words
    assert "trained before" not in words
    assert others.count("trained before the last change to --corpus") == 2
    assert str(tmp_path) not in (project_copy / "report.html").read_text(encoding="utf-8")


def test_link_prediction_is_given_by_relation_shape(project_copy):
    [(shape, ranks)] = wk.load(project_copy).entities.validation["shapes"].items()
    figures = [ranks[key] for key in ("mrr", "hits@1", "hits@3", "hits@10")]
    figures += [ranks["heads"]["mrr"], ranks["tails"]["mrr"]]
    row = " ".join(f"{figure:.3f}" for figure in figures)
    assert f"Shape {shape} 1 {row}" in sections(project_copy)["entities"]


@pytest.mark.parametrize("saved", SAVED, ids=lambda path: path.name)
def test_every_saved_project_has_a_report(saved, tmp_path):
    project = wk.load(shutil.copytree(saved, tmp_path / "copy"))
    told = sections(project)
    told.pop("untested", None)
    assert list(told)[1:] == [*project.parts, *(["task-1"] if project.tasks else [])]
    assert "Unreadable" not in wk.report(project).read_text(encoding="utf-8")
    assert not project.tasks or "accuracy 1.000 on 9 validation examples" in told["task-1"]


def test_a_base_on_disk_is_named_without_its_path(world, project_copy):
    told = sections(project_copy)["encoder"]
    assert f"on the base {Path(world.base).name}" in told
    assert str(Path(world.base).parent) not in wk.report(project_copy).read_text(encoding="utf-8")


@pytest.mark.parametrize("most", [10, 10_000])
def test_only_a_huge_graph_does_without_missing_facts(tmp_path, monkeypatch, most):
    monkeypatch.setattr("wordknit.workflows.stages.entities._MOST_TRIPLES_FOR_EXAMPLES", most)
    graph = [(f"p{at}", "likes", f"t{(at + step) % 5}") for at in range(20) for step in (0, 1)]
    project = wk.train(tmp_path, graph=graph, only="entities", entities={"epochs": 1})
    assert ("Facts that may be missing" in sections(project)["entities"]) == (most > len(graph))


def test_parts_can_be_missing_unfinished_or_damaged(world, project_copy, tmp_path, monkeypatch):
    wk.train(project_copy, only="entities", seed=1)
    (place(project_copy, "words") / "words.npy").write_bytes(b"")
    told = sections(project_copy)
    assert "words is damaged" in told["words"]
    assert "480 links" in told["linker"]
    assert "earlier entity vectors" in told["encoder"]
    (place(project_copy, "linker") / "linker.json").write_bytes(b"")
    assert "The search covers all the entities" in sections(project_copy)["entities"]
    cut_off(monkeypatch, 2, tmp_path / "new", graph=world.graph)
    assert "cut off" in sections(tmp_path / "new")["entities"]
    shutil.rmtree(tmp_path / "new/unfinished")
    assert "Nothing has been trained" in wk.report(tmp_path / "new").read_text(encoding="utf-8")


def test_each_comparison_has_its_intervals_and_verdict(project_copy):
    write_result(project_copy, "a")
    write_result(project_copy, "b", verdict="hurts", encoder={"architecture": "zen"})
    write_result(project_copy, "c", gains=None)
    told = [text for name, text in sections(project_copy).items() if name.startswith("comparison")]
    [current] = [text for text in told if "The graph has no clear effect. Why." in text]
    assert "over plain +0.200 +0.050 to +0.350 90 with links +0.200 +0.100 to +0.300" in current
    assert "over shuffled +0.100 −0.100 to +0.300" in current
    assert "Bear in mind: few." in current
    assert sum("This encoder hurts." in text for text in told) == 1
    assert sum("comparisons/c cannot be shown" in text for text in told) == 1


def test_a_verdict_is_marked_once_the_project_is_retrained(world, project_copy, write):
    rows = write(
        "a.csv", "text,label\n" + "".join(f"{name} lives,{HOMES[name]}\n" for name in HOMES)
    )
    quick = {"seeds": 1, "threads": 1, "finetune": {"epochs": 1, "learning_rate": 1e-3}}
    result = wk.compare(project_copy, train=rows, valid=rows, test=rows, **quick)
    assert "untested" not in sections(project_copy)
    assert "Comparison: a.csv" in sections(project_copy)["comparison-1"]
    wk.finetune(project_copy, task="homes", train=rows, threads=1, finetune=quick["finetune"])
    assert "Task: homes --train a.csv" in sections(project_copy)["inputs"]
    told = sections(project_copy)["comparison-1"]
    assert "Comparison: homes" in told
    assert "text classification, with the labels Marl_Cross, Port_Elwin, Upper_Tarn and 1" in told
    assert "--train a.csv · --valid a.csv · --test a.csv" in told
    assert result["reason"] in told
    assert "earlier encoder" not in told
    for parts in ("entities", "entities,linker,encoder"):
        wk.train(project_copy, **world.arguments(only=parts, seed=1))
        assert "earlier encoder" in sections(project_copy)["comparison-1"]


def test_links_out_of_the_project_are_neither_read_nor_written(project_copy, tmp_path, write):
    write_result(tmp_path, "a")
    (project_copy / "comparisons").symlink_to(tmp_path / "comparisons")
    assert "leads out of the project" in sections(project_copy)["comparison-1"]
    (project_copy / "report.html").unlink()
    (project_copy / "report.html").symlink_to(notes := write("notes.txt", "mine"))
    with pytest.raises(wk.WordknitError, match="leads out of the project"):
        wk.report(project_copy)
    assert notes.read_text() == "mine"


def test_the_command_imports_neither_torch_nor_numba(project_copy):
    script = """
import sys
from wordknit.cli import main
main(["report", sys.argv[1], "--json"], standalone_mode=False)
print(sorted({"torch", "numba"} & set(sys.modules)))
"""
    printed, imported = run_python("-c", script, project_copy).splitlines()
    assert json.loads(printed) == {"path": str(project_copy / "report.html")}
    assert imported == "[]"


def test_no_public_name_is_hidden_by_importing_a_module_of_that_name():
    assert not {module.name for module in pkgutil.iter_modules(wk.__path__)} & set(wk.__all__)
