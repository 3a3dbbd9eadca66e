"""A network and its tokenizer as a `transformers` checkpoint."""

from pathlib import Path
from typing import Any, Literal

from safetensors.torch import load_file
from tokenizers import Tokenizer
from transformers import BertPreTrainedModel, PreTrainedTokenizerFast

from wordknit import store
from wordknit.encoder.data.inputs import InputMaker
from wordknit.encoder.models.architectures import BY_MODEL_TYPE
from wordknit.encoder.models.backbones import quiet_transformers
from wordknit.encoder.models.config import ADDED_KEYS, without_extras
from wordknit.linking.linker import Linker
from wordknit.vectors import Vectors

_TOKENIZER_SETTINGS = ("model_max_length", "extra_special_tokens")


def save_network(network: BertPreTrainedModel, tokenizer: Any, folder: Path) -> None:
    with quiet_transformers():
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


def load_network(
    role: Literal["body", "task"], folder: Path, linker: Linker | None, table: Vectors | None
) -> tuple[Any, InputMaker]:
    """Read four files by name. Given the folder, `transformers` would follow what they name."""
    values = store.read_json(folder / "config.json")
    classes = BY_MODEL_TYPE[values["model_type"]]
    with quiet_transformers():
        config = without_extras(classes.config, values, *ADDED_KEYS)
        loaded: Any = getattr(classes, role).from_pretrained(
            None,
            config=config,
            state_dict=load_file(folder / "model.safetensors"),
            attn_implementation="sdpa",
            output_loading_info=True,
        )
        tokenizer = load_tokenizer(folder)
    network, report = loaded
    if report["missing_keys"]:
        raise ValueError(f"{len(report['missing_keys'])} weights are missing")
    return network.eval(), InputMaker(tokenizer, linker, table, config.pair_separators)


def load_tokenizer(folder: Path) -> Any:
    values = store.read_json(folder / "tokenizer_config.json")
    known = (*PreTrainedTokenizerFast.SPECIAL_TOKENS_ATTRIBUTES, *_TOKENIZER_SETTINGS)
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_file(str(folder / "tokenizer.json")),
        model_input_names=["input_ids", "token_type_ids", "attention_mask"],
        **{name: values[name] for name in known if name in values},
    )
