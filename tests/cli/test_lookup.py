import json
import shutil
from itertools import count, islice
from pathlib import Path

import pytest

import wordknit as wk
from processes import run_python
from wordknit.linking.redaction import redacted
from wordknit.project.folder import ProjectFolder

NAMES = {"D1": "Liver Failure", "D2": "Renal Failure", "D3": "Organ Diseases", "C1": "Lithium"}
GRAPH = wk.Graph(
    [("D1", "is_a", "D3"), ("D2", "is_a", "D3"), ("C1", "causes", "D2")],
    NAMES,
    [("D2", "kidney failure")],
    [("C1", "Drug")],
)


@pytest.fixture
def out(tmp_path):
    return wk.train(tmp_path / "out", graph=GRAPH, only="linker", threads=1).path


def keys(matches):
    return [match.key for match in matches]


def test_a_term_gets_ranked_matches_or_none(wordknit, out):
    matches = json.loads(wordknit("lookup", out, "livr failure", "--json").stdout)
    assert matches == [match._asdict() for match in wk.load(out).lookup("livr failure")]
    assert (matches[0]["key"], list(matches[0])) == ("D1", ["key", "name", "score"])
    [line] = wordknit("lookup", out, "failure, kidney", "--top", 1).stdout.splitlines()
    assert line.endswith("  Renal Failure (D2)")
    assert json.loads(wordknit("lookup", out, "qzxwv", "--json").stdout) == []
    assert "No match" in wordknit("lookup", out, "qzxwv").stderr
    assert not wordknit("lookup", out, "lithium", "--type", "organ diseases").stdout
    assert "(C1)" in wordknit("lookup", out, "lithium", "--type", "D1", "--type", "Drug").stdout


def test_each_row_of_a_file_gets_one_answer_with_its_id(wordknit, out, write):
    terms = write("terms.csv", 'id,term\n007,lithum\n8,\n9,qzxwv\n10,"liver\nfailure"\n11,lithum\n')
    printed = wordknit("lookup", out, "--file", terms, "--top", 1, "--json").stdout
    rows = list(map(json.loads, printed.splitlines()))
    answers = [(row["id"], *(match["key"] for match in row["matches"])) for row in rows]
    assert answers == [("007", "C1"), ("8",), ("9",), ("10", "D1"), ("11", "C1")]
    lines = wordknit("lookup", out, "--file", terms).stdout.splitlines()
    assert (len(lines), lines[1:3]) == (5, ["8\t", "9\tqzxwv: no match"])


def test_endless_terms_are_answered_as_they_come(out):
    project, terms = wk.load(out), (f"lithium {number}" for number in count())
    first = list(islice(project.lookup_many(terms), 2))
    assert first == [[pytest.approx(*project.lookup(f"lithium {at}"), abs=1e-5)] for at in (0, 1)]
    assert list(map(keys, project.lookup_many({"term": ["lithum", None]}, top=1))) == [["C1"], []]


def test_a_mistake_is_named(wordknit, out, write):
    for arguments, message in [
        ([], "either TERM or --file"),
        (["a", "--top", 0], "top must be 1 or more"),
        (["--file", write("terms.txt", "a\n"), "--type", "Drugg"], "Did you mean 'Drug'"),
    ]:
        assert message in wordknit("lookup", out, *arguments, status=2).stderr
    with pytest.raises(wk.WordknitError, match="For one term, use lookup"):
        wk.load(out).lookup_many("lithium")


def test_overrides_have_the_last_word(out, write):
    rules = write("overrides.txt", "kidney failure = Liver Failure\nthe salt = C1\nlithium\n")
    project = wk.train(out, update=True, overrides=rules)
    assert keys(project.lookup("Kidney Failure", top=2)) == ["D1", "D2"]
    assert project.lookup(" the salt ", top=1) == [("C1", "Lithium", 1.0)]
    assert "C1" not in keys(project.lookup("the salt", types="D3"))
    assert project.lookup("Lithium") == []


def test_it_follows_updates_and_an_export_forgets_a_rare_wording(out, write):
    mentions = [{"start": 0, "end": 9, "entity": "C1"}]
    links = write("links.jsonl", json.dumps({"text": "Quilonorm helps", "mentions": mentions}))
    assert not wk.load(out).lookup("quilonrm")
    wk.train(out, update=True, links=links)
    project = wk.train(out, update=True, graph=[("gout", "is_a", "D3")], retire_entities=["D1"])
    assert keys(project.lookup("quilonrm")) == ["C1"]
    assert keys(project.lookup("gouts")) == ["gout"]
    assert "D1" not in keys(project.lookup("liver failure"))
    shared = redacted(ProjectFolder(out).linker())
    assert list(map(keys, shared.lookup(["quilonorm", "lithium"], 1))) == [[], ["C1"]]


def test_a_linker_without_a_name_to_look_for_matches_nothing(tmp_path):
    assert wk.train(tmp_path, graph=[("A", "r", "B")], only="linker").lookup("anything") == []


def test_a_linker_of_format_1_looks_up_and_has_no_types(tmp_path):
    saved = Path(__file__).parents[1] / "project/saved/format-1-whole"
    project = wk.load(shutil.copytree(saved, tmp_path / "old"))
    assert keys(project.lookup("Port Elwyn", top=1)) == ["Port_Elwin"]
    assert (project.link("Ansa")[0].types, dict(project.types)) == ((), {})
    wk.train(project, update=True, types={"Ansa": "Person"})
    assert keys(wk.train(project).lookup("Anssa", types="Person")) == ["Ansa"]


def test_it_needs_no_torch(out):
    script = """import sys
from wordknit.cli import main
main(["lookup", sys.argv[1], "lithum", "--type", "Drug"], standalone_mode=False)
print("torch" in sys.modules)"""
    assert run_python("-c", script, out).split()[-3:] == ["Lithium", "(C1)", "False"]
