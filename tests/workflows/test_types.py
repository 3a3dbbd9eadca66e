"""Types and descriptions, from the flags of `train` to what `link` prints."""

import json

import pytest

import wordknit as wk
from commands import run_command
from layout import versions
from wordknit.linking.linker import graph_annotations
from wordknit.project.folder import ProjectFolder

TRIPLES = (
    "nephritis\tis_a\tkidney disease\nkidney disease\tis_a\tillness\nlithium\tcauses\tnephritis\n"
)
TYPES = {"lithium": ("Drug", "Metal"), "nephritis": ("Disease",)}
QUICK = {"entities": {"epochs": 1, "dim": 8}, "threads": 1}
OBO = """format-version: 1.2
default-namespace: anatomy

[Term]
id: X:1
name: kidney
def: "It filters \\"blood\\"! Daily." [PMID:1]
is_a: X:2 ! organ

[Term]
id: X:2
name: organ
namespace: upper
"""


@pytest.fixture
def files(write):
    return {
        "graph": write("graph.tsv", TRIPLES),
        "types": write(
            "types.csv", "id,type\nlithium,Metal|Drug\nnephritis,Disease\ngout,Disease\n"
        ),
        "descriptions": write("texts.tsv", "lithium\tA light metal, and a drug.\n"),
    }


@pytest.fixture
def out(files, tmp_path):
    return wk.train(tmp_path / "out", **files, **QUICK).path


def held(path):
    return graph_annotations(ProjectFolder(path).linker())


def stale(path, **flags):
    parts = wk.train(path, dry_run=True, **flags)["parts"]
    steps = parts.items()
    return {part: step["reasons"] for part, step in steps if step["action"] not in ("keep", "skip")}


def test_link_shows_the_types_and_keeps_those_asked_for(out):
    text = "Lithium, nephritis and other kidney disease"
    assert "lithium  [Drug, Metal]\n" in run_command("link", out, text)

    def linked(*flags):
        mentions = json.loads(run_command("link", out, text, "--json", *flags))["mentions"]
        return {mention["entity"]: mention["types"] for mention in mentions}

    assert linked() == {
        "lithium": ["Drug", "Metal"],
        "nephritis": ["Disease"],
        "kidney disease": [],
    }
    assert list(linked("--type", "illness")) == ["nephritis", "kidney disease"]
    assert list(linked("--type", "drug", "--type", "Disease")) == ["lithium", "nephritis"]
    assert "Did you mean 'Drug'" in run_command("link", out, text, "--type", "Drugs", status=2)
    project = wk.load(out)
    assert list(project.link_many([text, ""], types="Metal")) == [project.link(text)[:1], []]
    assert project.link(text, types=[]) == project.link(text)
    assert dict(project.types) == {"Disease": "Disease", "Drug": "Drug", "Metal": "Metal"}
    assert "3 types, 1 description, hierarchy is a" in run_command("inspect", out)


def test_they_outdate_only_the_linker_and_forgetting_them_leads_back(files, tmp_path, capsys):
    before = versions(out := wk.train(tmp_path / "out", graph=files["graph"], **QUICK).path)
    assert "the hierarchy is 2 triples of 'is a'" in capsys.readouterr().err
    assert ProjectFolder(out).manifest("linker")["inputs"].keys() == {"graph", "aliases"}
    assert stale(out, **files) == {"linker": ["new types", "new descriptions"]}
    wk.train(out, **files)
    assert held(out) == (TYPES, {"lithium": "A light metal, and a drug."})
    assert versions(out)["entities"] == before["entities"]
    files["types"].write_text("nephritis\tDisease\nlithium\tDrug\nlithium\tMetal\n")
    assert not stale(out), "the same rows in another layout"
    wk.train(out, forget=["types", "descriptions"])
    assert versions(out) == before


def test_those_given_in_memory_stay_in_the_recipe(files, tmp_path):
    given = {"types": {"lithium": ["Metal", "Drug"]}, "descriptions": [("illness", "Bad.")]}
    out = wk.train(tmp_path / "out", graph=files["graph"], only="linker", **given).path
    wk.train(out, only="linker", force=True)
    assert held(out) == ({"lithium": ("Drug", "Metal")}, {"illness": "Bad."})
    graph = wk.read_graph(files["graph"], **given)
    other = wk.train(tmp_path / "other", graph=graph, only="linker").path
    wk.train(other, only="linker", force=True)
    assert held(other) == held(out)


@pytest.mark.parametrize("only", ["linker", "entities,linker"])
def test_an_update_changes_them_for_good(files, tmp_path, write, only):
    out = wk.train(tmp_path / "out", **files, **QUICK, only=only).path
    entities = versions(out).get("entities")
    week = write("week.tsv", "lithium\tSalt\nillness\tClass\n")
    wk.train(out, update=True, types=week, descriptions={"lithium": "Li."})
    assert versions(out).get("entities") == entities
    week.unlink()
    wk.train(out, update=True, graph=[("gout", "is_a", "illness")], retire_entities=["nephritis"])
    types = {"lithium": ("Salt",), "illness": ("Class",), "gout": ("Disease",)}
    assert held(out) == (types, {"lithium": "Li."})
    assert wk.load(out).link("gout", types="illness")
    assert not stale(out, only=only)
    wk.train(out, only=only, force=True)  # lithium has lost its one triple
    assert held(out) == ({"illness": ("Class",), "gout": ("Disease",)}, {})
    wk.train(out, only=only, forget="types")
    assert held(out) == ({}, {})


def test_an_update_takes_in_an_edited_file(out, files):
    wk.train(out, update=True, types=[("lithium", "Salt")])
    files["types"].write_text("lithium\tElement\n")
    wk.train(out, update=True, types=files["types"])
    assert held(out)[0] == TYPES | {"lithium": ("Element",)}, "given a file, it removes nothing"
    assert stale(out) == {"linker": ["other types"]}
    files["descriptions"].write_text("illness\tBad.\n")
    wk.train(out, update=True)
    assert held(out) == ({"lithium": ("Element",)}, {"illness": "Bad."})
    assert not stale(out)


def test_the_users_come_before_an_ontologys_own_in_an_update_too(write, tmp_path):
    out = wk.train(tmp_path / "out", graph=(obo := write("x.obo", OBO)), **QUICK).path
    descriptions = {"X:1": 'It filters "blood"! Daily.'}
    assert held(out) == ({"X:1": ("anatomy",), "X:2": ("upper",)}, descriptions)
    wk.train(out, types={"X:1": "Organ"})
    for path in (obo, tmp_path / "next.obo"):
        path.write_text(OBO.replace("Daily", path.stem))
        wk.train(out, update=True, graph=path)
        descriptions = {"X:1": f'It filters "blood"! {path.stem}.'}
        assert held(out) == ({"X:1": ("Organ",), "X:2": ("upper",)}, descriptions)
        assert not stale(out)


def test_an_update_can_name_the_hierarchy(out):
    assert not wk.load(out).link("lithium", types="illness")
    run_command("train", out, "--update", "--set", "linker.hierarchy=is_a, causes")
    assert wk.load(out).link("lithium", types="illness")
    assert not stale(out)
    run_command("train", out, "--set", "linker.hierarchy=none")
    assert not wk.load(out).link("nephritis", types="illness")
    for flags in ([], ["--update"]):
        refusal = run_command("train", out, *flags, "--set", "linker.hierarchy=cases", status=2)
        assert "Did you mean 'causes'" in refusal


def test_rdf_and_wikidata_bring_their_own(write, tmp_path):
    turtle = """@prefix : <http://x.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    :Rex a :Dog ; rdfs:comment "Edit me.", "Un chien."@fr ;
        <http://purl.obolibrary.org/obo/IAO_0000115> "A good\\n dog."@en .
    :Dog rdfs:subClassOf :Pet ; <https://schema.org/description> "Barks."@en-GB ."""
    graph = wk.read_graph(path := write("pets.ttl", turtle))
    assert graph.descriptions == {"http://x.org/Rex": "A good dog.", "http://x.org/Dog": "Barks."}
    project = wk.train(tmp_path / "pets", graph=path, only="linker")
    assert [mention.types for mention in project.link("Rex", types="Pet")] == [
        ("http://x.org/Dog",)
    ]
    assert "Rex (http://x.org/Rex)  [Dog]" in run_command("link", project.path, "Rex")

    human = {"mainsnak": {"datavalue": {"value": {"entity-type": "item", "id": "Q5"}}}}
    texts = {"en": {"value": "singer"}, "de": {"value": "Sänger"}}
    item = {"id": "Q392", "descriptions": texts, "claims": {"P31": [human]}}
    path = write("dump.json", json.dumps(item))
    project = wk.train(tmp_path / "dump", graph=path, language="de", only="linker")
    assert held(project.path)[1] == {"Q392": "Sänger"}
    assert project.link("Q392")[0].types == ("Q5",)


@pytest.mark.parametrize("role", ["types", "descriptions"])
def test_a_file_that_fits_no_graph_is_refused(role, files, write, tmp_path):
    other, out = write("other.tsv", "Q1\tThing\n"), tmp_path / "out"
    refusal = run_command("train", out, "--graph", files["graph"], f"--{role}", other, status=2)
    assert "None of the ids in" in refusal
    corpus = write("corpus.txt", "Some text.")
    assert "with --graph" in run_command(
        "train", out, "--corpus", corpus, f"--{role}", other, status=2
    )


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("types", "id\ttype\naspirin\tDrug\n"),
        ("types", "".join(f"D{number}\tDrug\n" for number in range(4))),
        ("descriptions", "id\tdefinition\naspirin\tA drug.\n"),
        ("descriptions", "D1\tA drug, for pain and for fever.\nD2\tA pain, in the head or neck.\n"),
    ],
)
def test_inspect_tells_their_files(kind, rows, write):
    found = wk.inspect(write("file.tsv", rows))
    assert (found["kind"], found["counts"][kind]) == (kind, rows.count("\n") - rows.count("id\t"))
