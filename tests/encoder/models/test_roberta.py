import pytest
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoTokenizer, RobertaConfig, RobertaForMaskedLM, RobertaTokenizer

import wordknit as wk
from invented import SENTENCE, documents
from wordknit.encoder.data.inputs import InputMaker
from wordknit.encoder.models.backbones import start_from_base
from wordknit.settings.encoder import EncoderSettings


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder, pieces = tmp_path_factory.mktemp("roberta"), ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces.train_from_iterator(documents(), 330, special_tokens=specials, show_progress=False)
    pieces.save_model(str(folder))
    RobertaTokenizer.from_pretrained(folder).save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = RobertaConfig(
        vocab_size=330, intermediate_size=64, max_position_embeddings=66, type_vocab_size=1, **sizes
    )
    torch.manual_seed(0)
    network = RobertaForMaskedLM(config)
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.2)
    network.save_pretrained(folder)
    return folder


def test_untrained_it_computes_what_roberta_does_on_a_padded_pair(base, maker):
    start = start_from_base(str(base), EncoderSettings(), maker.table.dim, 0)
    own = InputMaker(
        start.tokenizer, maker.linker, maker.table, start.network.config.pair_separators
    )
    pairs = [(SENTENCE, "The goat."), ("Brin", "tea")]
    batch = own.pad([[own.read(text).whole for text in pair] for pair in pairs])
    theirs = AutoTokenizer.from_pretrained(base)(pairs, padding=True, return_tensors="pt")
    assert batch.input_ids.tolist() == theirs["input_ids"].tolist()
    tokens = start.network.eval().bert(**batch.tensors(maker.table)).last_hidden_state
    expected = RobertaForMaskedLM.from_pretrained(base)(**theirs).logits
    logits, is_real = start.network.cls.predictions(tokens), torch.from_numpy(batch.attention_mask)
    torch.testing.assert_close(logits[is_real], expected[is_real], atol=1e-4, rtol=1e-4)


def test_it_pretrains_and_encodes_more_than_its_window(base, world, tmp_path):
    project = wk.train(tmp_path, **world.arguments(encoder={"base": base, "steps": 3}))
    encoding = project.encode(SENTENCE * 20)
    assert len(encoding.tokens) == len(encoding.pieces) > 64
    assert len(encoding.entities) == 40
