"""Masking tokens and entities for the network to predict.

Tokens are masked as in BERT, or in whole words, phrases and mentions: the knowledge masking of
Baidu's ERNIE (Sun et al., 2019). Entities are masked as for dEA (Zhang et al., 2019).
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wordknit.encoder.models.heads import IGNORED
from wordknit.inference.inputs import (
    IN_MENTION,
    STARTS_MENTION,
    STARTS_WORD,
    Batch,
    InputProcessor,
)
from wordknit.settings.encoder import Masking
from wordknit.text.phrases import Lexicon

PREDICTED_TOKENS = 0.15
MASKED_OF_PREDICTED, RANDOM_OF_PREDICTED = 0.8, 0.1
REPLACED_ENTITIES, REMOVED_ENTITIES = 0.05, 0.15

_STAGES: tuple[Masking, ...] = ("word", "phrase", "entity")
_FAVOURED_SHARE = 0.5  # of the predicted tokens, for phrases and mentions
_HIGHEST_CHANCE = 0.5  # so that even a rare mention is often seen


class Units(NamedTuple):
    """What is masked as one. A word outside the phrases and mentions is a unit too."""

    masking: Masking = "token"
    phrases: Lexicon | None = None

    def at(self, share_done: float) -> "Units":
        if self.masking != "staged":
            return self
        return self._replace(masking=_STAGES[int(share_done * len(_STAGES))])

    def of(self, batch: Batch) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Return for each token where its unit starts, and whether that is a phrase or a mention.

        Both count through the rows of the batch laid end to end.
        """
        marks, is_text = batch.marks.ravel(), batch.is_text.ravel()
        starts = (marks & STARTS_WORD > 0) | (self.masking == "token")
        is_favoured = (marks & IN_MENTION > 0) & (self.masking in ("entity", "mixed"))
        starts = np.where(is_favoured, marks & STARTS_MENTION > 0, starts | np.roll(is_favoured, 1))
        starts |= ~is_text | ~np.roll(is_text, 1)
        if self.phrases and self.masking in ("phrase", "mixed"):
            ids = np.where(is_text, batch.input_ids.ravel(), -1).astype(np.int32)
            for start, stop, _ in zip(*self.phrases.find(ids), strict=True):
                if starts[start] and starts[stop] and not is_favoured[start:stop].any():
                    starts[start + 1 : stop], is_favoured[start:stop] = False, True
        return np.flatnonzero(starts)[starts.cumsum() - 1], is_favoured


TOKENS = Units()


def masked_tensors(
    batch: Batch, processor: InputProcessor, generator: np.random.Generator, units: Units = TOKENS
) -> dict[str, Tensor]:
    """Return all of the pretraining model's arguments but the next-sentence label."""
    input_ids, labels = _mask_tokens(batch, processor, generator, units)
    batch = replace(batch, input_ids=input_ids)
    wanted: dict[str, NDArray[Any]] = {"labels": labels}
    if processor.table is not None:
        rows, has_entity = batch.entity_rows, batch.entity_mask
        candidates, choices = np.unique(rows[has_entity], return_inverse=True)
        wanted["entity_candidates"] = processor.table.matrix[candidates]
        wanted["entity_labels"] = np.full_like(rows, IGNORED)
        wanted["entity_labels"][has_entity] = choices
        fate = generator.random(rows.shape)
        random_rows = generator.integers(len(processor.table), size=fate.shape)
        batch = replace(
            batch,
            entity_rows=np.where(fate < REPLACED_ENTITIES, random_rows, rows),
            entity_mask=has_entity & (fate < 1 - REMOVED_ENTITIES),
        )
    targets = {name: torch.from_numpy(array) for name, array in wanted.items()}
    return batch.tensors(processor.table) | targets


def _mask_tokens(
    batch: Batch, processor: InputProcessor, generator: np.random.Generator, units: Units
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """A unit's tokens all take the draws of its first."""
    shape = batch.input_ids.shape
    firsts, is_favoured = (array.reshape(shape) for array in units.of(batch))
    choice, fate = (generator.random(shape).ravel()[firsts] for _ in range(2))
    favoured, others = _chances(is_favoured.sum() / max(batch.is_text.sum(), 1))
    predicted = batch.is_text & (choice < np.where(is_favoured, favoured, others))
    disguised = np.select(
        [fate < MASKED_OF_PREDICTED, fate < MASKED_OF_PREDICTED + RANDOM_OF_PREDICTED],
        [processor.tokenizer.mask_token_id, generator.choice(processor.ordinary_ids, shape)],
        batch.input_ids,
    )
    labels = np.where(predicted, batch.input_ids, IGNORED)
    return np.where(predicted, disguised, batch.input_ids), labels


def _chances(favoured_share: float) -> tuple[float, float]:
    """Return the chance of a phrase or mention and that of a word. Together they make 15%."""
    if not 0 < favoured_share < _FAVOURED_SHARE:
        return PREDICTED_TOKENS, PREDICTED_TOKENS
    favoured = min(_FAVOURED_SHARE * PREDICTED_TOKENS / favoured_share, _HIGHEST_CHANCE)
    return favoured, (PREDICTED_TOKENS - favoured * favoured_share) / (1 - favoured_share)
