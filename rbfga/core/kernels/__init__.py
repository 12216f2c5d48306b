"""The compiled hot path: the design matrix, the Gram matrix and the backward pass.

`calls` is the way in, and counts the work. Numba is imported at the first call, never with this package.
"""
