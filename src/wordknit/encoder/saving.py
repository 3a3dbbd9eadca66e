"""A network and its tokenizer as a `transformers` checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from safetensors.torch import load_file
from tokenizers import Tokenizer
from transformers import MODEL_MAPPING, PreTrainedModel, PreTrainedTokenizerFast
from transformers.utils import logging as transformers_logging

from wordknit import store
from wordknit.encoder.models.architectures import architecture_of
from wordknit.encoder.models.backbones import safe_config
from wordknit.encoder.models.heads import ForPreTraining
from wordknit.inference.inputs import InputProcessor
from wordknit.inference.tokenizer import FORMAT_1_INPUTS
from wordknit.linking.linker import Linker
from wordknit.vectors import Vectors

_TOKENIZER_SETTINGS = ("model_max_length", "extra_special_tokens", "model_input_names")


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide the library's reports of missing weights, which are expected here and checked."""
    verbosity = transformers_logging.get_verbosity()
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()


def save_network(network: PreTrainedModel, tokenizer: Any, folder: Path) -> None:
    # Whether there are token types is otherwise known only to the tokenizer's class.
    tokenizer.init_kwargs["model_input_names"] = tokenizer.model_input_names
    with quiet_transformers():
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        if type(network) is ForPreTraining:  # a base alone, which loads without wordknit
            network.config.architectures = [network.stock_class]
            network.config.save_pretrained(folder)


def load_network(
    role: Literal["body", "task"], folder: Path, linker: Linker | None, table: Vectors | None
) -> tuple[Any, InputProcessor]:
    """Read four files by name. Given the folder, `transformers` would follow what they name."""
    with quiet_transformers():
        config = load_config(folder)
        architecture = architecture_of(config.model_type)
        kind: Any = getattr(architecture, role) or MODEL_MAPPING[type(config)]
        weights = load_file(folder / "model.safetensors")
        network, report = kind.from_pretrained(
            None, config=config, state_dict=weights, output_loading_info=True
        )
        tokenizer = load_tokenizer(folder)
    if report["missing_keys"]:
        raise ValueError(f"{len(report['missing_keys'])} weights are missing")
    processor = InputProcessor(tokenizer, linker, table, config)
    return network.eval(), processor.for_tasks() if role == "task" else processor


def load_config(folder: Path) -> Any:
    values = store.read_json(folder / "config.json")
    values.setdefault("max_tokens", values["max_position_embeddings"])  # in format 1
    return safe_config(values, architecture_of(values["model_type"]).config)


def load_tokenizer(folder: Path) -> Any:
    values = {"model_input_names": FORMAT_1_INPUTS}
    values |= store.read_json(folder / "tokenizer_config.json")
    known = (*PreTrainedTokenizerFast.SPECIAL_TOKENS_ATTRIBUTES, *_TOKENIZER_SETTINGS)
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_file(str(folder / "tokenizer.json")),
        **{name: values[name] for name in known if name in values},
    )
