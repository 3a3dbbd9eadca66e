"""A tiny random base model of any family, with a tokenizer of the kind that the family has."""

import json
import string

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer
from tokenizers.processors import TemplateProcessing

from invented import documents

WINDOW = 64

_CHARACTERS = [*string.ascii_letters, *string.digits, *".,:@#。青岚镇的茶"]
_BERT_SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_ROBERTA_SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
_SIZES = {
    **{"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4},
    **{"intermediate_size": 48, "max_position_embeddings": WINDOW},
}
_RELATIVE = {"relative_attention": True, "pos_att_type": ["p2c", "c2p"]}
_SETTINGS = {
    "roberta": {"max_position_embeddings": WINDOW + 2, "type_vocab_size": 1},
    "xlm-roberta": {"max_position_embeddings": WINDOW + 2, "type_vocab_size": 1},
    "mpnet": {"max_position_embeddings": WINDOW + 2},
    "distilbert": {"hidden_dim": 48},
    "electra": {"embedding_size": 16},
    "deberta": _RELATIVE,
    # As in DeBERTa v3, and v2's convolution. The config's class declares none of these.
    "deberta-v2": _RELATIVE
    | {"position_buckets": 8, "norm_rel_ebd": "layer_norm", "share_att_key": True}
    | {"conv_kernel_size": 3, "conv_act": "gelu"},
    "modernbert": {"local_attention": 4, "global_attn_every_n_layers": 2},
}


def _words():
    return sorted({word for text in documents() for word in text.replace(".", "").split()})


def wordpiece(name="BertTokenizer", specials=_BERT_SPECIALS):
    pieces = {*map(str.lower, _words()), *_CHARACTERS, *(f"##{sign}" for sign in _CHARACTERS)}
    vocabulary = {piece: at for at, piece in enumerate([*specials, *sorted(pieces)])}
    return getattr(transformers, name)(vocab=vocabulary)


def byte_level(name, specials):
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(documents(), 330, special_tokens=specials, show_progress=False)
    model = json.loads(trained.to_str())["model"]
    merges = list(map(tuple, model["merges"]))
    return getattr(transformers, name)(vocab=model["vocab"], merges=merges)


def sentencepiece(name="XLMRobertaTokenizer", specials=_ROBERTA_SPECIALS):
    words = [f"▁{word}" for word in _words() if word.isascii()]
    return getattr(transformers, name)(
        vocab=[(piece, -1.0) for piece in [*specials, "▁", *words, *_CHARACTERS]]
    )


def _modernbert():
    """Its offsets take in the space before a word, and it has no token types."""
    theirs = byte_level("DebertaTokenizer", _BERT_SPECIALS)
    theirs.backend_tokenizer.post_processor = TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]", [("[CLS]", 2), ("[SEP]", 3)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=theirs.backend_tokenizer,
        model_input_names=["input_ids", "attention_mask"],
        **theirs.special_tokens_map,
    )


_TOKENIZERS = {
    "roberta": lambda: byte_level("RobertaTokenizer", _ROBERTA_SPECIALS),
    "xlm-roberta": sentencepiece,
    "mpnet": lambda: wordpiece("MPNetTokenizer", [*_ROBERTA_SPECIALS, "[UNK]"]),
    "distilbert": lambda: wordpiece("DistilBertTokenizer"),
    "deberta": lambda: byte_level("DebertaTokenizer", _BERT_SPECIALS),
    "deberta-v2": lambda: sentencepiece("DebertaV2Tokenizer", _BERT_SPECIALS),
    "modernbert": _modernbert,
}


def write_tiny_base(folder, family, *, heads=True, tokenizer=None, **settings):
    tokenizer = tokenizer or _TOKENIZERS.get(family, wordpiece)()
    ids = {f"{name}_token_id": tokenizer.cls_token_id for name in ("bos", "eos", "cls", "sep")}
    ids |= {"pad_token_id": tokenizer.pad_token_id, "vocab_size": len(tokenizer)}
    settings = _SIZES | ids | _SETTINGS.get(family, {}) | settings
    torch.manual_seed(0)
    kind = transformers.AutoModelForMaskedLM if heads else transformers.AutoModel
    network = kind.from_config(transformers.AutoConfig.for_model(family, **settings))
    with torch.no_grad():
        for weight in network.parameters():  # or a lost bias or scale would look like a loaded one
            weight += 0.1 * torch.randn_like(weight)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
