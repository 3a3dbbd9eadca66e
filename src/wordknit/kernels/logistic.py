"""The logistic loss and its slope, a vector at a time, to about seven digits."""

import math

from wordknit.kernels.jit import inlined
from wordknit.kernels.simd import Vector, absolute, fma, power_of_two, rounded, select_less, splat

_LN_2 = math.log(2)
# Beyond this the slope is under 1e-13. Cutting it off keeps slow subnormal numbers out.
_LARGEST_EXPONENT = 30.0


@inlined
def logistic_loss(margin: Vector) -> tuple[Vector, Vector]:
    """Return -log σ(margin), and σ(-margin), the rate at which it falls."""
    zero, one = splat(0), splat(1)
    size = absolute(margin)
    limit = splat(_LARGEST_EXPONENT)
    decay = exp(zero - select_less(size, limit, size, limit))
    loss = _log_one_plus(decay) - select_less(margin, zero, margin, zero)
    return loss, select_less(margin, zero, one, decay) / (one + decay)


@inlined
def exp(x: Vector) -> Vector:
    """Split off a power of two, and take the Taylor series of the small remainder."""
    exponent = rounded(x * splat(1 / _LN_2))
    rest = fma(exponent, splat(-_LN_2), x)
    series = fma(splat(1 / 720), rest, splat(1 / 120))
    series = fma(fma(series, rest, splat(1 / 24)), rest, splat(1 / 6))
    series = fma(fma(series, rest, splat(1 / 2)), rest, splat(1))
    return fma(series, rest, splat(1)) * power_of_two(exponent)


@inlined
def _log_one_plus(x: Vector) -> Vector:
    """For x in [0, 1], by the series of 2 artanh(x / (2 + x))."""
    ratio = x / (splat(2) + x)
    square = ratio * ratio
    series = fma(fma(splat(2 / 11), square, splat(2 / 9)), square, splat(2 / 7))
    series = fma(fma(series, square, splat(2 / 5)), square, splat(2 / 3))
    return fma(series, square, splat(2)) * ratio
