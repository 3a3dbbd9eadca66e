"""What the tuned kernels stand on: SIMD, random numbers, aligned tables, threads and devices."""
