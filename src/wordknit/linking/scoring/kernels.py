"""A perceptron's layers. Unlike BLAS, these give a row the same bits in a batch of any size."""

import numpy as np

from wordknit.kernels.jit import kernel
from wordknit.nearest import Matrix, Rows


def affine(inputs: Matrix, weight: Matrix, bias: Matrix) -> Matrix:
    """Return `inputs @ weight + bias`."""
    if (inputs.shape[1], len(bias)) != weight.shape:
        raise ValueError(f"A layer of {weight.shape} got {inputs.shape[1]} features.")
    outputs = np.empty((len(inputs), len(bias)), np.float32)
    _affine(np.ascontiguousarray(inputs), weight, bias, np.empty(len(weight), np.intp), outputs)
    return outputs


@kernel
def _affine(inputs: Matrix, weight: Matrix, bias: Matrix, used: Rows, outputs: Matrix) -> None:
    for row in range(len(inputs)):
        count, output = 0, outputs[row]
        for column in range(len(weight)):  # most are zeros, and a branch would be mispredicted
            used[count] = column
            count += inputs[row, column] != 0
        for unit in range(len(output)):
            output[unit] = bias[unit]
        for column in used[:count]:
            value, weights = inputs[row, column], weight[column]
            for unit in range(len(output)):
                output[unit] += value * weights[unit]


@kernel
def add_tokens(projections: Matrix, firsts: Rows, lasts: Rows, outputs: Matrix) -> None:
    """Add to each span's row what its tokens give. `projections` is by token, slot and unit."""
    for span in range(len(outputs)):
        first, last, output = firsts[span], lasts[span], outputs[span]
        before, opening = projections[first - 1, 0], projections[first, 1]
        closing, after = projections[last, 2], projections[last + 1, 3]
        for unit in range(len(output)):
            output[unit] += before[unit] + opening[unit] + closing[unit] + after[unit]
        share = np.float32(1 / (last - first + 1))
        for token in range(first, last + 1):
            inside = projections[token, 4]
            for unit in range(len(output)):
                output[unit] += share * inside[unit]
