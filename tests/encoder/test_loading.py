import json
import shutil

import pytest
from safetensors.torch import load_file, save_file

import wordknit as wk
from families import write_tiny_base
from invented import write_tiny_bert
from wordknit.encoder.loading import start_from_base
from wordknit.settings.encoder import EncoderSettings


def start(base):
    return start_from_base(str(base), EncoderSettings(), 6, 0)


def configured(**settings):
    def spoil(base):
        config = json.loads((base / "config.json").read_text())
        (base / "config.json").write_text(json.dumps(config | settings))

    return spoil


def a_weight_missing(base):
    weights = load_file(base / "model.safetensors")
    del weights["bert.encoder.layer.1.output.dense.weight"]
    save_file(weights, base / "model.safetensors")


def no_tokenizer(base):
    for path in base.glob("tokenizer*"):
        path.unlink()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (configured(model_type="gpt2"), "gpt2.*Decoders"),
        (configured(model_type="t5"), "t5.*encoder-decoders"),
        (configured(model_type="bart"), "bart.*encoder-decoders"),
        (configured(is_decoder=True), "set up as a decoder"),
        (configured(model_type="theirs", auto_map={"AutoConfig": "x.Y"}), "runs no code"),
        (configured(model_type="distilbert"), "Cannot load"),
        (a_weight_missing, "layer.1.output.dense.weight"),
        (shutil.rmtree, "no such folder"),
        (no_tokenizer, "tokenizer"),
        (lambda base: (base / "model.safetensors").write_text("cut"), "Cannot load"),
        (lambda base: (base / "config.json").unlink(), "Cannot load"),
    ],
)
def test_a_base_that_would_not_work_is_refused(tmp_path, spoil, message):
    spoil(write_tiny_bert(tmp_path))
    with pytest.raises(wk.WordknitError, match=message):
        start(tmp_path)


def test_a_tokenizer_without_capitals_is_made_to_lower_case(tmp_path):
    tokenizer = start(write_tiny_bert(tmp_path, lower_case=False)).tokenizer
    assert tokenizer.tokenize("Ansa的茶") == ["ansa", "的", "茶"]


def test_shared_layers_serve_only_without_fusion(tmp_path):
    base = write_tiny_base(tmp_path, "albert")
    with pytest.raises(wk.WordknitError, match=r"share their weights.*architecture=bert"):
        start(base)
    network = start_from_base(str(base), EncoderSettings(architecture="bert"), 0, 0).network
    assert network.config.model_type == "albert"
