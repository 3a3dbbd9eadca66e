"""Opening a project that someone else made."""

import json
import shutil
import sys

import numpy as np
import pytest

import wordknit as wk
from invented import SENTENCE, write_tiny_bert
from layout import place
from wordknit.encoder.loading import start_from_base
from wordknit.settings.encoder import EncoderSettings

CODE = {
    "auto_map": {"AutoModel": "theirs.Model", "AutoTokenizer": ["theirs.Tokenizer", None]},
    "attn_implementation": "someone/kernel",
    "quantization_config": {"quant_method": "eetq"},
}


def amend(path, **values):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | values))


def test_an_encoders_files_cannot_name_code_or_other_files(trained, project_copy, tmp_path):
    folder, outside = place(project_copy, "encoder"), write_tiny_bert(tmp_path / "outside")
    (folder / "theirs.py").write_text("raise SystemExit('their code ran')")
    (outside / "tokenizer.0.1.json").write_text("not theirs to read")
    amend(folder / "config.json", **CODE, transformers_weights=str(outside / "model.safetensors"))
    amend(
        folder / "tokenizer_config.json",
        auto_map=CODE["auto_map"],
        fast_tokenizer_files=[str(outside / "tokenizer.0.1.json")],
        **dict.fromkeys(["vocab", "merges", "gguf_file"], str(outside / "tokenizer.0.1.json")),
    )
    adapter = {"base_model_name_or_path": str(outside)}
    (folder / "adapter_config.json").write_text(json.dumps(adapter))
    np.testing.assert_array_equal(
        wk.load(project_copy).encode(SENTENCE).tokens, trained.encode(SENTENCE).tokens
    )


def test_weights_are_not_gathered_from_where_an_index_points(project_copy, tmp_path):
    from safetensors.numpy import load_file

    outside = shutil.move(place(project_copy, "encoder") / "model.safetensors", tmp_path)
    index = {"metadata": {}, "weight_map": dict.fromkeys(load_file(outside), outside)}
    (place(project_copy, "encoder") / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(wk.WordknitError, match="encoder is damaged"):
        wk.load(project_copy).encode(SENTENCE)


def test_nor_can_the_base_that_it_names_run_code(tmp_path):
    base = write_tiny_bert(tmp_path / "base")
    (base / "theirs.py").write_text("raise SystemExit('their code ran')")
    amend(base / "config.json", **CODE)
    config = start_from_base(str(base), EncoderSettings(), 8, 0).network.config
    assert config._attn_implementation == "sdpa"
    assert CODE.keys().isdisjoint(config.to_dict())


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
@pytest.mark.parametrize(
    "name", ["wordknit.json", "words", "words/words.json", "encoder/tokenizer.json"]
)
def test_a_link_out_of_the_folder_is_not_followed(world, project_copy, tmp_path, name):
    part, _, file = name.partition("/")
    path = project_copy / name if "." in part else place(project_copy, part) / file
    path.symlink_to(shutil.move(path, tmp_path))
    with pytest.raises(wk.WordknitError, match="leads out of the project"):
        (project := wk.load(project_copy)).similar("ferry"), project.encode(SENTENCE)
    with pytest.raises(wk.WordknitError, match="leads out of the project"):
        wk.train(project_copy, **world.arguments(seed=1))


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_link_to_the_whole_project_is(trained, tmp_path):
    (tmp_path / "latest").symlink_to(trained.path)
    assert wk.load(tmp_path / "latest").similar("ferry") == trained.similar("ferry")
