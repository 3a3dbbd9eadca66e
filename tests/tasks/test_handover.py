"""An export runs by itself, in PyTorch and in ONNX Runtime, and answers as its project does."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from transformers import pipeline

import wordknit as wk
from commands import run_command
from invented import SENTENCE
from wordknit.encoder import onnx_export
from wordknit.inference.network import plain_config

RECORDS = {
    "text": lambda person, town: {"text": f"{person} lives there", "label": town},
    "pair": lambda person, town: {"text": "The mill", "text2": person, "label": [town, "person"]},
    "typing": lambda person, town: {"text": f"[[{person}]] lives", "label": town},
    "relation": lambda person, town: {"text": f"[[{person}]] saw [[it]]", "label": town},
    "tagging": lambda person, town: {"tokens": [person, "lives"], "tags": [f"B-{town}", "O"]},
}


@pytest.fixture(scope="module")
def tuned(land, tmp_path_factory):
    project = wk.load(shutil.copytree(land.path, tmp_path_factory.mktemp("tuned") / "project"))
    for kind, record in RECORDS.items():
        train = land.files(f"handed {kind}", record)["train"]
        wk.finetune(project, task=kind, train=train, threads=1, finetune={"epochs": 1})
    return project


@pytest.fixture(scope="module")
def onnx_task(tuned):
    tuned.export("encoder", out := tuned.path.with_name("onnx"), task="text", format="onnx")
    return out


def slow(*cases):
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


def questions(kind, people):
    """With no entity, with one, and with so many that the text is read in parts."""
    texts = ["the mill", f"{people[0]} lives there", " lives there. ".join(people[:40])]
    marked = {"typing": "[[{}]] is {}", "relation": "[[{}]] saw [[the mill]]. {}"}
    if kind in marked:
        return [marked[kind].format(text[:4], text[4:]) for text in texts]
    return [("The mill", text) if kind == "pair" else text for text in texts]


def assert_same(found, expected):
    for one, other in zip(map(asdict, found), map(asdict, expected), strict=True):
        assert one["labels"] == other["labels"]
        assert one["score"] == pytest.approx(other["score"], abs=1e-4)
        without = [[used["score_without"] for used in side["entities"]] for side in (one, other)]
        assert without[0] == pytest.approx(without[1], abs=1e-4)


@pytest.mark.parametrize("kind", ["text", "relation", "tagging", *slow("pair", "typing")])
def test_every_kind_of_task_answers_as_in_its_project(tuned, land, onnx_task, tmp_path, kind):
    tuned.export("encoder", tmp_path / "torch", task=kind)
    if kind != "text":
        tuned.export("encoder", onnx_task := tmp_path / "onnx", task=kind, format="onnx")
    asked = questions(kind, land.people)
    test = land.files(f"handed {kind}", RECORDS[kind])["test"]
    exports = [wk.load(tmp_path / "torch"), wk.load(onnx_task)]
    for exported in exports:
        assert (exported.parts, exported.tasks) == (["linker", "encoder"], [kind])
        assert_same(exported.predict_many(kind, asked), tuned.predict_many(kind, asked))
        assert exported.evaluate(task=kind, test=test) == tuned.evaluate(task=kind, test=test)
    in_torch, in_onnx = (exported.encode(f"{land.people[0]} lives") for exported in exports)
    np.testing.assert_allclose(in_onnx.entities, in_torch.entities, atol=1e-4)


@pytest.mark.parametrize("architecture", ["zen", *slow("bert")])
def test_the_other_encoders_run_in_onnx_too(world, tmp_path, architecture):
    settings = {"base": world.base, "steps": 3, "architecture": architecture}
    settings |= {"ngram_start": "random", "learning_rate": 0.01} if architecture == "zen" else {}
    project = wk.train(tmp_path / "p", corpus=world.corpus, only="encoder", encoder=settings)
    project.export("encoder", tmp_path / "out", format="onnx")
    exported, texts = wk.load(tmp_path / "out"), [SENTENCE, "", SENTENCE * 30]
    for found, expected in zip(
        *(one.encode_many(texts) for one in (exported, project)), strict=True
    ):
        np.testing.assert_allclose(found.tokens, expected.tokens, atol=1e-4)
    with pytest.raises(wk.WordknitError, match="exported model, which has only: encoder"):
        exported.link(SENTENCE)
    if architecture == "zen":
        (tmp_path / "out/ngrams.npy").unlink()
        with pytest.raises(wk.WordknitError, match=r"is damaged.*ngrams\.npy"):
            wk.load(tmp_path / "out").encode(SENTENCE)


def test_an_encoder_in_int8_stays_near_and_replaces_an_earlier_export(trained, tmp_path):
    trained.export("encoder", out := tmp_path / "out")
    assert wk.load(out).link(SENTENCE) == trained.link(SENTENCE)
    assert wk.load(out).lookup("Ansaa") == trained.lookup("Ansaa")
    flags = "--format", "onnx", "--int8", "--overwrite", "--json"
    printed = run_command("export", trained.path, "encoder", out, *flags)
    assert json.loads(printed)["format"] == "onnx"
    assert b"MatMulInteger" in (out / "model.onnx").read_bytes()
    assert not (out / "model.safetensors").exists()
    found, expected = (model.encode(SENTENCE) for model in (wk.load(out), trained))
    np.testing.assert_allclose(found.tokens, expected.tokens, atol=0.1)


def test_onnx_answers_and_serves_without_torch_and_holds_no_path(
    onnx_task, tuned, land, monkeypatch
):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    program = """if True:
        import os, sys, wordknit

        def without_telemetry(event, arguments):
            if event == "import" and arguments[0].startswith("onnxruntime"):
                assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

        sys.addaudithook(without_telemetry)
        from wordknit.server.service import Service
        model = wordknit.load(sys.argv[1])
        assert Service(model, 2).tasks == {"text": "text"}
        model.encode(sys.argv[2]), model.evaluate(task="text", test=sys.argv[3], threads=1)
        print(model.predict("text", sys.argv[2]).score)
        assert not {"torch", "transformers"} & set(sys.modules)
    """
    text, test = f"{land.people[-1]} lives", land.files("handed text", RECORDS["text"])["test"]
    printed = subprocess.check_output([sys.executable, "-c", program, onnx_task, text, test])
    assert float(printed) == pytest.approx(tuned.predict("text", text).score, abs=1e-4)
    for place in (Path(wk.__file__).parent, sys.prefix, onnx_task.parent):
        assert str(place).encode() not in (onnx_task / "model.onnx").read_bytes()
    exec((onnx_task / "README.md").read_text().split("```")[1][6:], {"folder": onnx_task})


def test_a_model_that_fails_the_check_is_not_written(tuned, onnx_task, tmp_path, monkeypatch):
    class OtherWeights:
        model = None

        def save(self, path):
            shutil.copy(onnx_task / "model.onnx", path)

    monkeypatch.setattr("torch.onnx.export", lambda *_, **__: OtherWeights())
    monkeypatch.setattr(onnx_export, "ClearMetadataAndDocStringPass", lambda: id)
    with pytest.raises(wk.WordknitError, match="differ from PyTorch's"):
        tuned.export("encoder", tmp_path / "out", format="onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        (("predict", "--task", "other", "a"), "has no task 'other'. It has: text"),
        (("similar", "mill"), "Ask this of the project"),
        (("encode", "a", "--device", "cuda"), "onnxruntime-gpu"),
        (("export", "entities", "out.txt"), "Ask this of the project"),
        (("inspect",), "It is an exported model"),
        (("report",), "It is an exported model"),
    ],
)
def test_an_export_says_what_it_lacks(onnx_task, command, advice):
    assert advice in run_command(command[0], onnx_task, *command[1:], status=2)


def test_an_export_of_format_1_runs_by_itself():
    folder = Path(__file__).parent / "saved/format-1-roberta-paper-pairs"
    then = json.loads(folder.with_name(f"{folder.name}-answers.json").read_text())
    for row, logits in zip(then["rows"], then["logits"], strict=True):
        prediction = wk.load(folder).predict("any name", row["text"], row["text2"])
        assert prediction.score == pytest.approx(
            max(np.exp(logits)) / sum(np.exp(logits)), abs=1e-3
        )


@pytest.mark.parametrize("job", ["feature-extraction", "text-classification"])
def test_a_pipeline_does_not_answer_in_silence(tuned, tmp_path, job):
    tuned.export("encoder", tmp_path, task="text")
    with pytest.warns(UserWarning, match="without its graph"):
        pipeline(job, str(tmp_path))(SENTENCE)


def test_labels_that_transformers_takes_for_its_defaults_are_exported(project_copy, tmp_path):
    train = [("the mill", "LABEL_0"), ("Ansa lives", "LABEL_1")] * 5
    wk.finetune(project_copy, task="t", train=train, threads=1, finetune={"epochs": 1})
    assert wk.load(project_copy).export("encoder", tmp_path / "out", task="t").holds["label"] == 2
    assert plain_config(tmp_path / "out").id2label == {0: "LABEL_0", 1: "LABEL_1"}


def test_onnx_runtime_keeps_to_the_usable_cores_and_refuses_a_wrong_number(onnx_task, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1, 2}, raising=False)
    session = wk.load(onnx_task)._encoder.network._session
    assert session.get_session_options().intra_op_num_threads == 3
    with pytest.raises(wk.WordknitError, match="threads must be from 1"):
        wk.load(onnx_task, threads=-1)


@pytest.mark.parametrize(
    ("lost", "advice"),
    [
        ("wordknit", "Copy an export with its subfolder"),
        ("neighbourhoods_*", "is damaged"),
        ("model.onnx", "neither model.safetensors nor model.onnx"),
    ],
)
def test_an_incomplete_export_does_not_answer(onnx_task, tmp_path, lost, advice):
    copy = shutil.copytree(onnx_task, tmp_path / "copy", ignore=shutil.ignore_patterns(lost))
    assert advice in run_command("predict", copy, "--task", "text", "a", status=2)


def test_onnx_in_sentence_transformers_stays_on_the_cpu_without_cuda_support(onnx_task):
    from wordknit.integrations.sentence_transformers import GraphEncoder

    module, gpu = GraphEncoder(onnx_task), SimpleNamespace(device=torch.device("cuda"))
    with (
        patch.object(module, "get_buffer", lambda _: gpu),
        patch("torch.Tensor.to", lambda x, _: x),
    ):
        [vector] = module({"texts": [SENTENCE]})["sentence_embedding"]
    np.testing.assert_allclose(vector, wk.load(onnx_task).encode(SENTENCE).sentence, atol=1e-5)
