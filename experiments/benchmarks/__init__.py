"""Speed, scale and trust, each figure beside its target. Run `python -m experiments.benchmarks --help`."""
