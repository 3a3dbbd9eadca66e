"""Hiding tokens and entities for the network to predict."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from wordknit.encoder.heads import IGNORED
from wordknit.encoder.inputs import Batch, InputMaker

PREDICTED_TOKENS = 0.15
MASKED_OF_PREDICTED, RANDOM_OF_PREDICTED = 0.8, 0.1
REPLACED_ENTITIES, REMOVED_ENTITIES = 0.05, 0.15


def masked_tensors(
    batch: Batch, maker: InputMaker, generator: np.random.Generator
) -> dict[str, Tensor]:
    """Return all of the pretraining model's arguments but the next-sentence label."""
    input_ids, labels = _mask_tokens(batch, maker, generator)
    candidates, choices = np.unique(batch.entity_rows[batch.entity_mask], return_inverse=True)
    entity_labels = np.full_like(batch.entity_rows, IGNORED)
    entity_labels[batch.entity_mask] = choices

    fate = generator.random(batch.entity_rows.shape)
    random_rows = generator.integers(len(maker.table), size=fate.shape)
    shown = replace(
        batch,
        input_ids=input_ids,
        entity_rows=np.where(fate < REPLACED_ENTITIES, random_rows, batch.entity_rows),
        entity_mask=batch.entity_mask & (fate < 1 - REMOVED_ENTITIES),
    )
    return shown.tensors(maker.table) | {
        "labels": torch.from_numpy(labels),
        "entity_candidates": torch.from_numpy(maker.table.matrix[candidates]),
        "entity_labels": torch.from_numpy(entity_labels),
    }


def _mask_tokens(
    batch: Batch, maker: InputMaker, generator: np.random.Generator
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    shape = batch.input_ids.shape
    predicted = batch.is_text & (generator.random(shape) < PREDICTED_TOKENS)
    fate = generator.random(shape)
    disguised = np.select(
        [fate < MASKED_OF_PREDICTED, fate < MASKED_OF_PREDICTED + RANDOM_OF_PREDICTED],
        [maker.tokenizer.mask_token_id, generator.choice(maker.ordinary_ids, shape)],
        batch.input_ids,
    )
    labels = np.where(predicted, batch.input_ids, IGNORED)
    return np.where(predicted, disguised, batch.input_ids), labels
