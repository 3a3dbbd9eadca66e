"""The step of negative sampling as two Triton kernels, with the result of `steps.py`'s.

That one writes and reads several copies of every window's vectors. Here a window
stays in registers, and its steps go straight to each row's sum.
"""

import torch
import triton
from torch import Tensor
from triton import language as tl

from wordknit.words.gpu.steps import Batch, negative_sampling_step

_VALUES_PER_WARP = 1_024
_TRIAL_WORDS, _TRIAL_RATE = 32, 0.1


class FusedNegativeSampling:
    def __init__(self, inputs: Tensor, outputs: Tensor) -> None:
        # Each table with its rows' summed steps and stiffness, which are 0 between two calls.
        self._inputs, self._outputs = (
            (table, torch.zeros_like(table), table.new_zeros(len(table)))
            for table in (inputs, outputs)
        )

    def __call__(self, windows: Batch, is_cbow: bool, rate: float, negatives: Tensor) -> Tensor:
        """Return the summed loss."""
        centres, contexts, mask = windows
        targets, inputs = torch.cat([centres[:, None], negatives], dim=1), self._inputs[0]
        losses, dim = inputs.new_empty(len(centres)), inputs.shape[1]
        rows, columns = (triton.next_power_of_2(size) for size in (targets.shape[1], dim))
        with torch.cuda.device_of(inputs):  # a new thread starts on the first GPU
            _sum_steps[(len(centres),)](
                *(*self._inputs, *self._outputs, targets, contexts, mask, losses),
                *(contexts.stride(0), mask.stride(0), rate, is_cbow),
                *(contexts.shape[1], targets.shape[1], dim, rows, columns),
                num_warps=min(max(rows * columns // _VALUES_PER_WARP, 1), 16),
            )
            for table, ids in ((self._inputs, contexts), (self._outputs, targets)):
                rows = max(_VALUES_PER_WARP // columns, 1)
                _add_damped[(triton.cdiv(ids.numel(), rows),)](
                    *(*table, ids, ids.stride(0), ids.numel(), ids.shape[1], dim, rows, columns),
                    num_warps=1,
                )
        return losses.sum()


def try_out(inputs: Tensor, window: int, negatives: int, is_cbow: bool) -> None:
    """Compile for these shapes, and raise unless this GPU and this Triton give PyTorch's result."""
    generator, dim = torch.Generator().manual_seed(0), inputs.shape[1]
    ours = (torch.randn(2, _TRIAL_WORDS, dim, generator=generator) / dim**0.5).to(inputs)
    shape = _TRIAL_WORDS, 1 + 2 * window + negatives
    ids = torch.randint(_TRIAL_WORDS, shape, generator=generator).to(inputs.device)
    centres, contexts, drawn = ids.tensor_split([1, 1 + 2 * window], dim=1)
    batch, expected = Batch(centres[:, 0], contexts, contexts <= contexts[:, :1]), ours.clone()
    FusedNegativeSampling(ours[0], ours[1])(batch, is_cbow, _TRIAL_RATE, drawn)
    negative_sampling_step(expected[0], expected[1], batch, is_cbow, _TRIAL_RATE, drawn)
    if not torch.allclose(ours, expected, atol=1e-3):
        raise ArithmeticError("its kernels give a wrong result on this GPU.")


@triton.jit(
    do_not_specialize=["context_stride", "mask_stride"],
    do_not_specialize_on_alignment=["contexts", "mask"],
)
def _sum_steps(
    inputs: tl.tensor,
    input_steps: tl.tensor,
    input_stiffness: tl.tensor,
    outputs: tl.tensor,
    output_steps: tl.tensor,
    output_stiffness: tl.tensor,
    targets: tl.tensor,
    contexts: tl.tensor,
    mask: tl.tensor,
    losses: tl.tensor,
    context_stride: int,
    mask_stride: int,
    rate: float,
    is_cbow: tl.constexpr,
    context_count: tl.constexpr,
    target_count: tl.constexpr,
    dim: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    """Each program takes one window. Its first target is the centre word."""
    window = tl.program_id(0).to(tl.int64)
    contexts, mask = contexts + window * context_stride, mask + window * mask_stride
    targets += window * target_count
    slots, columns = tl.arange(0, tile_rows)[:, None], tl.arange(0, tile_columns)[None, :]
    centre = tl.load(targets)
    rows = tl.load(targets + slots, slots < target_count, centre)
    labels = tl.where(slots == 0, 1.0, tl.where(rows == centre, 0.0, -1.0))
    is_scored, is_column = labels != 0, columns < dim
    vectors = tl.load(outputs + rows * dim + columns, is_scored & is_column, 0.0)
    squares = tl.sum(vectors * vectors, 1, keep_dims=True)
    if is_cbow:
        hidden, count = tl.zeros((1, tile_columns), tl.float32), 0.0
        for slot in tl.static_range(context_count):
            is_near, word = tl.load(mask + slot), tl.load(contexts + slot)
            hidden += tl.load(inputs + word * dim + columns, is_near & is_column, 0.0)
            count += is_near.to(tl.float32)
        loss, moves, stiffness, move, word_stiffness = _score(
            hidden / count, vectors, squares, labels, rate
        )
    else:
        moves = tl.zeros_like(vectors)
        loss, stiffness = tl.zeros_like(squares), tl.zeros_like(squares)
    for slot in range(context_count):
        if tl.load(mask + slot):
            row = tl.load(contexts + slot)
            if not is_cbow:
                hidden = tl.load(inputs + row * dim + columns, is_column, 0.0)
                pair_loss, pair_moves, pair_stiffness, move, word_stiffness = _score(
                    hidden, vectors, squares, labels, rate
                )
                loss += pair_loss
                moves += pair_moves
                stiffness += pair_stiffness
            tl.atomic_add(input_steps + row * dim + columns, move, is_column, "relaxed")
            tl.atomic_add(input_stiffness + row, word_stiffness, sem="relaxed")
    tl.atomic_add(output_steps + rows * dim + columns, moves, is_scored & is_column, "relaxed")
    tl.atomic_add(output_stiffness + rows, stiffness, is_scored, "relaxed")
    tl.store(losses + window, tl.sum(loss))


@triton.jit
def _score(
    hidden: tl.tensor, vectors: tl.tensor, squares: tl.tensor, labels: tl.tensor, rate: float
) -> tuple[tl.tensor, ...]:
    """Return the targets' losses, moves and stiffness, then the hidden vector's last two."""
    margins = labels * tl.sum(vectors * hidden, 1, keep_dims=True)
    small, counts = tl.exp(-tl.abs(margins)), tl.abs(labels)
    curvatures = rate * counts * tl.where(margins > 0, small, 1.0) / (1 + small)
    steps = labels * curvatures
    return (
        counts * (tl.log(1 + small) + tl.where(margins > 0, 0.0, -margins)),
        steps * hidden,
        curvatures * tl.sum(hidden * hidden),
        tl.sum(steps * vectors, 0, keep_dims=True),
        tl.sum(curvatures * squares),
    )


@triton.jit(do_not_specialize=["stride", "count"], do_not_specialize_on_alignment=["ids"])
def _add_damped(
    table: tl.tensor,
    steps: tl.tensor,
    stiffness: tl.tensor,
    ids: tl.tensor,
    stride: int,
    count: int,
    width: tl.constexpr,
    dim: tl.constexpr,
    tile_rows: tl.constexpr,
    tile_columns: tl.constexpr,
) -> None:
    """A row may be among `ids` many times. Whoever first takes its stiffness moves it."""
    slots = tl.program_id(0).to(tl.int64) * tile_rows + tl.arange(0, tile_rows)[:, None]
    columns, is_slot = tl.arange(0, tile_columns)[None, :], slots < count
    rows = tl.load(ids + slots // width * stride + slots % width, is_slot, 0)
    bits = stiffness.to(tl.pointer_type(tl.int32))  # Triton's interpreter exchanges no floats
    summed = tl.atomic_xchg(bits + rows, 0, is_slot, "relaxed").to(tl.float32, bitcast=True)
    at, is_ours = rows * dim + columns, is_slot & (summed != 0) & (columns < dim)
    moves = tl.load(steps + at, is_ours) / tl.maximum(summed, 1.0)
    tl.store(table + at, tl.load(table + at, is_ours) + moves, is_ours)
    tl.store(steps + at, 0.0, is_ours)
