"""Turns the kernels into machine code once, and runs that code without importing numba."""
