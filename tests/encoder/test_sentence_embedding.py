"""`encode`'s sentence vector, against the base model with sentence-transformers' pooling."""

import json

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import wordknit as wk
from families import write_tiny_base
from invented import SENTENCE
from wordknit.encoder.loading import start_from_base
from wordknit.encoder.saving import load_network, save_network
from wordknit.inference.encoding import Encoder
from wordknit.settings.encoder import EncoderSettings


def describe(base, pooling, more=(), **settings):
    kinds = ["Transformer", "Pooling", *more]
    modules = [{"path": kind, "type": f"sentence_transformers.models.{kind}"} for kind in kinds]
    (base / "modules.json").write_text(json.dumps(modules))
    (base / "Pooling").mkdir()
    (base / "Pooling/config.json").write_text(json.dumps(pooling))
    (base / "config_sentence_transformers.json").write_text(json.dumps(settings))


def saved_encoder(base, processor):
    initial = start_from_base(str(base), EncoderSettings(), processor.table.dim, 0)
    save_network(initial.network, initial.tokenizer, base / "saved")
    return Encoder(*load_network("body", base / "saved", processor.linker, processor.table))


@torch.no_grad()
def tokens_of(base, text):
    inputs = AutoTokenizer.from_pretrained(base)(text, return_tensors="pt")
    return AutoModel.from_pretrained(base)(**inputs).last_hidden_state[0].numpy()


@pytest.mark.parametrize(
    ("pooling", "formula"),
    [
        (None, lambda x: x.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda x: x[0]),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, lambda x: x.sum(0) / np.sqrt(len(x))),
        ({"pooling_mode_lasttoken": True}, lambda x: x[-1]),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},
            lambda x: [*x.max(0), *x.mean(0)],
        ),
        ({"pooling_mode": ["mean", "cls"]}, lambda x: [*x.mean(0), *x[0]]),
        (
            {"pooling_mode": "weightedmean"},
            lambda x: np.arange(1, len(x) + 1) @ x / (len(x) * (len(x) + 1) / 2),
        ),
    ],
)
def test_it_is_pooled_as_the_base_says(tmp_path, processor, pooling, formula):
    base = write_tiny_base(tmp_path, "bert")
    if pooling:
        describe(base, pooling)
    found = saved_encoder(base, processor).encode(SENTENCE).sentence
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, formula(tokens_of(base, SENTENCE)), atol=1e-5)


@pytest.mark.parametrize("includes_prompt", [True, False])
@pytest.mark.parametrize("family", ["mpnet", "roberta", "xlm-roberta"])
def test_the_default_prompt_goes_before_the_text(tmp_path, processor, family, includes_prompt):
    base, prompts = write_tiny_base(tmp_path, family), {"query": "the mill: ", "other": "tea "}
    pooling = {"pooling_mode": "mean", "include_prompt": includes_prompt}
    describe(base, pooling, ["Normalize"], prompts=prompts, default_prompt_name="query")
    encoder = saved_encoder(base, processor)
    skipped = 0 if includes_prompt else len(tokens_of(base, "the mill: ")) - 1
    expected = tokens_of(base, f"the mill: {SENTENCE}")[skipped:].mean(0)
    found, long, empty = encoder.encode_many([SENTENCE, f"{SENTENCE} " * 20, ""])
    np.testing.assert_allclose(found.sentence, expected / np.linalg.norm(expected), atol=1e-5)
    np.testing.assert_allclose(found.tokens, tokens_of(base, SENTENCE)[1:-1], atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm([long.sentence, empty.sentence], axis=1), 1, 1e-5)


def test_what_it_cannot_follow_is_said(tmp_path, processor, capsys):
    describe(base := write_tiny_base(tmp_path / "dense", "bert"), {}, ["Dense"])
    saved_encoder(base, processor)
    assert "without the base's Dense module" in capsys.readouterr().err
    describe(base := write_tiny_base(tmp_path / "other", "bert"), {"pooling_mode": "median"})
    with pytest.raises(wk.WordknitError, match="'median', is none of cls"):
        saved_encoder(base, processor)
