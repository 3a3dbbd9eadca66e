"""Building blocks of the Numba kernels: SIMD vectors, random numbers and aligned tables."""
