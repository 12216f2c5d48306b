"""Workers, BLAS's threads, and Dask."""
