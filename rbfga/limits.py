"""Sizes past which rbfga refuses at once. docs/limits.md gives the reasons."""

EXACT_ROWS = 20_000
INPUTS = 2_000  # after categories are expanded
CATEGORIES = 500  # in one column
CLASSES = 500
UNITS = 4_096
DENSE_UNITS = 5_000  # that a fit chooses by itself
GRADIENT_SITES = 5_000  # rows and their derivatives together
DESIGN_RUNS = 10_000  # in a first design
SUGGESTED_RUNS = 500  # in one batch after that
EVALUATIONS = 5_000  # by `minimize`
MODEL_FILE_BYTES = 256 * 2**20
