"""The contract that every family of base models keeps. An entry in `FAMILIES` falls under it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest
import torch
from transformers import (
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForPreTraining,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

import wordknit as wk
from families import WINDOW, write_tiny_base
from invented import SENTENCE, documents
from wordknit.corpus import Document
from wordknit.encoder.data.masking import masked_tensors
from wordknit.encoder.data.ngrams import listed_ngrams
from wordknit.encoder.data.passages import stored_passages
from wordknit.encoder.loading import start_from_base
from wordknit.encoder.models.architectures import architecture_of
from wordknit.encoder.models.backbones import FAMILIES, Family, ZeroInitLinear, layers_of
from wordknit.encoder.pretraining import pretrain
from wordknit.encoder.saving import load_network, save_network
from wordknit.examples import Example, Examples, Span
from wordknit.inference.inputs import InputProcessor
from wordknit.inference.parts import inputs_of, parts_of
from wordknit.inference.windows import windows_of
from wordknit.runtime.context import Runtime
from wordknit.settings.encoder import EncoderSettings

WITHOUT_AN_ENTRY = ["roberta", "xlm-roberta", "mpnet", "electra", "modernbert"]
PAIRS = [(SENTENCE, "The goat of 青岚镇."), ("Brin", "tea")]

every_architecture = pytest.mark.parametrize("architecture", ["ernie", "zen", "bert"])


@pytest.fixture(scope="module", params=[*FAMILIES, *WITHOUT_AN_ENTRY])
def family(request):
    return request.param


@pytest.fixture(scope="module")
def base(family, tmp_path_factory):
    return write_tiny_base(tmp_path_factory.mktemp(family), family)


@pytest.fixture
def build(processor):
    """Return the new encoder on a base, and what makes its inputs."""

    def build(base, architecture="ernie", **settings):
        settings = EncoderSettings(architecture=architecture, **settings)
        initial = start_from_base(str(base), settings, processor.table.dim, 0)
        knowledge = (processor.linker, processor.table) if architecture == "ernie" else (None, None)
        inputs = InputProcessor(initial.tokenizer, *knowledge, initial.network.config)
        if architecture == "zen":
            ngrams = listed_ngrams(["Port Elwin", "lives in"], inputs)
            initial.network.base_model.set_lexicon(ngrams, torch.randn(len(ngrams), 128))
        return initial, inputs

    return build


def padded(processor, rows=PAIRS):
    return processor.pad([[processor.read(text).whole for text in row] for row in rows])


def with_fusion(network):
    for module in network.modules():
        if isinstance(module, ZeroInitLinear):
            torch.nn.init.normal_(module.weight, std=0.2)
    return network


def test_one_text_and_a_pair_are_laid_out_as_by_the_tokenizer(base, build):
    (initial, processor), tokenizer = build(base, "bert"), AutoTokenizer.from_pretrained(base)
    for rows, texts in [(PAIRS, PAIRS), ([[SENTENCE], ["tea"]], [SENTENCE, "tea"])]:
        ours, theirs = padded(processor, rows).tensors(None), tokenizer(texts, padding=True)
        if getattr(initial.network.config, "type_vocab_size", 0) < 2:
            theirs.pop("token_type_ids", None)
        assert {name: tensor.tolist() for name, tensor in ours.items()} == dict(theirs)


@pytest.mark.parametrize("head", ["Ansa", "青岚镇"])
def test_entities_and_markers_keep_to_their_mentions(base, build, head):
    (initial, processor), text = build(base), f"The goat saw {head:4} in  Port Elwin today"
    decode, spans = initial.tokenizer.decode, (Span(13, 13 + len(head)), Span(22, 32))
    [window] = windows_of(Examples("relation", [Example(text, spans=spans)]), processor, WINDOW)
    batch = inputs_of([parts_of(window, None)], processor, processor.table)
    [ids], [anchors] = batch["input_ids"].tolist(), batch["anchors"].tolist()
    assert batch["entity_positions"].tolist() == [anchors]
    for anchor, words in zip(anchors, [head, "PortElwin"], strict=True):
        stop = ids.index(ids[anchor - 1], anchor)  # the same marker again
        assert decode(ids[anchor:stop]).replace(" ", "").lower() == words.lower()
        assert decode(ids[anchor]).strip()


@every_architecture
def test_untrained_it_equals_its_base_on_padded_pairs(base, build, architecture):
    initial, processor = build(base, architecture)
    network, batch = initial.network, padded(processor)
    theirs = AutoTokenizer.from_pretrained(base)(PAIRS, padding=True, return_tensors="pt")
    expected = AutoModelForMaskedLM.from_pretrained(base)(**theirs, output_hidden_states=True)
    found = network.base_model(**batch.tensors(processor.table), output_hidden_states=True)
    is_real = torch.from_numpy(batch.attention_mask)
    torch.testing.assert_close(
        [states[is_real] for states in found.hidden_states],
        [states[is_real] for states in expected.hidden_states],
    )
    logits = network.mlm_head(found.last_hidden_state)
    torch.testing.assert_close(logits[is_real], expected.logits[is_real], atol=1e-4, rtol=1e-4)
    assert network.config.max_tokens == WINDOW
    network.base_model(torch.full((1, WINDOW), 9))


@pytest.mark.parametrize("architecture", ["ernie", "zen"])
def test_knowledge_changes_the_texts_that_have_some_and_no_other(base, build, architecture):
    initial, processor = build(base, architecture)
    body, batch = with_fusion(initial.network.base_model), padded(processor, [[SENTENCE], ["tea"]])
    hidden = batch.tensors(None)
    if architecture == "zen":
        hidden |= {"ngram_ids": torch.full((2, 1), -1), "ngram_spans": torch.zeros(2, 1, 2)}
    given, without = body(**batch.tensors(processor.table))[0], body(**hidden)[0]
    assert [torch.allclose(*pair) for pair in zip(given, without, strict=True)] == [False, True]
    torch.testing.assert_close(deepcopy(body)(**batch.tensors(processor.table))[0], given)


def test_features_are_added_to_each_token_of_their_mention_before_the_first_layer(base, build):
    initial, processor = build(base)
    body, batch = initial.network.base_model, padded(processor, [[SENTENCE], ["tea"]])
    torch.nn.init.normal_(body.entity_embedding.entity.weight)
    inputs, seen = batch.tensors(processor.table), []
    ends = torch.from_numpy(batch.entity_positions + batch.entity_lengths)
    layers_of(body.backbone)[0].register_forward_pre_hook(
        lambda _, given, keywords: seen.append(given[0] if given else keywords["hidden_states"]),
        with_kwargs=True,
    )
    body(
        **inputs, entity_ends=ends, entity_features=torch.ones(*ends.shape, body.config.feature_dim)
    )
    body(**batch.tensors(None))
    is_changed = (seen[0] != seen[1]).any(dim=-1)[:, : batch.input_ids.shape[1]]
    spelt = initial.tokenizer.decode(inputs["input_ids"][is_changed])
    assert spelt.replace(" ", "").lower() == "ansaportelwin"


@every_architecture
def test_it_saves_and_loads_through_the_auto_classes(base, family, build, architecture, tmp_path):
    initial, processor = build(base, architecture)
    network, inputs = with_fusion(initial.network), padded(processor).tensors(processor.table)
    save_network(network, initial.tokenizer, tmp_path)
    expected = network.base_model(**inputs).last_hidden_state
    kind = AutoModelForMaskedLM if architecture == "bert" else AutoModelForPreTraining
    whole, report = kind.from_pretrained(tmp_path, output_loading_info=True)
    assert not report["missing_keys"]
    assert whole.get_output_embeddings().weight is whole.get_input_embeddings().weight
    assert (whole.config.model_type == family) == (architecture == "bert")
    body, reloaded = load_network("body", tmp_path, processor.linker, processor.table)
    torch.testing.assert_close(padded(reloaded).tensors(processor.table), inputs)
    headed = AutoModelForSequenceClassification.from_pretrained(tmp_path)
    assert headed(**inputs).logits.shape == (2, 2)
    for loaded in (body, AutoModel.from_pretrained(tmp_path), whole.base_model):
        torch.testing.assert_close(loaded(**inputs).last_hidden_state, expected)


@every_architecture
def test_a_step_of_pretraining_and_of_a_task_reaches_the_weights(
    base, build, architecture, tmp_path
):
    initial, processor = build(base, architecture)
    network, batch = with_fusion(initial.network).train(), padded(processor, PAIRS * 8)
    masked = masked_tensors(batch, processor, np.random.default_rng(0))
    network(**masked, next_sentence_label=torch.arange(16) % 2).loss.backward()
    # Data parallelism counts on this. No loss reads the entities that leave the last aggregator.
    unused = [name for name, weight in network.named_parameters() if weight.grad is None]
    assert all(".entity_out" in name for name in unused)

    kind, inputs = architecture_of(network.config.model_type).task, batch.tensors(processor.table)
    task = kind.on(network.base_model, "pair", ["yes", "no"], has_several=False).eval()
    labels = torch.arange(16) % 2
    (before := task(**inputs, labels=labels).loss).backward()
    torch.optim.SGD(task.parameters(), 0.01).step()
    save_network(task, initial.tokenizer, tmp_path)
    after = task(**inputs, labels=labels).loss
    assert after < before
    torch.testing.assert_close(kind.from_pretrained(tmp_path)(**inputs, labels=labels).loss, after)


def test_without_heads_it_starts_from_the_token_frequencies_and_pretrains(family, build, tmp_path):
    initial, processor = build(write_tiny_base(tmp_path, family, heads=False))
    embeddings = initial.network.get_input_embeddings().weight.clone()
    with stored_passages(map(Document, documents(15))) as passages:
        knowledge = (passages, processor.linker, processor.table)
        result = pretrain(initial, *knowledge, EncoderSettings(steps=2), seed=0, runtime=Runtime())
    assert np.isfinite(list(result.losses.values())).all()
    commonest = initial.network.get_output_embeddings().bias.argmax()
    counts = np.bincount([at for text in documents(15) for at in processor.read(text).whole.ids])
    assert counts[commonest] > 0.9 * counts.max()
    assert initial.network.get_input_embeddings().weight.equal(embeddings)


def test_the_paper_s_fusion_has_no_residual_or_is_refused(base, family, build):
    try:
        initial, processor = build(base, fusion="paper")
    except wk.WordknitError as error:
        assert "encoder.fusion=residual" in str(error)  # noqa: PT017
        assert family not in ("bert", "roberta", "xlm-roberta", "electra", "deberta", "deberta-v2")
        return
    body, inputs = initial.network.base_model, padded(processor).tensors(processor.table)
    last = body.backbone.encoder.layer[-1]
    torch.nn.init.zeros_(last.attention.output.dense.weight)  # w̃ is its bias alone
    hidden = torch.nn.functional.gelu(
        last.attention.output.dense.bias @ last.intermediate.dense.weight.T
        + last.intermediate.dense.bias
    )
    expected = torch.nn.functional.gelu(
        hidden @ last.output.dense.weight.T + last.output.dense.bias
    )
    torch.testing.assert_close(body(**inputs).last_hidden_state[0, 0], expected)


def test_an_entry_can_name_the_feed_forward_block(world, build, monkeypatch):
    attention = ("attention.self.value", "attention.output.dense")
    monkeypatch.setitem(FAMILIES, "bert", Family(feed_forward=attention))
    assert build(world.base)[0].network.base_model.aggregators["1"].entity_in.out_features == 32


def test_a_head_that_needs_an_entry_is_refused_without_it(build, tmp_path, monkeypatch):
    monkeypatch.delitem(FAMILIES, "distilbert")
    with pytest.raises(wk.WordknitError, match="head for masked tokens"):
        build(write_tiny_base(tmp_path, "distilbert"))


def test_two_threads_in_one_network_keep_their_own_entities(world, build):
    initial, processor = build(world.base)
    body = with_fusion(initial.network.base_model)
    batches = [padded(processor, [pair]).tensors(processor.table) for pair in PAIRS]
    expected, meeting = [body(**batch)[0] for batch in batches], threading.Barrier(2, timeout=60)

    def meet(*_):
        meeting.wait()

    body.backbone.embeddings.register_forward_hook(meet)
    with ThreadPoolExecutor(2) as pool:
        torch.testing.assert_close(
            list(pool.map(lambda batch: body(**batch)[0], batches)), expected
        )


def test_a_layer_never_runs_without_its_entities(world, build):
    body = build(world.base)[0].network.base_model
    assert not body.supports_gradient_checkpointing
    with pytest.raises(RuntimeError, match="gradient checkpointing"):
        body.backbone(torch.tensor([[2, 9, 3]]))
