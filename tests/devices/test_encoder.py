import json
import sys
from itertools import islice

import numpy as np
import pytest
import torch
from torch.profiler import ProfilerActivity, profile
from transformers import AutoTokenizer

import wordknit as wk
from batchsteps import gradient_in_pieces, network_and_batch, plain_gradient
from invented import HOMES, SENTENCE, TRIPLES, documents
from layout import manifest
from linkers import build_linker
from wordknit.corpus import Document
from wordknit.encoder.data.loader import Bookmark, PretrainingLoader
from wordknit.encoder.data.masking import Units
from wordknit.encoder.data.passages import stored_passages
from wordknit.inference.inputs import InputProcessor
from wordknit.settings.encoder import EncoderSettings

every_architecture = pytest.mark.parametrize("architecture", ["ernie", "zen", "bert"])


@every_architecture
@pytest.mark.parametrize("most", [1, 3, None])
def test_accumulated_gradients_equal_the_whole_batch_s_on_the_cpu(
    world, device, architecture, most
):
    network, batch = network_and_batch(world.base, 7, architecture)
    expected, loss = plain_gradient(network, batch), network(**batch).loss
    gradient, losses = gradient_in_pieces(network.to(device), batch, micro_batch_size=most)
    torch.testing.assert_close(gradient, expected, rtol=1e-3, atol=1e-5)
    assert losses.sum().item() == pytest.approx(loss.item(), rel=1e-4)


@every_architecture
def test_bfloat16_points_the_same_way(world, device, architecture):
    network, batch = network_and_batch(world.base, 7, architecture)
    expected = plain_gradient(network, batch)
    gradient, _ = gradient_in_pieces(network.to(device), batch, precision="bfloat16")
    assert torch.cosine_similarity(gradient, expected, dim=0) > 0.99
    assert not torch.equal(gradient, expected)


@pytest.mark.parametrize(("architecture", "attentions"), [("ernie", 3), ("zen", 3), ("bert", 2)])
def test_every_attention_is_pytorch_s_fused_one(world, device, architecture, attentions):
    network, batch = network_and_batch(world.base, 4, architecture)
    with profile(activities=[ProfilerActivity.CPU]) as seen:
        gradient_in_pieces(network.to(device), batch)
    names = [event.name for event in seen.events()]
    assert names.count("aten::scaled_dot_product_attention") == attentions


@pytest.fixture
def batches(world, monkeypatch):
    """Return a run's 60 batches, from four pools in each pass, as lists."""
    monkeypatch.setattr("wordknit.encoder.data.loader._POOL_PAIRS", 32)
    monkeypatch.setattr("wordknit.encoder.data.loader._FEWEST_FOR_WORKERS", 1)
    graph = wk.Graph(TRIPLES)
    table = wk.Vectors(graph.entities, np.eye(len(graph.entities)))
    processor = InputProcessor(
        AutoTokenizer.from_pretrained(world.base), build_linker(graph), table
    )
    settings = EncoderSettings(batch_size=4, max_length=64, masking="staged")

    def batches(start=None, workers=0):
        with stored_passages(map(Document, documents(110))) as passages:
            feed = PretrainingLoader(
                passages, processor, settings, np.random.default_rng(0), workers
            )
            steps = range(start.steps if start else 0, 60)
            return [
                (bookmark, {name: tensor.tolist() for name, tensor in batch.items()})
                for bookmark, batch in feed.steps(feed.pools(start), Units("staged"), steps)
            ]

    return batches


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")
def test_workers_that_read_ahead_change_no_batch_and_no_dropout(batches):
    before = torch.get_rng_state()
    assert batches(workers=2) == batches()
    assert torch.equal(torch.get_rng_state(), before)


def test_a_saved_bookmark_leads_to_the_batches_that_were_left(batches):
    whole = batches()
    assert whole[-1][0].passes == 2
    for bookmark, _ in islice(whole, 0, None, 9):
        saved = Bookmark(*json.loads(json.dumps(bookmark)))
        assert batches(saved) == whole[bookmark.steps :]


def test_a_project_trained_on_the_device_answers_on_the_cpu(world, tmp_path):
    encoder = {"base": world.base, "steps": 30, "learning_rate": 2e-3, "precision": "bfloat16"}
    arguments = world.arguments(words={"dim": 8, "epochs": 2}, encoder=encoder)
    assert len(wk.train(tmp_path, **arguments).encode(SENTENCE).entities) == 2
    held_out = manifest(tmp_path, "encoder")["held_out"]
    assert held_out["after"]["mlm"] < held_out["before"]["mlm"] - 0.5


def test_a_project_and_its_export_answer_on_the_device_as_on_the_cpu(
    project_copy, device, write, tmp_path
):
    towns = write("towns.csv", "text,label\n" + "\n".join(map(",".join, HOMES.items())))
    wk.finetune(project_copy, task="towns", train=towns, valid=towns, finetune={"epochs": 1})
    (on_cpu := wk.load(project_copy)).export("encoder", tmp_path / "model", task="towns")
    for path in (project_copy, tmp_path / "model"):
        model, text = wk.load(path, device=device), SENTENCE * 9
        score = model.predict("towns", text).score
        assert score == pytest.approx(on_cpu.predict("towns", text).score, abs=1e-3)
        assert model._task("towns").predictor.network.device.type == device
        expected = wk.load(path).encode(text).tokens
        np.testing.assert_allclose(model.encode(text).tokens, expected, atol=1e-3)
