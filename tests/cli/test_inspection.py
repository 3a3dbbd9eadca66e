import json

import pytest

import wordknit as wk
from layout import place
from samples import OBO, TURTLE, WIKI

LABELLED = "".join(f"the ferry left at {at} in the morning\t{at % 2}\n" for at in range(8))


def test_a_table_shows_its_columns_counts_rows_and_what_was_skipped(wordknit, write):
    path = write("g.csv", "Our graph\n\nTarget;Source;Type\nb;a;r\nb;a;r\n\nc;b;r\n")
    assert json.loads(wordknit("inspect", path, "--json").stdout) == {
        **{"path": str(path), "kind": "graph", "format": "text separated by semicolons"},
        "columns": {"head": "Source", "relation": "Type", "tail": "Target"},
        "counts": {"triples": 2, "entities": 3, "relations": 1},
        "rows": [{"head": head, "relation": "r", "tail": tail} for head, tail in ("ab", "bc")],
        "skipped": {"blank rows": 2, "titles and comments": 1, "repeated triples": 1},
    }
    printed = wordknit("inspect", path).stdout
    assert "head = Source" in printed
    assert "repeated triples: 1" in printed


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("a.ttl", TURTLE, "graph"),
        ("a.obo", OBO, "graph"),
        ("a.tsv", "a\tr\tb\nb\tr\tc\n", "graph"),
        ("a.xml", WIKI, "corpus"),
        ("a.txt", "The ferry left, at last.\nIt sank.\n", "corpus"),
        ("a.jsonl", '{"text": "The ferry left."}\n', "corpus"),
        ("a.tsv", LABELLED, "examples"),
        ("a.txt", "Ansa B-PER\nleft O\n\nElwin B-LOC\n", "examples"),
        ("a.tsv", "Q1\tAnsa\nQ2\tPort Elwin\n", "names"),
        ("a.csv", "id,alias\nQ1,Ansa\nQ1,Annie\n", "aliases"),
        ("a.txt", "ferry 0.5 0.25 1\nboat 0.1 0.2 0.3\n", "vectors"),
        ("a.tsv", "ferry\tboat\t8.5\nferry\tcat\t1\n", "pairs"),
        ("a.txt", ": towns\nAnsa Elwin Brin Torvik\n", "analogies"),
    ],
    ids=lambda value: value[:9],
)
def test_a_file_is_taken_for_what_it_looks_like(wordknit, write, name, text, kind):
    assert f"{name}: {kind}" in wordknit("inspect", write(name, text)).stdout


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
@pytest.mark.parametrize("header", ["", "2 2\n"])
def test_vectors_are_told_in_any_encoding(write, encoding, header):
    path = write("a.txt", f"{header}渡船 0.5 0.25\nboat 1.5 2\n".encode(encoding))
    assert wk.inspect(path, encoding=encoding)["rows"] == [
        {"key": "渡船", "values": [0.5, 0.25]},
        {"key": "boat", "values": [1.5, 2]},
    ]
    with pytest.raises(wk.WordknitError, match="not a text encoding"):
        wk.inspect(path, encoding="utf-61")


def test_the_user_can_say_what_a_file_is(wordknit, write):
    path = write("a.csv", "drug,year,effect,disease\nx,1999,treats,y\n")
    assert "--as names another kind" in wordknit("inspect", path, status=2).stderr
    flags = [f"--columns={column}" for column in ("head=drug", "relation=3", "tail=disease")]
    assert "'x'  'treats'  'y'" in wordknit("inspect", path, *flags).stdout
    rows = wk.inspect(path, kind="corpus", columns={"text": "effect"})["rows"]
    assert rows == [{"text": "treats"}]


def test_a_project_shows_which_parts_are_stale_or_damaged(wordknit, world, project_copy):
    wk.train(project_copy, **world.arguments(only="entities", seed=1))
    (place(project_copy, "words") / "words.npy").write_bytes(b"")
    printed = wordknit("inspect", project_copy).stdout
    for state in ("words: unreadable", "entities: ready", "linker: ready", "encoder: out of date"):
        assert state in printed


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_damaged_encoder_is_not_called_ready(project_copy, name):
    path = project_copy / "encoder" / name
    path.write_bytes(path.read_bytes()[:-9])
    assert wk.inspect(project_copy)["parts"]["encoder"]["state"] == "unreadable"


def test_nor_is_one_whose_linker_has_another_graph(project_copy):
    wk.train(project_copy, graph=[("Ivo", "knows", "Ansa")], only="linker")
    assert wk.inspect(project_copy)["parts"]["encoder"]["state"] == "out of date"


def test_train_takes_a_language_and_vectors_from_elsewhere(wordknit, write, tmp_path):
    vectors = write("v.txt", "http://example.org/q1 1 0.5\nPort_Elwin 0.5 1\n")
    flags = ["--graph", write("g.ttl", TURTLE), "--language", "zh", "--entity-vectors", vectors]
    wordknit("train", tmp_path / "out", *flags)
    [near] = json.loads(wordknit("similar", tmp_path / "out", "安莎", "--json").stdout)
    assert (near["name"], near["score"]) == ("Port Elwin", pytest.approx(0.8))
