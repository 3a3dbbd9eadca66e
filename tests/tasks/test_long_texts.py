"""Texts that take several passes. The tiny BERT's window is 64 subwords."""

import json
import random
import shutil
from itertools import permutations

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoModelForSequenceClassification

import wordknit as wk
from wordknit.encoder import Collator
from wordknit.encoder.models import task_heads as networks
from wordknit.encoder.saving import load_network
from wordknit.examples import Example, Examples, Span
from wordknit.inference import pooling
from wordknit.linking.saving import load_bundle
from wordknit.tasks.dataset import task_dataset
from wordknit.tasks.metrics import TaskEvaluator
from wordknit.tasks.prediction import Task
from wordknit.tasks.predictor import TaskPredictor

PLAIN = ["ferry", "rope", "ridge", "mill", "plough", "kettle"]
CUES = {"tea": "good", "snow": "bad"}
FILLER = "The rope by the mill. The ferry and the kettle. Ridge and plough are there. "
RECORDS = {
    "text": lambda text, label: {"text": text, "label": label},
    "several": lambda text, label: {"text": text, "label": [label, "any"]},
    "pair": lambda text, label: {"text": "the mill", "text2": text, "label": label},
}


def sentence(chance, cue=None):
    words = chance.choices([*PLAIN, "the", "by", "and"], k=4)
    words.insert(chance.randrange(5), cue or "the")
    return " ".join(words).capitalize() + ". "


def buried(evidence, count=60):
    """Return the evidence at the start, in the middle and at the end of 1,000 subwords."""
    return [FILLER * before + evidence + FILLER * (count - before) for before in (0, 31, count)]


def tune(path, name, records, **settings):
    (train := path.parent / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    settings = {"epochs": 8, "learning_rate": 0.003, "batch_size": 8} | settings
    return wk.finetune(path, task=name, train=train, threads=1, finetune=settings)


@pytest.fixture(scope="module")
def project(land, tmp_path_factory):
    """Its tasks have seen nothing but single sentences."""
    path, chance = tmp_path_factory.mktemp("long") / "project", random.Random(0)
    shutil.copytree(land.path, path)
    rows = [(sentence(chance, cue), CUES[cue]) for cue in list(CUES) * 60]
    for name, record in RECORDS.items():
        nothing = [{"text": sentence(chance), "label": ["any"]} for _ in range(60)]
        tune(path, name, [record(*row) for row in rows] + nothing * (name == "several"))
    return wk.load(path)


@pytest.fixture(scope="module")
def exported(project, tmp_path_factory):
    project.export("encoder", out := tmp_path_factory.mktemp("exported") / "text", task="text")
    return out


def task_in(folder, is_old):
    """An old task's config says nothing of the length that it learned from."""
    network, processor = load_network("task", folder, *load_bundle(folder)[:2])
    if is_old:
        for key in ("part_lengths", "whole_lengths", "background", "sure_evidence"):
            delattr(network.config, key)
    return Task(
        TaskPredictor(network, processor, processor.table),
        TaskEvaluator("text", False, [], False),
        64,
        False,
    )


@pytest.mark.parametrize("name", RECORDS)
def test_one_sentence_anywhere_decides_for_a_task_of_short_texts(project, name):
    for cue, label in CUES.items():
        for text in buried(f"The {cue} by the rope. "):
            prediction = project.predict(name, *["the mill"] * (name == "pair"), text)
            assert set(prediction.labels) - {"any"} == {label}


@pytest.mark.parametrize("count", [1, 2, 3, 5, 9, 10, 11])  # ten fill the window
def test_so_it_does_in_a_text_that_fits_in_one_pass(project, count):
    filler = "The rope by the mill. " * count
    for cue, label in CUES.items():
        texts = [f"{filler}The {cue} by the rope.", f"The {cue} by the rope. {filler}"]
        assert [prediction.label for prediction in project.predict_many("text", texts)] == [
            label
        ] * 2


@pytest.mark.parametrize("few", [1, 4])
def test_a_text_full_of_evidence_does_not_go_to_a_minority(project, few):
    chance = random.Random(few)
    for cue, other in permutations(CUES):
        text = "".join(sentence(chance, word) for word in [cue] * 20 + [other] * few)
        assert project.predict("text", text).label == CUES[cue]


def test_more_events_never_turn_a_text_to_the_background(project):
    chance = random.Random(2)
    records = [{"text": sentence(chance, "snow" * (n % 2)), "label": n % 2} for n in range(120)]
    tune(project.path, "events", records)
    texts = [
        "".join(sentence(chance, "snow" * (at < events)) for at in range(30))
        for events in (0, 1, 8, 15, 29, 30)
    ]
    assert [prediction.label for prediction in project.predict_many("events", texts)] == [*"011111"]


@pytest.mark.parametrize(("named", "background"), [(None, ["0"]), ("1", ["1"]), ("", [])])
def test_the_setting_overrules_the_labels_names(exported, named, background):
    processor = task_in(exported, is_old=False).predictor.processor
    examples = Examples("text", [Example("tea", ("0",)), Example("snow", ("1",))])
    assert task_dataset(examples, examples, processor, 64, named).background == background


def test_an_old_task_reads_whole_what_fits_in_one_pass(exported):
    task, text = task_in(exported, is_old=True), FILLER * 3 + "The tea."
    inputs = task.predictor.processor.tokenizer(text, return_tensors="pt")
    with pytest.warns(UserWarning, match="no entities"):
        expected = task.predictor.network(**inputs).logits.softmax(dim=1).max().item()
    assert next(task.predict([Example(text)], False)).score == pytest.approx(expected, abs=1e-6)


def test_one_sentence_decides_for_a_task_that_did_not_record_their_length(exported):
    task = task_in(exported, is_old=True)
    for cue, label in CUES.items():
        texts = [text.replace(FILLER, "The rope by the mill. ") for text in buried(f"The {cue}. ")]
        assert [answer.label for answer in task.predict(map(Example, texts), False)] == [label] * 3


def test_training_finds_the_one_part_that_holds_the_evidence(project):
    chance = random.Random(1)

    def record(cue):
        sentences = chance.choices(["The rope by the mill. ", "The ferry and the kettle. "], k=4)
        sentences.insert(chance.randrange(2, 5), sentence(chance, cue))  # past the first part
        return {"text": "".join(sentences), "label": CUES[cue]}

    records = [record(cue) for cue in list(CUES) * 100]
    tune(
        project.path,
        "long",
        records[:160],
        max_length=16,
        epochs=14,
        learning_rate=0.002,
        batch_size=16,
    )
    predictions = project.predict_many("long", [record["text"] for record in records[160:]])
    pairs = zip(predictions, records[160:], strict=True)
    assert np.mean([prediction.label == record["label"] for prediction, record in pairs]) > 0.9


def test_words_far_from_a_marked_span_are_read_too(project):
    texts = [f"[[Goat]] {FILLER * 5}{cue * 5}" for cue in ("tea ", "snow ", "wool ", "mist ")]
    records = [{"text": text, "label": label} for text, label in zip(texts, "abab", strict=True)]
    assert tune(project.path, "typing", records, epochs=1, learning_rate=1e-5)["kind"] == "typing"
    assert len({project.predict("typing", text).score for text in texts}) > 1


@pytest.mark.parametrize("is_old", [False, True])
def test_score_without_is_right_and_takes_linear_work(exported, land, is_old, monkeypatch):
    monkeypatch.setattr(pooling, "_SAMPLED_PARTS", 2)
    task, rows = task_in(exported, is_old), []
    task.predictor.network.task_head.weight.data /= 10  # or every score would round to 1
    task.predictor.network.task_head.register_forward_hook(lambda *call: rows.append(len(call[2])))

    def example(people, hidden=None):
        text = "".join(f"{person} by the {PLAIN[len(set(person))]}. " for person in people)
        spans = (
            Span(at := text.index(person), at + 4, person) for person in people if person != hidden
        )
        return Example(text, mentions=tuple(spans))

    people = land.people[:16]
    [whole] = task.predict([example(people)], True)
    passed = sum(rows)
    assert [used.entity for used in whole.entities] == people
    hidden = task.predict([example(people, person) for person in people], False)
    expected = [prediction.scores[whole.label] for prediction in hidden]
    assert [used.score_without for used in whole.entities] == pytest.approx(expected, abs=1e-5)
    assert np.ptp(expected) > 1e-4
    rows.clear()
    next(task.predict([example(land.people[:160])], True))
    assert sum(rows) <= 11 * passed


@pytest.mark.parametrize("is_old", [False, True])
def test_an_export_gives_a_row_for_each_text_and_the_task_s_answer(exported, land, is_old):
    task, texts = task_in(exported, is_old), ["The rope.", *buried(land.people[0], 6)]
    model = task.predictor.network
    found = model(**Collator.from_pretrained(exported, config=model.config)(texts)).logits
    expected = [
        [prediction.scores[label] for label in model.labels]
        for prediction in task.predict(map(Example, texts), False)
    ]
    np.testing.assert_allclose(model.probabilities(found).detach(), expected, atol=1e-5)


def test_passes_bound_what_a_step_holds_and_leave_its_gradient_alone(exported, monkeypatch):
    model = AutoModelForSequenceClassification.from_pretrained(exported)
    texts = buried("Tea. ", 20)
    batch = Collator.from_pretrained(exported)([{"text": text, "label": "bad"} for text in texts])

    def step():
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor: sizes.append(tensor.numel()) or tensor, lambda tensor: tensor
        ):
            loss = model(**batch).loss
        return sum(sizes), torch.autograd.grad(loss, model.get_input_embeddings().weight)

    at_once, expected = step()
    monkeypatch.setattr(networks, "SUBWORDS_IN_A_PASS", 128)
    held, found = step()
    assert held < at_once / 100
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


def test_the_collator_of_a_bare_encoder_says_that_it_cuts_what_a_new_head_reads(project, tmp_path):
    project.export("encoder", out := tmp_path / "out")
    with pytest.warns(UserWarning, match="cut to this model's 62 subwords"):
        batch = Collator.from_pretrained(out)([FILLER * 10])
    assert AutoModel.from_pretrained(out)(**batch).last_hidden_state.shape[:2] == (1, 64)
    model = AutoModelForSequenceClassification.from_pretrained(out)
    batch = Collator.from_pretrained(out, config=model.config)([FILLER * 10])
    assert (batch["attention_mask"].sum(dim=1) - 2).sum() == 180
    assert model(**batch).logits.shape == (1, 2)


def test_examples_that_the_tokenizer_cannot_read_are_refused(project):
    thai = Examples(
        "text", [Example(f"ผู้ป่วยปวดศีรษะ {n}", (CUES[cue],)) for n, cue in enumerate(CUES)]
    )
    readable = Examples("text", [Example(cue, (label,)) for cue, label in CUES.items()])
    for attempt in (
        lambda: wk.finetune(project, task="thai", train=thai, valid=readable),
        lambda: wk.compare(project, train=readable, valid=readable, test=thai),
        lambda: project.evaluate(task="text", test=thai),
    ):
        with pytest.raises(wk.WordknitError, match=r"cannot read these examples: 9\d%"):
            attempt()


def test_a_prediction_for_such_a_text_is_called_a_guess(project, capsys):
    list(project.predict_many("text", list(CUES)))
    assert "guess" not in capsys.readouterr().err
    list(project.predict_many("text", [*CUES, "ผู้ป่วยปวดศีรษะ", "голова"]))
    assert "most letters of 2 texts are unknown" in capsys.readouterr().err
