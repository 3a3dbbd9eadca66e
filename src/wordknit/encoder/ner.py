"""Named entity recognition (NER) with any Hugging Face model for it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import torch
from transformers import pipeline

from wordknit.encoder.saving import quiet_transformers
from wordknit.errors import SettingsError, first_line
from wordknit.progress import Bar
from wordknit.runtime.devices import torch_run
from wordknit.text.characters import is_chinese
from wordknit.text.sentences import pieces

_PIECE = 800  # characters; a Chinese one is a token by itself
_CHINESE_PIECE = 400
_PIECES_SORTED_TOGETHER = 256
_BATCH = 8
_LOWEST_SCORE = 0.7
_NO_NAMES = ("DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL")


def recognised_names(
    model: str, texts: Iterable[str], characters: int, device: str, threads: int
) -> Counter[str]:
    names = Counter[str]()
    with torch_run(device, threads, seed=0) as torch_device, quiet_transformers():
        recognise = _load(model, torch_device)
        with Bar("extract: recognising names", "characters", characters) as bar:
            for batch in _batches(texts):
                for text, found in zip(batch, recognise(batch), strict=True):
                    names.update(
                        " ".join(text[entity["start"] : entity["end"]].split())
                        for entity in found
                        if entity["score"] >= _LOWEST_SCORE
                        and entity["entity_group"] not in _NO_NAMES
                    )
                bar.advance(sum(map(len, batch)))
    return names


def _load(model: str, device: torch.device) -> Any:
    try:
        recognise: Any = pipeline(
            "token-classification",
            model,
            device=device,
            aggregation_strategy="first",
            batch_size=_BATCH,
            trust_remote_code=False,
        )
    except Exception as error:  # the hub, the parsers and the weight loaders each have their own
        raise _unusable(model, first_line(error)) from error
    config, tokenizer = recognise.model.config, recognise.tokenizer
    if "O" not in config.id2label.values():
        raise _unusable(model, "It has no labels for named entities.")
    window = getattr(config, "max_position_embeddings", tokenizer.model_max_length)
    tokenizer.model_max_length = min(tokenizer.model_max_length, window)  # some state none
    return lambda texts: recognise(texts, stride=tokenizer.model_max_length // 8)


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield pieces in order of length, so that little of a batch is padding."""
    cut = (pieces(text, _CHINESE_PIECE if is_chinese(text[:_PIECE]) else _PIECE) for text in texts)
    waiting = filter(str.strip, chain.from_iterable(cut))
    while batch := sorted(islice(waiting, _PIECES_SORTED_TOGETHER), key=len):
        yield batch


def _unusable(model: str, reason: str) -> SettingsError:
    return SettingsError(
        f"Cannot use the model {model!r}. {reason}\n"
        "Give a NER model on the Hugging Face hub, such as dslim/bert-base-NER, or a folder that "
        "holds one. Leave out --model to find names without."
    )
