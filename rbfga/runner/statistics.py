"""Medians, their intervals, and paired tests. A failed run has an infinite error, so it ranks last."""

from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom, chi2, rankdata, studentized_range, wilcoxon

LEVEL = 0.05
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


def holm(p_values: Any) -> np.ndarray:
    """Corrected, so that the chance of any false verdict among them all stays below the level."""
    p = np.asarray(p_values, float)
    order, corrected = np.argsort(p), np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)


def friedman_test(ranks: np.ndarray) -> tuple[float, float]:
    """For ranks of (problems, methods): Friedman's p, and Nemenyi's critical difference between two mean ranks.

    SciPy's test needs three methods; this is its statistic, ties included, for two as well.
    """
    problems, methods = ranks.shape
    centred = ranks - (methods + 1) / 2
    statistic = (methods - 1) * np.square(centred.sum(axis=0)).sum() / (np.square(centred).sum() or 1)
    width = studentized_range.ppf(1 - LEVEL, methods, np.inf) * np.sqrt(methods * (methods + 1) / (12 * problems))
    return float(chi2.sf(statistic, methods - 1)), float(width)
