import html
import json
import pkgutil
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import wordknit as wk
from interruptions import cut_off
from invented import HOMES
from layout import place
from processes import run_python
from wordknit import store
from wordknit.reporting import maps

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


def write_result(project, name, **changes):
    def gain(low, high, **more):
        return {"gain": (low + high) / 2, "low": low, "high": high, **more}

    subsets = {"with_links": gain(0.1, 0.3, examples=90), "without_links": gain(0, 0, examples=10)}
    arm = {"mean": 0.5, "std": None, "learning_rate": 5e-5}
    result = {
        **{"encoder": {"architecture": "ernie", "steps": 5}, "inputs": {}},
        **{"kind": "text", "metric": "f1", "seeds": [0], "examples": 100, "majority": 0.25},
        "arms": {"plain": arm, "knowledge": arm | {"mean": 0.7}, "shuffled": arm},
        "gains": {
            "plain": gain(0.05, 0.35, **subsets),
            "shuffled": gain(-0.1, 0.3, with_links=None, without_links=None),
        },
        **{"verdict": "no clear effect", "reason": "Why.", "warnings": ["few."], "settings": {}},
    }
    (folder := project / "comparisons" / name).mkdir(parents=True)
    store.replace_versioned(folder / "result.json", result | changes)


def test_the_report_tells_what_went_in_and_how_training_went(project_copy):
    told, project = sections(project_copy), wk.load(project_copy)
    assert list(told) == ["inputs", "words", "entities", "linker", "encoder"]
    assert told["inputs"].count("240 documents") == 3
    assert "12 triples · 12 entities · 2 relations" in told["inputs"]
    losses = project.words.losses
    assert f"Loss {losses[0]:.3f} → {losses[-1]:.3f}" in told["words"]
    assert f"All relations 1 {project.entities.validation['mrr']:.3f}" in told["entities"]
    assert "480 links in 240 documents" in told["linker"]
    assert "lives in Port Elwin by the" in told["linker"]
    assert "Loss: masked entities" in told["encoder"]
    assert "earlier entity vectors" not in told["encoder"]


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
    assert list(told)[1:] == [*project.parts, *(["task-1"] if project.tasks else [])]
    assert "Unreadable" not in wk.report(project).read_text(encoding="utf-8")
    assert not project.tasks or "accuracy 1.000 on 9 validation examples" in told["task-1"]


def test_parts_can_be_missing_unfinished_or_damaged(world, project_copy, tmp_path, monkeypatch):
    wk.train(project_copy, only="entities", seed=1)
    (place(project_copy, "words") / "words.npy").write_bytes(b"")
    told = sections(project_copy)
    assert "words is damaged" in told["words"]
    assert "480 links" in told["linker"]
    assert "earlier entity vectors" in told["encoder"]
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
    told = sections(project_copy)["comparison-1"]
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


@pytest.mark.parametrize(
    ("dim", "name"), [(4, "<漢" * 500), (1_000, "short")], ids=["names", "dim"]
)
def test_a_table_takes_a_bounded_number_of_bytes(dim, name, monkeypatch):
    monkeypatch.setattr(maps, "_BYTES", 50_000)
    matrix, counts = np.random.default_rng(0).normal(size=(500, dim)), np.arange(500)
    table = wk.Vectors([f"Q{row}" for row in range(500)], matrix, [name] * 500)
    described = maps.map_of(table, counts, maps.by_count_and_sample(counts))
    assert 45_000 < len(maps.script_json(described).encode()) < 55_000
    assert described["entries"][0][1:] == [499, "Q499"]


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
