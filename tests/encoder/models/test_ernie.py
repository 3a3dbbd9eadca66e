import math

import pytest
import torch
from torch.nn.functional import gelu, layer_norm
from transformers import (
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForPreTraining,
    BertConfig,
    BertForPreTraining,
    BertModel,
)

import wordknit as wk
from invented import write_tiny_bert
from wordknit.encoder import WordknitErnieConfig, WordknitErnieModel
from wordknit.encoder.loading import start_from_base
from wordknit.settings.encoder import EncoderSettings

both_forms = pytest.mark.parametrize("fusion", ["residual", "paper"])


@pytest.fixture(autouse=True)
def _seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def random_ernie(fusion, entity_dim=6, **settings):
    """Every weight is non-zero, the fusion's too."""
    bert = BertConfig(
        vocab_size=50,
        hidden_size=16,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=24,
    )
    network = WordknitErnieModel(
        WordknitErnieConfig.from_base(bert, entity_dim=entity_dim, fusion=fusion, **settings)
    )
    for weight in network.parameters():
        weight.normal_(std=0.4)
    return network.double().eval()


def batch(entity_dim=6):
    """Three texts of 9, 5 and 7 tokens, with 3, 0 and 1 entities."""
    return {
        "input_ids": torch.randint(5, 50, (3, 9)),
        "attention_mask": (torch.arange(9) < torch.tensor([[9], [5], [7]])).long(),
        "token_type_ids": (torch.arange(9) > 3).long().expand(3, 9),
        "entity_vectors": torch.randn(3, 3, entity_dim),
        "entity_positions": torch.tensor([[1, 4, 8], [0, 0, 0], [2, 0, 0]]),
        "entity_mask": torch.arange(3) < torch.tensor([[3], [0], [1]]),
    }


@pytest.mark.parametrize("heads", [True, False])
@pytest.mark.parametrize(("entity_dim", "layers"), [(100, None), (7, 2), (1, 1)])
def test_fresh_from_a_bert_it_equals_that_bert(tmp_path, heads, entity_dim, layers):
    base = write_tiny_bert(tmp_path, heads=heads)
    ernie = start_from_base(
        str(base), EncoderSettings(knowledge_layers=layers), entity_dim, 0
    ).network
    inputs = batch(entity_dim)
    expected = BertModel.from_pretrained(base)(
        **{k: v for k, v in inputs.items() if "entity" not in k}
    )
    output = ernie.bert(**inputs)
    torch.testing.assert_close(
        output.last_hidden_state, expected.last_hidden_state, atol=1e-5, rtol=0
    )
    torch.testing.assert_close(output.pooler_output, expected.pooler_output, atol=1e-5, rtol=0)
    assert output.entity_hidden_state.shape == (3, 3, entity_dim)
    assert output.entity_hidden_state.isfinite().all()


def test_it_takes_the_usual_keywords_of_transformers(world):
    ernie = start_from_base(str(world.base), EncoderSettings(), 6, 0).network.bert
    ids = batch()["input_ids"]
    expected = BertModel.from_pretrained(world.base)(ids, output_hidden_states=True).hidden_states
    torch.testing.assert_close(
        ernie(ids, output_hidden_states=True, return_dict=True).hidden_states, expected
    )
    assert isinstance(ernie(ids, return_dict=False), tuple)


def test_the_auto_classes_do_not_take_it_for_baidus_ernie():
    with pytest.raises(ValueError, match="Unrecognized configuration class"):
        AutoModelForMaskedLM.from_config(random_ernie("paper").config)


def test_the_bases_pretraining_heads_are_kept(world):
    ernie = start_from_base(str(world.base), EncoderSettings(), 6, 0).network
    torch.testing.assert_close(
        ernie.cls.state_dict(), BertForPreTraining.from_pretrained(world.base).cls.state_dict()
    )
    assert ernie.cls.predictions.decoder.weight is ernie.get_input_embeddings().weight


def test_what_the_base_lacks_starts_neutral(world):
    ernie = start_from_base(str(world.base), EncoderSettings(), 6, 0).network
    vectors = torch.randn(3, 6)
    assert torch.equal(ernie.bert.entity_scaler(vectors), vectors)
    assert not ernie.entity_head(torch.randn(32)).any()


def affine(layer, x):
    return x @ layer.weight.T + (0 if layer.bias is None else layer.bias)


def normed(layer, x):
    return layer_norm(x, x.shape[-1:], layer.weight, layer.bias, 1e-12)


def attention(maps, output, heads, x):
    queries, keys, values = (
        affine(part, x).chunk(heads, dim=1) for part in (maps.query, maps.key, maps.value)
    )
    mixed = [
        (q @ k.T / math.sqrt(q.shape[1])).softmax(1) @ v
        for q, k, v in zip(queries, keys, values, strict=True)
    ]
    return affine(output, torch.cat(mixed, dim=1))


def aggregator_by_hand(layer, aggregator, fusion, tokens, entities, positions):
    w = attention(layer.attention.self, layer.attention.output.dense, 2, tokens)
    e = attention(aggregator.entity_attention, aggregator.entity_attention.output, 4, entities)
    if fusion == "residual":
        w = normed(layer.attention.output.LayerNorm, tokens + w)
        e = normed(aggregator.entity_attention_norm, entities + e)
    new_tokens, new_entities = [], []
    for j in range(len(tokens)):
        u = e[positions.index(j)] if j in positions else torch.zeros_like(e[0])
        h = gelu(affine(layer.intermediate.dense, w[j]) + affine(aggregator.entity_in, u))
        token, entity = affine(layer.output.dense, h), affine(aggregator.entity_out, h)
        if fusion == "residual":
            token, entity = (
                normed(layer.output.LayerNorm, w[j] + token),
                normed(aggregator.entity_output_norm, u + entity),
            )
        else:
            token, entity = gelu(token), gelu(entity)
        new_tokens.append(token)
        new_entities += [entity] if j in positions else []
    return torch.stack(new_tokens), torch.stack(new_entities)


@both_forms
@pytest.mark.parametrize("entity_dim", [3, 8, 13])
def test_an_aggregator_equals_its_equations(fusion, entity_dim):
    network, positions = random_ernie(fusion, entity_dim, knowledge_layers=1), [1, 2, 5]
    layer, aggregator = network.backbone.encoder.layer[-1], network.aggregators["2"]
    entities = torch.randn(3, entity_dim).double()
    output = network(
        torch.randint(5, 50, (1, 7)),
        entity_vectors=entities[None],
        entity_positions=torch.tensor([positions]),
        output_hidden_states=True,
    )
    [tokens], [new_tokens] = output.hidden_states[-2:]
    [new_entities] = output.entity_hidden_state
    expected = aggregator_by_hand(layer, aggregator, fusion, tokens, entities, positions)
    torch.testing.assert_close((new_tokens, new_entities), expected)
    assert (aggregator.entity_in.bias is None) == (fusion == "paper")


@both_forms
def test_a_text_gives_the_same_output_alone_as_in_a_batch(fusion):
    network, inputs = random_ernie(fusion), batch()
    together = network(**inputs)
    for row, (length, slots) in enumerate([(9, 3), (5, 0), (7, 1)]):
        one_row = {
            name: value[row : row + 1, : slots if "entity" in name else length]
            for name, value in inputs.items()
        }
        alone = network(**one_row)
        torch.testing.assert_close(
            alone.last_hidden_state[0], together.last_hidden_state[row, :length]
        )
        torch.testing.assert_close(
            alone.entity_hidden_state[0], together.entity_hidden_state[row, :slots]
        )
        assert not together.entity_hidden_state[row, slots:].any()


@both_forms
def test_entities_matter_to_their_own_text_and_may_be_left_out(fusion):
    network, inputs = random_ernie(fusion), batch()
    with_them = network(**inputs).last_hidden_state
    without = network(**{name: value for name, value in inputs.items() if "entity" not in name})
    assert without.entity_hidden_state.shape == (3, 0, 6)
    same = [
        torch.allclose(a, b, atol=1e-9, rtol=0)
        for a, b in zip(with_them, without.last_hidden_state, strict=True)
    ]
    assert same == [False, True, False]


@both_forms
def test_a_text_without_entities_leaves_gradients_finite(fusion):
    network = random_ernie(fusion).train()
    with torch.enable_grad():
        sum(output.square().sum() for output in network(**batch()).values()).backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


@both_forms
def test_it_saves_and_loads_through_the_auto_classes(fusion, tmp_path):
    network, inputs = random_ernie(fusion), batch()
    network.entity_scaler.fit(torch.randn(20, 6).numpy() * 3 + 1)
    network.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path)
    assert isinstance(loaded, WordknitErnieModel)
    torch.testing.assert_close(dict(loaded(**inputs)), dict(network(**inputs)))


def test_the_upper_half_of_the_layers_are_aggregators():
    aggregators = random_ernie("paper").aggregators
    kinds = {depth: type(aggregator).__name__ for depth, aggregator in aggregators.items()}
    assert kinds == {"1": "Aggregator", "2": "Aggregator"}


def test_more_aggregators_than_layers_is_refused(world):
    with pytest.raises(wk.WordknitError, match=r"knowledge_layers.*1 to 2"):
        start_from_base(str(world.base), EncoderSettings(knowledge_layers=3), 6, 0)


def test_a_grown_vocabulary_keeps_its_head_tied_and_saves(trained, tmp_path):
    network = AutoModelForPreTraining.from_pretrained(trained.path / "encoder")
    size = network.config.vocab_size + 3
    network.resize_token_embeddings(size, mean_resizing=False)
    network.save_pretrained(tmp_path)
    loaded = AutoModelForPreTraining.from_pretrained(tmp_path)
    head = loaded.get_output_embeddings()
    assert head.weight is loaded.get_input_embeddings().weight
    assert head.bias.shape == (size,)
