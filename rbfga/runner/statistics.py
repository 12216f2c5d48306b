"""Medians, their intervals, and paired tests. A failed run has an infinite error, so it ranks last."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom, rankdata, wilcoxon

TINY, HUGE = 1e-150, 1e150  # stand-ins for no error and for failure, whose ratios are finite


class Interval(NamedTuple):
    median: Any
    low: Any
    high: Any


class Paired(NamedTuple):
    ratio: float  # the median of error / reference
    effect: float  # the rank-biserial correlation: +1 if always below the reference, -1 if always above
    p: float  # Wilcoxon's two-sided signed-rank test, on the logarithms of the ratios


def median_interval(values: Any) -> Interval:
    """Along the first axis: the median, and order statistics that hold the true median with 95% confidence or more.

    With fewer than six values there are none, and the interval is their range.
    """
    ordered = np.sort(np.asarray(values, float), axis=0)
    rank = max(int(binom.ppf(0.025, len(ordered), 0.5)), 1)
    return Interval(np.median(ordered, axis=0), ordered[rank - 1], ordered[-rank])


def error_ratios(errors: Any, reference: Any) -> np.ndarray:
    """Two exact fits tie, and so do two failures."""
    return np.clip(np.asarray(errors, float), TINY, HUGE) / np.clip(np.asarray(reference, float), TINY, HUGE)


def paired_test(errors: Any, reference: Any) -> Paired:
    """Compare errors with a reference's errors on the same seeds, or on the same problems."""
    logs = np.log(error_ratios(errors, reference))
    untied = logs[logs != 0]
    if not len(untied):
        return Paired(1.0, 0.0, 1.0)
    ranks = rankdata(np.abs(untied))
    effect = -(ranks * np.sign(untied)).sum() / ranks.sum()
    # SciPy's default would permute slowly wherever there are ties; the exact test is then a little cautious.
    p = wilcoxon(untied, method="exact" if len(untied) <= 50 else "asymptotic").pvalue
    middle = np.median(logs)
    return Paired(
        float(np.exp(middle)) if abs(middle) < 100 else np.inf if middle > 0 else 0.0, float(effect), float(p)
    )
