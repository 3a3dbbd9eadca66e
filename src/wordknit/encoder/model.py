"""A trained encoder: raw text in, vectors out. And its saved form."""

from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import PreTrainedTokenizerFast

from wordknit.encoder.base import quiet_transformers
from wordknit.encoder.config import WordknitErnieConfig
from wordknit.encoder.inputs import InputMaker
from wordknit.encoder.network import WordknitErnieModel, WordknitErniePreTrainedModel
from wordknit.linking.linker import Linker, Mention
from wordknit.vectors import Vectors

Network = TypeVar("Network", bound=WordknitErniePreTrainedModel)

_SPECIAL_TOKENS = 2
_WINDOWS_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class Encoding:
    pieces: list[str]  # the subwords of the text, without [CLS] and [SEP]
    spans: list[tuple[int, int]] = field(repr=False)  # each piece's characters in the text
    tokens: NDArray[np.float32] = field(repr=False)  # a row for each piece
    mentions: list[Mention]
    entities: NDArray[np.float32] = field(repr=False)  # a row for each mention
    sentence: NDArray[np.float32] = field(repr=False)  # the mean of all tokens, special ones too


class Encoder:
    def __init__(self, network: WordknitErnieModel, maker: InputMaker) -> None:
        self.network, self.maker = network, maker

    @torch.inference_mode()
    def encode(self, text: str) -> Encoding:
        """Encode all of `text`. What exceeds the model's window is cut into several."""
        linked = self.maker.read(text)
        windows = linked.windows(self.network.config.max_position_embeddings - _SPECIAL_TOKENS)
        tokens, entities, sums, count = [], [], [], 0
        while some := list(islice(windows, _WINDOWS_AT_ONCE)):
            batch = self.maker.pad([[window] for window in some])
            output = self.network(**batch.tensors(self.maker.table))
            states = output.last_hidden_state.numpy()
            tokens.append(states[batch.is_text])
            entities.append(output.entity_hidden_state.numpy()[batch.entity_mask])
            sums.append(states[batch.attention_mask].sum(axis=0))
            count += int(batch.attention_mask.sum())
        return Encoding(
            linked.pieces,
            linked.spans,
            np.concatenate(tokens),
            linked.mentions,
            np.concatenate(entities),
            np.sum(sums, axis=0) / count,
        )


def save_network(network: WordknitErniePreTrainedModel, tokenizer: Any, folder: Path) -> None:
    with quiet_transformers():
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


def load_network(
    kind: type[Network], folder: Path, linker: Linker | None, table: Vectors
) -> tuple[Network, InputMaker]:
    """Load by class, not through the Auto classes, so that the folder cannot name code to run."""
    with quiet_transformers():
        config = WordknitErnieConfig.from_json_file(folder / "config.json")
        loaded: Any = kind.from_pretrained(
            folder,
            config=config,
            use_safetensors=True,
            attn_implementation="sdpa",
            output_loading_info=True,
        )
        tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    network, report = loaded
    if report["missing_keys"]:
        raise ValueError(f"{len(report['missing_keys'])} weights are missing")
    return network.eval(), InputMaker(tokenizer, linker, table, config.pair_separators)
