import numpy as np
import pytest
import torch
from transformers import BertModel

from invented import TOWNS, documents
from wordknit.corpus import Document
from wordknit.encoder.data.masking import masked_tensors
from wordknit.encoder.data.ngrams import listed_ngrams, mined_ngrams, sample_of, skipgram_vectors
from wordknit.encoder.data.passages import stored_passages
from wordknit.encoder.loading import start_from_base
from wordknit.encoder.models.heads import IGNORED
from wordknit.encoder.optimiser import Optimiser
from wordknit.inference.inputs import InputProcessor
from wordknit.settings.encoder import EncoderSettings

ENTRIES = ["port elwin", "lives in", "in port elwin", "by the"]
TEXTS = ["Ansa lives in Port Elwin by the ferry", "goat", "by the mill"]


@pytest.fixture
def plain(processor):
    return InputProcessor(processor.tokenizer, None, None)


@pytest.fixture
def network(world, plain):
    network = start_from_base(str(world.base), EncoderSettings(architecture="zen"), 0, 0).network
    network.bert.set_lexicon(listed_ngrams(ENTRIES, plain), torch.randn(len(ENTRIES), 128))
    return network.eval()


@pytest.fixture
def body(network):
    for widen in network.bert.ngram_encoder.widen:
        torch.nn.init.normal_(widen.weight, std=0.1)
    return network.bert


def inputs(processor, texts=TEXTS):
    return processor.pad([[processor.read(text).whole] for text in texts]).tensors(None)


def test_freshly_built_it_equals_its_base(world, network, plain):
    expected = BertModel.from_pretrained(world.base).eval()(**inputs(plain))
    found, is_text = network.bert(**inputs(plain)), inputs(plain)["attention_mask"].bool()
    torch.testing.assert_close(
        found.last_hidden_state[is_text], expected.last_hidden_state[is_text]
    )
    torch.testing.assert_close(found.pooler_output, expected.pooler_output)


def test_each_token_adds_the_latest_states_of_all_that_cover_it(world, body, plain):
    base = BertModel.from_pretrained(world.base)
    batch, side = inputs(plain, TEXTS[:1]), body.ngram_encoder
    covers = {0: [4, 5], 1: [2, 3], 2: [3, 4, 5], 3: [6, 7]}
    states = side.layer[0](side.norm(side.embeddings(torch.tensor([list(covers)]))), None)
    tokens = base.embeddings(batch["input_ids"])
    for layer, widen in zip(base.encoder.layer, side.widen, strict=True):
        tokens = layer(tokens, None).clone()
        for ngram, positions in covers.items():
            tokens[0, positions] += widen(states)[0, ngram]
    torch.testing.assert_close(body(**batch).last_hidden_state, tokens, atol=1e-4, rtol=1e-4)


def test_neither_their_order_nor_the_batch_matters(body, plain):
    batch = inputs(plain)
    together = body(**batch).last_hidden_state
    ids, spans = body.match(batch["input_ids"])
    order = torch.tensor([2, 0, 3, 1])
    shuffled = body(**batch, ngram_ids=ids[:, order], ngram_spans=spans[:, order])
    torch.testing.assert_close(shuffled.last_hidden_state, together, atol=1e-4, rtol=1e-4)
    for row, text in enumerate(TEXTS):
        [alone] = body(**inputs(plain, [text])).last_hidden_state
        torch.testing.assert_close(together[row, : len(alone)], alone, atol=1e-4, rtol=1e-4)


def test_no_ngram_over_a_token_to_predict_reaches_the_network(network, plain):
    batch = plain.pad([[plain.read(text).whole] for text in documents(200)])
    masked, seen = masked_tensors(batch, plain, np.random.default_rng(0)), {}
    network.bert.register_forward_pre_hook(
        lambda _, __, keywords: seen.update(keywords), with_kwargs=True
    )
    network(**masked, next_sentence_label=torch.zeros(200, dtype=torch.long))
    rows, slots = torch.nonzero(seen["ngram_ids"] >= 0, as_tuple=True)
    assert len(rows) > 200
    for row, (start, stop) in zip(rows, seen["ngram_spans"][rows, slots], strict=True):
        assert (masked["labels"][row, start:stop] == IGNORED).all()


def test_the_way_into_the_tokens_learns_at_the_base_s_rate(network, body, plain):
    """Adam's first step moves a weight by its rate."""
    before = {name: weight.clone() for name, weight in body.named_parameters()}
    optimiser = Optimiser(
        network, lambda name: "ngram_" in name, section="", learning_rate=1e-3, steps=1
    )
    (loss := body(**inputs(plain)).last_hidden_state[..., 0].sum()).backward()
    optimiser.descend(0, loss.item())
    moves = {name: (now - before[name]).abs().max().item() for name, now in body.named_parameters()}
    assert moves["ngram_encoder.widen.0.weight"] == pytest.approx(1e-3, rel=0.05)
    assert moves["ngram_encoder.embeddings.weight"] == pytest.approx(1e-2, rel=0.05)


def test_of_too_many_the_longest_are_kept(body, plain, monkeypatch):
    monkeypatch.setattr("wordknit.inference.ngrams.MOST_NGRAMS", 2)
    ids, spans = body.match(inputs(plain)["input_ids"])
    assert ids.tolist() == [[2, 1], [-1, -1], [3, -1]]
    assert spans[0].tolist() == [[3, 6], [2, 4]]


def test_mined_ngrams_keep_to_words_and_start_near_their_like(plain):
    with stored_passages(map(Document, documents(600))) as passages:
        sample = sample_of(passages, plain)
    mined = {plain.tokenizer.decode(row[row >= 0]) for row in mined_ngrams(sample, 1000)}
    assert {"port elwin", "upper tarn", "lives in", "青 岚 镇"} <= mined
    assert not any("." in ngram or ngram.startswith("##") for ngram in mined)
    entries = [f"the {word}" for words in TOWNS.values() for word in words] + ["mill mill"]
    fallback = np.ones((len(entries), 16), np.float32)
    *vectors, unseen = skipgram_vectors(listed_ngrams(entries, plain), sample, fallback, 0, 1)
    assert (unseen == 1).all()
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (units @ units.T - np.eye(16) * 9).argmax(axis=1)
    assert (nearest // 4 == np.arange(16) // 4).mean() > 0.8
