"""Each table format, in the tool that it is for. gensim's is among the formats' tests."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import wordknit as wk
from commands import run_command
from wordknit.project.export import format_for
from wordknit.project.folder import ProjectFolder

NAMES = ["=A1", "东京", "a\tb\nc", "-2+3", "'quoted", 'NA, "x"']
KEYS = [f"@{at}" for at in range(len(NAMES))]
MATRIX = np.random.default_rng(0).normal(size=(len(NAMES), 3)).astype(np.float32)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    table, names = wk.Vectors(KEYS, MATRIX), dict(zip(KEYS, NAMES, strict=True))
    folder = tmp_path_factory.mktemp("exports")
    return wk.train(folder, entity_vectors=table, names=names, only="entities")


def test_pandas_reads_the_parquet_file(project, tmp_path):
    project.export("entities", tmp_path / "e.parquet", format="parquet")
    frame = pd.read_parquet(tmp_path / "e.parquet")
    assert (list(frame["key"]), list(frame["name"])) == (KEYS, NAMES)
    np.testing.assert_array_equal(np.stack(frame["vector"]), MATRIX, strict=True)


def test_no_cell_of_the_csv_is_a_formula_and_nothing_is_lost(project, tmp_path):
    project.export("entities", tmp_path / "e.csv", format="csv")
    with (tmp_path / "e.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["key", "name", "0", "1", "2"]
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row[:2])
    assert [row[1].removeprefix("'") for row in rows] == NAMES
    np.testing.assert_array_equal(np.float32([row[2:] for row in rows]), MATRIX)


def test_tensorboard_serves_the_projector_files(project, tmp_path):
    from tensorboard.plugins.base_plugin import TBContext
    from tensorboard.plugins.projector.projector_plugin import ProjectorPlugin
    from werkzeug.test import Client

    project.export("entities", tmp_path / "log", format="projector")
    routes = ProjectorPlugin(TBContext(logdir=str(tmp_path / "log"))).get_plugin_apps()

    def get(route):
        return Client(routes[route]).get(query_string={"run": ".", "name": "entities"}).data

    assert json.loads(get("/info"))["embeddings"][0]["tensorShape"] == list(MATRIX.shape)
    assert get("/tensor") == MATRIX.tobytes()
    assert get("/metadata").decode().splitlines()[:4] == [
        *("name\tkey", "=A1\t@0", "东京\t@1", "a b c\t@2")
    ]


def test_a_folder_that_holds_something_is_left_alone(project, write):
    notes = write("log/notes.txt", "mine")
    with pytest.raises(wk.WordknitError, match="left alone"):
        project.export("entities", notes.parent, format="projector")
    assert list(notes.parent.parent.rglob("*")) == [notes.parent, notes]


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("e.parquet", "parquet"),
        ("E.CSV", "csv"),
        ("e.bin", "word2vec-binary"),
        ("e.vec", "word2vec"),
        ("e", "word2vec"),
    ],
)
def test_without_a_format_the_ending_tells_it(project, tmp_path, name, format):
    printed = run_command("export", project.path, "entities", tmp_path / name, "--json")
    project.export("entities", tmp_path / "named.csv", format=format)
    assert json.loads(printed)["format"] == format
    assert (tmp_path / name).read_bytes() == (tmp_path / "named.csv").read_bytes()


def test_onnx_goes_by_its_ending_too(project, tmp_path):
    folder = ProjectFolder(project.path)
    assert [format_for(folder, "encoder", tmp_path / name) for name in ("m.onnx", "m.bin")] == [
        *("onnx", "transformers")
    ]
    with pytest.raises(wk.WordknitError, match='format="onnx" is for an export of the encoder'):
        project.export("entities", tmp_path / "e.onnx")


def test_a_model_of_a_graph_that_extract_wrote_is_exported_only_when_allowed(world, tmp_path):
    wk.extract(world.corpus, graph := tmp_path / "graph.csv")
    quick = {"linker": {"dim": 0}, "encoder": {"base": world.base, "steps": 0}}
    project = wk.train(
        tmp_path / "out", **world.arguments(graph=graph, only="entities,linker,encoder", **quick)
    )
    with pytest.raises(wk.WordknitError, match=r"Read .*graph\.csv.*allow_extracted=True"):
        project.export("encoder", tmp_path / "model")


def test_so_is_one_that_took_such_a_graph_in_an_update(world, project_copy, write, tmp_path):
    notes = write("notes.txt", "We saw Velmora meet Ostrin.\n" * 3)
    wk.extract(notes, graph := tmp_path / "more.tsv")
    wk.train(project_copy, graph=graph, update=True)
    graph.unlink()
    for anew in ({}, {"only": "entities,linker,encoder", "force": True, "encoder.steps": 0}):
        project = wk.train(project_copy, **anew) if anew else wk.load(project_copy)
        assert project.link("Velmora")
        with pytest.raises(wk.WordknitError, match=r"Read .*more\.tsv.*allow_extracted=True"):
            project.export("encoder", tmp_path / "model")
