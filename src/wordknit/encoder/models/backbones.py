"""Starting an encoder from a pretrained BERT or RoBERTa."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import normalizers
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging as transformers_logging

from wordknit.encoder.data.inputs import InputMaker, letters
from wordknit.encoder.models import roberta
from wordknit.encoder.models.architectures import ARCHITECTURES
from wordknit.encoder.models.config import extended, without_extras
from wordknit.encoder.models.heads import ForPreTraining
from wordknit.errors import SettingsError, WordknitError, excerpt, first_line
from wordknit.settings.encoder import ENGLISH_BASE, MULTILINGUAL_BASE, EncoderSettings

_MOST_UNKNOWN = 0.2  # of the letters and digits; the Chinese base loses a quarter of Russian
_SAMPLED_TEXTS = 500
_SAMPLED_CHARACTERS = 2_000  # of each


class Start(NamedTuple):
    """An encoder that has not been pretrained yet."""

    base: str
    network: ForPreTraining
    tokenizer: Any
    fresh_weights: set[str]  # the names of those that the base did not have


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


def start_from_base(base: str, settings: EncoderSettings, entity_dim: int, seed: int) -> Start:
    """Load `base`, a hub name or a folder, into a new encoder. Only ERNIE has `entity_dim`."""
    source = str(Path(base).expanduser()) if base.startswith("~") else base
    is_path = base.startswith((".", "~")) or Path(base).is_absolute() or base.count("/") > 1
    if is_path and not Path(source).is_dir():
        raise _unusable(base, "There is no such folder.")
    try:
        with quiet_transformers(), torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            own = _base_config(source)
            is_bert = own.model_type == "bert"
            classes = ARCHITECTURES[settings.architecture]
            config = extended(
                classes.config,
                own if is_bert else roberta.bert_config(own),
                **_shape(settings, entity_dim),
            )
            tokenizer = _load_tokenizer(source, config)
            # Not by the family: the multilingual MiniLM is a BERT with XLM-RoBERTa's tokenizer.
            config.pair_separators = max(tokenizer.num_special_tokens_to_add(pair=True) - 2, 1)
            loaded: Any = classes.pretraining.from_pretrained(
                source if is_bert else None,
                state_dict=None if is_bert else roberta.bert_weights(source, own),
                config=config,
                dtype=torch.float32,
                output_loading_info=True,
            )
    except WordknitError:
        raise
    except Exception as error:  # the hub, the parsers and the weight loaders each have their own
        raise _unusable(base, first_line(error)) from error
    network, report = loaded
    fresh = set(report["missing_keys"])
    if lacking := sorted(name for name in fresh if _is_bert_body(name)):
        raise _unusable(base, f"It lacks {len(lacking)} of BERT's weights, such as {lacking[0]}.")
    return Start(base, network, tokenizer, fresh)


def check_base_reads(tokenizer: Any, base: str, sample: Sequence[str]) -> None:
    """Refuse a base that would take too much of the corpus for unknown tokens."""
    maker = InputMaker(tokenizer, None, None)
    check_reads(maker, sample, f"The base model {base!r} cannot read the corpus")


def check_reads(maker: InputMaker, texts: Sequence[str], complaint: str) -> None:
    openings = [text[:_SAMPLED_CHARACTERS] for text in texts[:: len(texts) // _SAMPLED_TEXTS + 1]]
    if (share := maker.unknown_share(openings)) > _MOST_UNKNOWN:
        unknown = [word for text in openings for word in maker.unknown_words(text)]
        raise SettingsError(
            f"{complaint}: {share:.0%} of the letters are unknown to its tokenizer, as in "
            f"{excerpt(max(unknown, key=letters))}.\nTrain the encoder with encoder.base set to a "
            f"model for this language. {MULTILINGUAL_BASE} reads most."
        )


def _shape(settings: EncoderSettings, entity_dim: int) -> dict[str, Any]:
    layers = settings.knowledge_layers
    if settings.architecture == "ernie":
        return {"entity_dim": entity_dim, "knowledge_layers": layers, "fusion": settings.fusion}
    return {"ngram_layers": layers} if settings.architecture == "zen" else {}


def _base_config(source: str) -> Any:
    config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    if config.model_type not in ("bert", *roberta.FAMILY):
        reason = (
            f"It is a {config.model_type} model, and an encoder starts from a BERT or a RoBERTa."
        )
        raise _unusable(source, reason)
    return without_extras(type(config), config.to_dict())


def _load_tokenizer(source: str, config: Any) -> Any:
    tokenizer: Any = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    vocabulary = tokenizer.get_vocab()
    # Without its files, the library quietly makes a tokenizer of the special tokens alone.
    if len(vocabulary) <= len(tokenizer.all_special_ids) or len(vocabulary) > config.vocab_size:
        raise _unusable(source, "Its tokenizer is missing, or belongs to another model.")
    # Some, such as the Chinese BERT's, have no capitals and yet don't lower-case: every
    # capitalised Latin word would be unknown.
    normalizer = tokenizer.backend_tokenizer.normalizer
    if (
        isinstance(normalizer, normalizers.BertNormalizer)
        and "A" not in vocabulary
        and not normalizer.lowercase
    ):
        return AutoTokenizer.from_pretrained(source, trust_remote_code=False, do_lower_case=True)
    return tokenizer


def _is_bert_body(name: str) -> bool:
    return name.startswith(("bert.embeddings.", "bert.encoder.")) and ".entity_" not in name


def _unusable(base: str, reason: str) -> SettingsError:
    return SettingsError(
        f"Cannot load the base model {base!r}. {reason}\n"
        f"Set encoder.base to a BERT on the Hugging Face hub, such as {ENGLISH_BASE}, or to a "
        "folder that holds one. To go on without an encoder, add --only words,entities,linker."
    )
