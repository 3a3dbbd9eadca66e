"""What the Numba kernels stand on: SIMD vectors, random numbers and aligned tables."""
