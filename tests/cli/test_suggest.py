import csv
import json

import pytest
from openpyxl import load_workbook

import wordknit as wk
from entitysteps import villages
from wordknit.cli.review import write_table
from wordknit.entities.prediction.suggestion import Suggestion

NAMES = {"p0.0": '=HYPERLINK("x")', "town0": "Port\tElwin <b>", "tongue0": "@Elwish"}
IDS = {"p0.0": "007"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    triples = [[IDS.get(key, key) for key in triple] for triple in villages()[0]]
    graph = wk.Graph(triples, {IDS.get(key, key): name for key, name in NAMES.items()})
    return wk.train(tmp_path_factory.mktemp("villages"), graph=graph, only="entities", threads=1)


def test_the_table_has_what_python_gives_and_no_formula(wordknit, project):
    asked = "suggest", project.path, "--relation", "speaks", "--top", 6
    listed = json.loads(wordknit(*asked, "--json").stdout)
    assert listed == [one._asdict() for one in project.suggest(relation="speaks", top=6)]
    rows = list(csv.DictReader(wordknit(*asked).stdout.splitlines(), delimiter="\t"))
    assert [row["head"] for row in rows] == [one["head"] for one in listed]
    [row] = (row for row in rows if row["head"] == "007")
    assert (row["head_name"], row["tail_name"]) == ("'" + NAMES["p0.0"], "'@Elwish")
    assert row["reasons"].startswith("'=")


def test_a_workbook_keeps_text_as_text(wordknit, project, tmp_path):
    wordknit("suggest", project.path, "--top", 6, "--output", path := tmp_path / "review.XLSX")
    [row] = (row for row in load_workbook(path).active.rows if row[5].value == "007")
    assert (row[1].value, row[1].data_type, row[0].data_type) == (NAMES["p0.0"], "s", "n")


@pytest.mark.parametrize("name", ["review.xlsx", "review.csv", "review.tsv"])
def test_a_reviewed_table_is_read_back_and_not_overwritten(wordknit, project, tmp_path, name):
    asked = "suggest", project.path, "--top", 6, "--output", (path := tmp_path / name)
    wordknit(*asked)
    assert set(wk.read_graph(path).triples()) == {one[:3] for one in project.suggest(top=6)}
    path.write_text("my verdicts")
    assert "--overwrite" in wordknit(*asked, status=2).stderr
    assert "must end in" in wordknit(*asked[:-1], tmp_path / "review.doc", status=2).stderr


@pytest.mark.parametrize("name", ["review.xlsx", "review.csv", "review.tsv"])
def test_ids_and_names_that_look_like_formulas_come_back_as_they_were(tmp_path, name):
    ids, names = ("@ansa", "+links", "'s-Gravenhage"), ("-OH", "= links", "'t Haagje")
    write_table([Suggestion(*ids, *names, 0.5, [])], tmp_path / name, overwrite=False)
    graph = wk.read_graph(tmp_path / name)
    assert (list(graph.triples()), tuple(map(graph.name, ids))) == ([ids], names)


def test_complete_prints_probabilities_and_reasons(wordknit, project):
    first, reason, *_ = wordknit("complete", project.path, "p1.0", "speaks", "?").stdout.split("\n")
    [found] = project.complete("p1.0", "speaks", "tongue1")
    assert first == f"{found.probability:6.3f}  tongue1"
    assert reason.strip() == found.reasons[0]["text"]


def test_the_report_shows_suggestions_as_text(project):
    page = wk.report(project).read_text(encoding="utf-8").partition("may be missing")[2]
    assert "=HYPERLINK(&#34;x&#34;)" in page
    assert "Elwin <b>" not in page
