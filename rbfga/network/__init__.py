"""The network: bases, design matrix, solve, derivatives and the model file. NumPy and SciPy only."""
