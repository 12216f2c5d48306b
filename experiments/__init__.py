"""The experiments behind results/. Run them with `python -m experiments NAME|all`."""
