"""The hot loops, in the subset of Python that `peafly.machine` compiles with Numba.

A function marked `@kernel` can be called from Python; the others serve kernels. All take flat
arrays, and neither allocate nor raise: the caller owns the memory and vouches for its size. Every
integer is 64 bits wide and signed, whatever the array it came from, and an index is never negative.
"""
