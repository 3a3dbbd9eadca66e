"""A RoBERTa as the BERT that computes the same."""

from typing import Any

from torch import Tensor
from transformers import AutoModelForMaskedLM, BertConfig

FAMILY = ("roberta", "xlm-roberta", "camembert")

_SHARED = """
    vocab_size hidden_size num_hidden_layers num_attention_heads intermediate_size hidden_act
    hidden_dropout_prob attention_probs_dropout_prob initializer_range layer_norm_eps pad_token_id
    """.split()  # noqa: SIM905
_RENAMED = {
    "roberta.": "bert.",
    "lm_head.dense.": "cls.predictions.transform.dense.",
    "lm_head.layer_norm.": "cls.predictions.transform.LayerNorm.",
    "lm_head.bias": "cls.predictions.bias",
}


def bert_config(config: Any) -> BertConfig:
    positions = config.max_position_embeddings - _first_position(config)
    shared = {name: getattr(config, name) for name in _SHARED}
    return BertConfig(**shared, max_position_embeddings=positions, type_vocab_size=2)


def bert_weights(source: str, config: Any) -> dict[str, Tensor]:
    """Return the weights that the checkpoint has. Its one token type serves for both of BERT's."""
    loaded: Any = AutoModelForMaskedLM.from_pretrained(
        source, config=config, trust_remote_code=False, output_loading_info=True
    )
    model, report = loaded
    weights = {
        new + name.removeprefix(old): weight.float()
        for name, weight in model.state_dict().items()
        for old, new in _RENAMED.items()
        if name.startswith(old) and name not in report["missing_keys"]
    }
    positions, types = (
        f"bert.embeddings.{own}_embeddings.weight" for own in ("position", "token_type")
    )
    weights[positions] = weights[positions][_first_position(model.config) :].clone()
    weights[types] = weights[types][[0, 0]]
    return weights


def _first_position(config: Any) -> int:
    return int(config.pad_token_id) + 1
