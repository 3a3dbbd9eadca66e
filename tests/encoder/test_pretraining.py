import math
from collections import Counter
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModel

import wordknit as wk
from invented import documents, write_tiny_bert
from wordknit.corpus import Document
from wordknit.encoder import pretraining
from wordknit.encoder.data.loader import PretrainingLoader
from wordknit.encoder.data.masking import masked_tensors
from wordknit.encoder.data.passages import stored_passages
from wordknit.encoder.loading import start_from_base
from wordknit.runtime.context import Runtime
from wordknit.settings.encoder import EncoderSettings


def pretrained(world, processor, texts, **settings):
    settings = EncoderSettings(**settings)
    start = start_from_base(str(world.base), settings, processor.table.dim, 0)
    corpus = [Document(text) for text in texts]
    with stored_passages(corpus) as passages:
        result = pretraining.pretrain(
            start, passages, processor.linker, processor.table, settings, seed=0, runtime=Runtime()
        )
    return start.network, result


@pytest.fixture(scope="module")
def learned(world, processor):
    return pretrained(world, processor, documents(), steps=750, learning_rate=3e-3, batch_size=32)


@pytest.fixture
def unseen(processor):
    batch = processor.pad([[processor.read(text).whole] for text in documents(200, seed=1)])
    return masked_tensors(batch, processor, np.random.default_rng(0)) | {
        "next_sentence_label": torch.arange(200) % 2
    }


@pytest.mark.parametrize("name", ["mlm", "nsp", "entity"])
def test_each_loss_falls(learned, name):
    history = learned[1].losses[name]
    assert fmean(history[-50:]) < 0.75 * fmean(history[:20])


def test_removed_entities_are_predicted_far_better_than_by_chance(learned, unseen):
    with torch.no_grad():
        guesses = learned[0](**unseen | {"entity_mask": torch.zeros(200, 2)}).entity_logits.argmax(
            -1
        )
    assert len(unseen["entity_candidates"]) == 12
    assert (guesses == unseen["entity_labels"]).float().mean() > 0.5  # always one town gives 0.125


def test_held_out_text_shows_the_losses_and_each_fate_of_an_entity_apart(learned):
    before, after = learned[1].held_out["before"], learned[1].held_out["after"]
    assert all(after[name] < before[name] for name in ("mlm", "entity"))
    accuracy = after["entity_accuracy"]
    assert accuracy["kept"] > 0.9
    assert accuracy["removed"] > 2 * accuracy["chance"]


def test_held_out_passages_are_never_drawn(processor):
    texts = [f"the ferry {number}. The goat." for number in range(60)]
    with stored_passages(map(Document, texts)) as passages:
        loader = PretrainingLoader(
            passages, processor, EncoderSettings(max_length=64), np.random.default_rng(0)
        )
        _, pool = next(loader.pools())
        drawn = {processor.tokenizer.decode(pair.first.ids).replace(" ", "") for pair in pool.pairs}
        assert len(passages.held_out) == 3
        assert drawn == {f"theferry{number}." for number in passages.for_training}


def test_a_base_waits_for_a_new_head_and_keeps_its_embeddings(
    world, processor, tmp_path, monkeypatch
):
    headless = replace(world, base=write_tiny_bert(tmp_path, heads=False))
    untrained = pretrained(headless, processor, documents(), steps=0)[0].state_dict()

    def moved():
        weights = pretrained(headless, processor, documents(), steps=10)[0].state_dict()
        return {name for name, weight in untrained.items() if not weight.equal(weights[name])}

    layer = "bert.backbone.encoder.layer.0.output.dense.weight"
    assert {layer, "bert.backbone.embeddings.word_embeddings.weight"} & moved() == {layer}
    monkeypatch.setattr(pretraining, "_FROZEN_SHARE", 1)
    assert {layer, "cls.predictions.bias"} & moved() == {"cls.predictions.bias"}


def test_bfloat16_gives_nearly_the_losses_of_float32(world, processor):
    exact, quick = (
        pretrained(world, processor, documents(), steps=10, precision=precision)[1].losses["mlm"]
        for precision in ("float32", "bfloat16")
    )
    assert exact != quick
    np.testing.assert_allclose(quick, exact, atol=0.05)


def test_the_losses_equal_their_definitions(learned, unseen):
    network, targets = (
        learned[0],
        ("labels", "next_sentence_label", "entity_candidates", "entity_labels"),
    )
    output = network(**unseen)
    encoded = network.bert(**{name: value for name, value in unseen.items() if name not in targets})
    token_logits, next_logits = network.cls(encoded.last_hidden_state, encoded.pooler_output)
    aligned = encoded.last_hidden_state[torch.arange(200)[:, None], unseen["entity_positions"]]
    entity_logits = (
        network.entity_head(aligned) @ network.bert.entity_scaler(unseen["entity_candidates"]).T
    )
    expected = [
        cross_entropy(token_logits.mT, unseen["labels"]),
        cross_entropy(next_logits, unseen["next_sentence_label"]),
        cross_entropy(entity_logits.mT, unseen["entity_labels"]),
    ]
    torch.testing.assert_close(
        [output.mlm_loss, output.nsp_loss, output.entity_loss, output.loss],
        [*expected, sum(expected)],
    )


def test_the_paper_form_learns_too(world, processor):
    _, result = pretrained(
        world, processor, documents(), steps=100, learning_rate=2e-3, fusion="paper"
    )
    assert fmean(result.losses["mlm"][-20:]) < 0.8 * fmean(result.losses["mlm"][:5])


def test_a_base_without_heads_starts_near_the_token_frequencies(world, processor, tmp_path):
    headless = replace(world, base=write_tiny_bert(tmp_path, heads=False))
    network, _ = pretrained(headless, processor, documents(), steps=0)
    counts = Counter(token for text in documents() for token in processor.read(text).whole.ids)
    expected = torch.tensor(
        [counts[token] / counts.total() for token in range(len(processor.tokenizer))]
    )
    torch.testing.assert_close(
        network.cls.predictions.bias.softmax(0), expected, atol=0.005, rtol=0
    )


def test_a_corpus_of_one_line_without_entities_trains(world, processor):
    _, result = pretrained(world, processor, ["the ferry"], steps=3)
    assert result.losses["entity"] == [0, 0, 0]
    assert all(map(math.isfinite, result.losses["mlm"]))


@pytest.mark.parametrize(("seconds", "steps"), [(100.0, 6), (0.001, 20)], ids=["slow", "fast"])
def test_default_steps_fill_ten_minutes_or_twenty_passes(
    world, processor, monkeypatch, capsys, seconds, steps
):
    monkeypatch.setattr(pretraining, "_seconds_per_step", lambda *_: seconds)
    _, result = pretrained(world, processor, documents(8), features="none")
    assert result.settings["steps"] == len(result.losses["mlm"]) == steps
    assert f"encoder.steps={steps}" in capsys.readouterr().err


def test_giving_the_chosen_steps_by_hand_repeats_the_run(world, processor):
    _, chosen = pretrained(world, processor, documents(8), features="none")
    steps = chosen.settings["steps"]
    _, by_hand = pretrained(world, processor, documents(8), features="none", steps=steps)
    assert chosen == by_hand


def test_divergence_names_the_step_and_the_rate(world, processor):
    with pytest.raises(wk.WordknitError, match=r"step \d+(?s:.*)encoder.learning_rate"):
        pretrained(world, processor, documents(8), steps=9, learning_rate=1e30)


@pytest.mark.parametrize(
    ("heads", "settings", "is_interpolated"),
    [
        (False, {}, True),
        (False, {"steps": 20}, False),
        (True, {}, False),
        (True, {"steps": 20, "interpolate": True}, True),
    ],
)
def test_a_default_run_leaves_a_sentence_embedding_base_near_its_vectors(
    world, processor, tmp_path, monkeypatch, heads, settings, is_interpolated
):
    monkeypatch.setattr(pretraining, "_chosen_steps", lambda *_: 20)
    world = replace(world, base=write_tiny_bert(tmp_path, heads=heads))
    rough = {"features": [], "learning_rate": 0.03}
    network, result = pretrained(world, processor, documents(), **rough, **settings)
    assert result.settings["interpolate"] == is_interpolated
    batch = processor.pad([[processor.read(text).whole] for text in documents(20, seed=1)])
    found = network.base_model(**batch.tensors(processor.table))[0].mean(dim=1)
    expected = AutoModel.from_pretrained(world.base)(**batch.tensors(None))[0].mean(dim=1)
    assert (0.8 < torch.cosine_similarity(found, expected).mean() < 0.999) == is_interpolated
