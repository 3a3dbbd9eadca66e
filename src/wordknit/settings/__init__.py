"""Every setting, with its default and its limits.

They live apart from the stages so that a run can check them all without importing torch or Numba.
"""
