"""Examples for next sentence prediction: pairs of segments, half of them neighbours."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wordknit.encoder.data.masking import TOKENS, Units, masked_tensors
from wordknit.encoder.data.passages import Passages
from wordknit.inference.inputs import InputProcessor, LinkedText, Segment

_MOST_HELD_OUT_PAIRS = 192
_HELD_OUT_BATCH = 8


class Pair(NamedTuple):
    first: Segment
    second: Segment
    is_random: bool = False

    def length(self) -> int:
        return len(self.first.ids) + len(self.second.ids)


class Pool(NamedTuple):
    """A shuffle buffer: the pairs that the next batches are drawn from."""

    pairs: list[Pair]
    characters: int  # of the text that they were made from


def true_pairs(text: LinkedText, room: int) -> list[Pair]:
    """Pair up neighbouring segments so that every subword is in a pair.

    Each segment takes at most half of the `room` for subwords, so any two of them fit together.
    """
    if len(text) < 2:
        return []
    segments = list(text.windows(room // 2))
    if len(segments) == 1:
        inner_starts = [start for start in text.sentence_starts if 0 < start < len(text)]
        middle = len(text) // 2
        cut = min(inner_starts, key=lambda start: abs(start - middle), default=None)
        cut = cut or text.cut_before(middle, after=0)
        segments = [text.segment(0, cut), text.segment(cut, len(text))]
    firsts = [min(first, len(segments) - 2) for first in range(0, len(segments), 2)]
    return [Pair(segments[first], segments[first + 1]) for first in firsts]


def held_out_batches(
    passages: Passages, processor: InputProcessor, max_length: int
) -> list[dict[str, Tensor]]:
    """The same for every seed, batch size and masking, so that runs can be compared."""
    generator, room = np.random.default_rng(0), max_length - processor.special_tokens(2)
    pairs = [
        pair for at in passages.held_out for pair in true_pairs(processor.read(passages[at]), room)
    ]
    some = [pairs[at] for at in generator.permutation(len(pairs))[:_MOST_HELD_OUT_PAIRS]]
    pool = Pool(with_random_seconds(some, generator), 0)
    return list(batches(pool, processor, _HELD_OUT_BATCH, generator)) if some else []


def with_random_seconds(pairs: Sequence[Pair], generator: np.random.Generator) -> list[Pair]:
    """Pass the second segments of half of the pairs round among them, so that none is lost."""
    mixed = list(pairs)
    chosen = generator.permutation(len(pairs))[: len(pairs) // 2]
    if len(chosen) > 1:
        for taker, giver in zip(chosen, np.roll(chosen, 1), strict=True):
            mixed[taker] = Pair(pairs[taker].first, pairs[giver].second, is_random=True)
    return mixed


def batches(
    pool: Pool,
    processor: InputProcessor,
    batch_size: int,
    generator: np.random.Generator,
    units: Iterator[Units] | None = None,
) -> Iterator[dict[str, Tensor]]:
    """Yield the pretraining model's arguments, for every pair of the pool once.

    A batch has pairs of about one length. Each masks the next of `units`.
    """
    by_length = sorted(
        generator.permutation(len(pool.pairs)), key=lambda at: pool.pairs[at].length()
    )
    groups = np.array_split(by_length, -(-len(by_length) // batch_size))
    for group in generator.permutation(len(groups)):
        pairs = [pool.pairs[at] for at in groups[group]]
        batch = processor.pad([(pair.first, pair.second) for pair in pairs])
        is_random = torch.tensor([pair.is_random for pair in pairs], dtype=torch.long)
        yield masked_tensors(batch, processor, generator, next(units) if units else TOKENS) | {
            "next_sentence_label": is_random
        }
