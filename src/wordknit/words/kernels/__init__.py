"""The SGD steps of Skip-Gram, CBOW and the full softmax, as SIMD kernels for the CPU."""
