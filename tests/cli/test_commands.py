import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors

from invented import SENTENCE
from processes import run_python


@pytest.fixture
def train_arguments(world, tmp_path, write):
    config = write("a.toml", "[words]\ndim = 16\n[encoder]\nsteps = 50")
    return [
        *("train", tmp_path / "my project", "--corpus", world.corpus, "--graph", world.graph),
        *("--config", config, "--set", f"encoder.base={world.base}", "--set", "encoder.steps=4"),
    ]


def test_train_ends_with_examples_and_commands_that_work(
    wordknit, train_arguments, tmp_path, monkeypatch
):
    result = wordknit(*train_arguments)
    for progress in ("words/s, loss", "triples/s, loss", "steps/s, loss mlm"):
        assert progress in result.stderr
    assert "] lives in [" in result.stdout
    assert f"browser: {tmp_path / 'my project' / 'report.html'}\n" in result.stdout
    suggested = [shlex.split(line) for line in result.stdout.split("Try next:\n")[1].splitlines()]
    assert [command[1] for command in suggested] == [
        "similar",
        "similar",
        "complete",
        "suggest",
        "link",
        "lookup",
        "encode",
        "export",
    ]
    monkeypatch.chdir(tmp_path)
    assert all(wordknit(*command[1:]).stdout for command in suggested)


def test_train_prints_one_json_value(wordknit, train_arguments):
    printed = json.loads(wordknit(*train_arguments, "--json").stdout)
    parts = printed["parts"]
    assert "ERNIE" in Path(printed["report"]).read_text(encoding="utf-8")
    assert list(parts) == ["words", "entities", "linker", "encoder"]
    assert (parts["words"]["settings"]["dim"], parts["encoder"]["settings"]["steps"]) == (16, 4)


def test_the_summary_does_not_offer_an_encoder_that_is_out_of_date(wordknit, project_copy):
    printed = wordknit("train", project_copy, "--only", "entities", "--seed", 1).stdout
    assert "out of date" in printed
    assert "wordknit encode" not in printed


def test_a_report_that_cannot_be_written_does_not_fail_the_training(wordknit, world, project_copy):
    (project_copy / "report.html").mkdir()
    result = wordknit("train", project_copy, "--graph", world.graph, "--only", "linker", "--json")
    assert json.loads(result.stdout)["report"] is None
    assert "the report was not written" in result.stderr
    assert "is a folder" in wordknit("report", project_copy, status=2).stderr


def test_similar(wordknit, trained):
    result = wordknit(
        "similar", trained.path, "port elwin", "--in", "entities", "--top", 2, "--json"
    )
    assert json.loads(result.stdout) == [
        {"key": key, "name": name, "score": score}
        for key, name, score in trained.similar("Port_Elwin", top=2)
    ]


def test_link(wordknit, trained):
    assert json.loads(wordknit("link", trained.path, "😀 port elwin", "--json").stdout) == {
        "text": "😀 port elwin",
        "mentions": [
            {"start": 2, "end": 12, "entity": "Port_Elwin", "name": "Port Elwin", "score": 1}
            | {"types": []}
        ],
    }


def test_encode(wordknit, trained):
    printed = json.loads(wordknit("encode", trained.path, SENTENCE, "--json").stdout)
    output = trained.encode(SENTENCE)
    for name in ("tokens", "entities", "sentence"):
        np.testing.assert_allclose(printed[name], getattr(output, name), atol=1e-6)


@pytest.mark.parametrize("command", ["link", "encode"])
def test_a_file_gives_a_json_line_for_each_document(wordknit, trained, write, command):
    file = write("a.txt", f"{SENTENCE}\nnothing\n青岚镇的茶\n".encode("gbk"))
    lines = wordknit(
        command, trained.path, "--file", file, "--encoding", "gbk", "--json"
    ).stdout.splitlines()
    assert [len(json.loads(line)["mentions"]) for line in lines] == [2, 0, 1]


@pytest.mark.parametrize(
    ("table", "first"), [("words", "the"), ("entities", "Ansa"), ("relations", "lives_in")]
)
def test_export(wordknit, trained, tmp_path, table, first):
    printed = wordknit("export", trained.path, table, tmp_path / "out.txt", "--json").stdout
    assert KeyedVectors.load_word2vec_format(json.loads(printed)["path"]).index_to_key[0] == first


def test_text_cannot_steer_the_terminal(wordknit, trained):
    assert wordknit("link", trained.path, "\x1b]0;x\x07[red]Ansa").stdout.startswith(
        "\ufffd]0;x\ufffd[red][Ansa]"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("similar PROJECT zzzz --json", "'zzzz' is not among"),
        ("similar PROJECT ferry --top 0", "top"),
        ("similar nowhere ferry", "nowhere does not exist"),
        ("report nowhere", "nowhere does not exist"),
        ("link PROJECT", "either TEXT or --file"),
        ("link PROJECT --file nothing.txt", "nothing.txt does not exist"),
        ("export PROJECT words no/folder/out.txt", "Cannot write"),
        ("export PROJECT words .", "folder"),
        ("train out --set words.dim", "KEY=VALUE"),
        ("train out --set words.dimm=3", "words.dim"),
        ("train out --set threads=3", "--threads"),
        ("train out --config nothing.toml", "nothing.toml"),
    ],
)
def test_a_mistake_exits_with_2_and_a_few_lines(
    wordknit, trained, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    result = wordknit(
        *(trained.path if word == "PROJECT" else word for word in arguments.split()), status=2
    )
    assert message in result.stderr
    assert len(result.stderr.splitlines()) <= 5
    assert not result.stdout


def test_help_imports_neither_torch_nor_numba():
    script = """
import runpy, sys
sys.argv[1:] = ["train", "--help"]
try:
    runpy.run_module("wordknit", run_name="__main__")
except SystemExit:
    print(sorted({"torch", "numba"} & set(sys.modules)))
"""
    printed = run_python("-c", script)
    assert printed.startswith("Usage: wordknit train")
    assert printed.endswith("[]\n")
