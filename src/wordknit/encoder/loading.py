"""Building a new encoder on a pretrained base model, or saying why that base cannot serve."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import normalizers
from torch import Tensor
from transformers import AutoModel, AutoTokenizer, PreTrainedConfig

from wordknit.encoder.models import backbones
from wordknit.encoder.models.architectures import ARCHITECTURES
from wordknit.encoder.models.backbones import UnsupportedBaseError
from wordknit.encoder.models.heads import ForPreTraining
from wordknit.encoder.saving import quiet_transformers
from wordknit.entities.features import chosen_features, feature_width, word_features
from wordknit.errors import SettingsError, WordknitError, first_line
from wordknit.inference.inputs import InputProcessor, check_reads
from wordknit.inference.sentence_embedding import SentenceEmbedding
from wordknit.settings.encoder import ENGLISH_BASE, EncoderSettings


class InitialModel(NamedTuple):
    """An encoder that has not been pretrained yet."""

    base: str
    network: ForPreTraining
    tokenizer: Any
    new_weights: set[str]  # the names of those that the base did not have


def start_from_base(
    base: str, settings: EncoderSettings, entity_dim: int, seed: int
) -> InitialModel:
    """Load `base`, a hub name or a folder, into a new encoder. Only ERNIE has `entity_dim`."""
    source = str(Path(base).expanduser()) if base.startswith("~") else base
    is_path = base.startswith((".", "~")) or Path(base).is_absolute() or base.count("/") > 1
    architecture = ARCHITECTURES[settings.architecture]
    try:
        if is_path and not Path(source).is_dir():
            raise UnsupportedBaseError("There is no such folder.")
        with quiet_transformers(), torch.random.fork_rng(devices=[]):
            config = _load_config(source)
            tokenizer = _load_tokenizer(source, config)
            example = tokenizer("a b", return_tensors="pt")["input_ids"]
            weights = _load_weights(source, config, settings, example)
            torch.manual_seed(seed)
            loaded: Any = architecture.pretraining.from_pretrained(
                None,
                config=architecture.config_for(config, **_fusion_settings(settings, entity_dim)),
                state_dict=weights,
                dtype=torch.float32,
                output_loading_info=True,
            )
            network, report = loaded
            # A layer that the hooks don't fit fails now, before any stage. It needs no entities.
            with torch.no_grad(), warnings.catch_warnings(action="ignore", category=UserWarning):
                network.base_model(example)
    except WordknitError:
        raise
    except Exception as error:  # the hub, the parsers and the weight loaders each have their own
        raise SettingsError(
            f"Cannot load the base model {base!r}. {first_line(error)}\n"
            f"Set encoder.base to an encoder on the Hugging Face hub, such as {ENGLISH_BASE}, or "
            "to a folder that holds one. To go on without an encoder, add --only "
            "words,entities,linker."
        ) from error
    return InitialModel(base, network, tokenizer, set(report["missing_keys"]))


def check_base_reads(tokenizer: Any, base: str, sample: Sequence[str]) -> None:
    """Refuse a base that would take too much of the corpus for unknown tokens."""
    complaint = f"The base model {base!r} cannot read the corpus"
    check_reads(InputProcessor(tokenizer), sample, complaint)


def _fusion_settings(settings: EncoderSettings, entity_dim: int) -> dict[str, Any]:
    layers = settings.knowledge_layers
    if settings.architecture == "ernie":
        features = chosen_features(settings.named_features())
        return {
            **{"entity_dim": entity_dim, "feature_dim": feature_width(features)},
            "reads_words": bool(word_features(features)),
            **{"knowledge_layers": layers, "fusion": settings.fusion},
        }
    return {"ngram_layers": layers} if settings.architecture == "zen" else {}


def _load_config(source: str) -> Any:
    values = PreTrainedConfig.get_config_dict(source)[0]
    if "model_type" not in values:
        raise UnsupportedBaseError("It has no config.json that names a model_type.")
    # The class reads the older spellings of its settings, which `base_config` would leave out.
    config = backbones.encoder_config_class(values["model_type"]).from_dict(values)
    if getattr(config, "is_decoder", False):
        raise UnsupportedBaseError("It is set up as a decoder, whose tokens see only to the left.")
    for name in {*backbones.ADDED_SETTINGS} - {"sentence_embedding"}:
        vars(config).pop(name, None)  # the base may be an export
    if embedding := SentenceEmbedding.read(source):
        config.sentence_embedding = embedding._asdict()
    config.architectures = None
    return backbones.base_config(config)


def _load_weights(
    source: str, config: Any, settings: EncoderSettings, example: Tensor
) -> dict[str, Tensor]:
    """Return those that the base has, under their names in the new encoder. Set `max_tokens`."""
    # Twice, because a masked language model leaves out the pooler.
    (body, lacking), (stock, lacking_heads) = (
        _load_stock(kind, source, config)
        for kind in (AutoModel, backbones.pretraining_class(config))
    )
    if needed := sorted(name for name in lacking if not name.startswith("pooler.")):
        raise UnsupportedBaseError(f"It lacks {len(needed)} of its weights, such as {needed[0]}.")
    backbones.check_mlm_head(stock, example)
    config.max_tokens = backbones.max_tokens_of(body)
    prefix = body.base_model_prefix if settings.architecture == "bert" else "bert.backbone"
    weights = {
        f"{prefix}.{name}": weight
        for name, weight in body.state_dict().items()
        if name not in lacking
    }
    left_out = {*lacking_heads, *stock.all_tied_weights_keys}
    return weights | {
        name: weight
        for name, weight in stock.state_dict().items()
        if name not in left_out and name.partition(".")[0] != stock.base_model_prefix
    }


def _load_stock(kind: Any, source: str, config: Any) -> tuple[Any, set[str]]:
    model, report = kind.from_pretrained(
        source,
        config=config,
        dtype=torch.float32,
        trust_remote_code=False,
        output_loading_info=True,
    )
    return model, report["missing_keys"]


def _load_tokenizer(source: str, config: Any) -> Any:
    tokenizer: Any = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    vocabulary = tokenizer.get_vocab()
    # Without its files, the library quietly makes a tokenizer of the special tokens alone.
    if len(vocabulary) <= len(tokenizer.all_special_ids) or len(vocabulary) > config.vocab_size:
        raise UnsupportedBaseError("Its tokenizer is missing, or belongs to another model.")
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise UnsupportedBaseError("Its tokenizer gives no offsets, which aligning entities needs.")
    if not (tokenizer.mask_token and tokenizer.pad_token and tokenizer.num_special_tokens_to_add()):
        raise UnsupportedBaseError("Its tokenizer lacks a token to mask, to pad or to open a text.")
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
