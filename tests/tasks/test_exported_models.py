"""Exported encoders and tasks, in `transformers`."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
)

import wordknit as wk
from invented import SENTENCE, TOWNS
from wordknit.encoder import Collator, WordknitErnieForTask

RECORDS = {
    "text": lambda person, town: {"text": f"{person} lives there", "label": town},
    "pair": lambda person, town: {"text": "The mill", "text2": person, "label": town},
    "several": lambda person, town: {"text": f"[[{person}]] lives", "label": [town, "person"]},
    "relation": lambda person, town: {"text": f"[[{person}]] saw [[it]]", "label": town},
    "tagging": lambda person, town: {
        "tokens": [person, "lives", *["there"] * (person < "G")],
        "tags": [f"B-{town}", "O", *["O"] * (person < "G")],
    },
}


def trainer_of(model, collator, rows, folder, epochs):
    arguments = TrainingArguments(
        folder,
        num_train_epochs=epochs,
        learning_rate=0.01,
        per_device_train_batch_size=16,
        remove_unused_columns=False,
        use_cpu=True,
        save_strategy="no",
    )
    return Trainer(model, arguments, collator, rows)


def run_card(folder):
    """Run the model card's own example."""
    names, code = {"folder": folder}, (folder / "README.md").read_text().split("```")[1]
    exec(code.removeprefix("python"), names)
    return names["model"], names["collator"]


def test_an_exported_encoder_needs_no_project_and_gives_its_vectors(
    trained, project_copy, tmp_path
):
    wk.load(project_copy).export("encoder", out := tmp_path / "out")
    shutil.rmtree(project_copy)
    (model, collator), expected = run_card(out), trained.encode(SENTENCE)
    output = model(**collator([SENTENCE]))
    np.testing.assert_allclose(output.last_hidden_state[0, 1:-1].data, expected.tokens, atol=1e-5)
    np.testing.assert_allclose(output.entity_hidden_state[0].data, expected.entities, atol=1e-5)
    for path in filter(Path.is_file, out.rglob("*")):
        assert not path.name.startswith("passages")
        assert str(tmp_path.parent).encode() not in path.read_bytes(), path


def test_under_trainer_a_new_head_learns_what_only_the_graph_knows(land, tmp_path):
    wk.load(land.path).export("encoder", out := tmp_path / "out")
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_pretrained(out, id2label=dict(enumerate(TOWNS)))
    rows = [RECORDS["text"](person, town) for person, town in land.homes.items()]
    collator = Collator.from_pretrained(out, config=model.config)
    trainer = trainer_of(model, collator, rows[:140], tmp_path / "runs", epochs=5)
    trainer.train()
    logits, labels, _ = trainer.predict(rows[140:])
    assert (logits.argmax(axis=1) == labels).mean() > 0.8


@pytest.mark.parametrize("kind", RECORDS)
def test_an_exported_task_answers_as_the_project_and_trains_on(land, tmp_path, kind):
    project, files = (
        wk.load(shutil.copytree(land.path, tmp_path / "p")),
        land.files(kind, RECORDS[kind]),
    )
    wk.finetune(project, task="t", train=files["train"], threads=1, finetune={"epochs": 1})
    project.export("encoder", out := tmp_path / "out", task="t")
    (model, collator), rows = run_card(out), list(wk.read_examples(files["test"]))[:12]
    assert type(AutoModel.from_pretrained(out)) is type(model.bert)
    assert AutoTokenizer.from_pretrained(out)("a", "b")["token_type_ids"][-1] == 1
    expected = next(project.predict_many("t", file=files["test"]))
    scores = model.probabilities(model(**collator(rows[:1])).logits)
    assert scores.max(dim=-1).values.mean().item() == pytest.approx(expected.score, abs=1e-5)
    trainer = trainer_of(model, collator, rows, tmp_path / "runs", epochs=4)
    before = trainer.evaluate(rows)["eval_loss"]
    trainer.train()
    assert trainer.evaluate(rows)["eval_loss"] < before


@pytest.mark.parametrize("architecture", ["bert", "zen"])
def test_the_other_encoders_take_the_same_collator(world, tmp_path, architecture):
    settings = {"base": world.base, "steps": 0, "architecture": architecture}
    settings |= {"ngram_start": "random"} if architecture == "zen" else {}
    project = wk.train(tmp_path / "p", corpus=world.corpus, only="encoder", encoder=settings)
    project.export("encoder", out := tmp_path / "out")
    model = AutoModelForSequenceClassification.from_pretrained(out, num_labels=3)
    batch = Collator.from_pretrained(out, config=model.config)([{"text": SENTENCE, "label": 2}])
    output = model(**batch)
    assert output.loss.item() == pytest.approx(-output.logits.log_softmax(1)[0, 2].item())


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        ([{"label": 0}], "remove_unused_columns=False"),
        ([{"text": "a", "label": "good"}], "id2label="),
        ([{"text": "a", "label": 2}], "a number from 0 to 1"),
        ([{"text": "a", "text2": float("nan")}], "nan, not a text"),
        ("a text", "a list"),
    ],
)
def test_the_collator_says_what_is_wrong(trained, tmp_path, rows, advice):
    trained.export("encoder", tmp_path)
    with pytest.raises(wk.WordknitError, match=advice):
        Collator.from_pretrained(tmp_path)(rows)


@pytest.mark.parametrize(
    ("problem", "rows", "expected"),
    [
        ("single", [{"label": 0}, {"label": 1}, {"label": "1"}, {"label": "3"}], [0, 1, 0, 2]),
        ("single", [{"labels": torch.tensor(2)}, {"label": np.int64(1)}], [2, 1]),
        ("multi", [{"label": [0, 0, 1]}, {"labels": [1.0, 0.0, 0.0]}], [[0, 0, 1], [1, 0, 0]]),
        ("multi", [{"label": ["1", "3"]}, {"label": []}], [[1, 0, 1], [0, 0, 0]]),
    ],
)
def test_a_string_is_a_name_and_a_number_a_place_in_any_worker(
    trained, tmp_path, problem, rows, expected
):
    trained.export("encoder", tmp_path)
    config = AutoConfig.from_pretrained(tmp_path, id2label={0: "1", 1: "2", 2: "3"})
    config.problem_type = f"{problem}_label_classification"
    collator = pickle.loads(pickle.dumps(Collator.from_pretrained(tmp_path, config=config)))
    batch = collator([row | {"text": SENTENCE} for row in rows]).to("cpu")
    assert batch["labels"].tolist() == expected
    assert "labels" not in collator([{"text": SENTENCE, "label": None}])


def test_a_task_warns_of_a_batch_without_entities(trained, tmp_path):
    trained.export("encoder", tmp_path)
    model = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    tokens = AutoTokenizer.from_pretrained(tmp_path)(SENTENCE, return_tensors="pt")
    with pytest.warns(UserWarning, match="without its graph"):
        model(**tokens)


def test_an_encoder_never_leaves_with_another_table(world, trained, project_copy, tmp_path):
    project = wk.train(project_copy, **world.arguments(only="entities", seed=1))
    project.export("encoder", tmp_path / "out")
    carried = np.load(tmp_path / "out/wordknit/entities.npy")
    np.testing.assert_array_equal(carried, trained.entities.vectors.matrix)
    assert not np.array_equal(carried, project.entities.vectors.matrix)


def test_a_converted_roberta_of_format_1_is_fed_and_answers_as_it_did(tmp_path):
    """It has the paper's fusion, and learned from token types that its tokenizer does not give."""
    folder = Path(__file__).parent / "saved/format-1-roberta-paper-pairs"
    then = json.loads(folder.with_name(f"{folder.name}-answers.json").read_text())
    batch = Collator.from_pretrained(folder)(then["rows"])
    assert batch["token_type_ids"].tolist() == then["token_type_ids"]
    model, report = WordknitErnieForTask.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    model.save_pretrained(tmp_path)
    for loaded in (model, AutoModelForSequenceClassification.from_pretrained(tmp_path)):
        np.testing.assert_allclose(loaded(**batch).logits.data, then["logits"], atol=1e-3)
