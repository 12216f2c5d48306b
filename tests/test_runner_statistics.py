import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import quantile_test

from rbfga.runner import median_interval, paired_test

errors = st.floats(1e-9, 1e9) | st.sampled_from([0.0, np.inf])


@pytest.mark.parametrize("count", [6, 10, 11, 25])
def test_the_interval_is_scipys(count):
    values = np.random.default_rng(count).lognormal(size=count)
    assert median_interval(values) == (np.median(values), *quantile_test(values).confidence_interval(0.95))


def test_few_values_give_their_range():
    assert median_interval([3, 1, 8]) == (3, 1, 8)


def test_paired_test_by_hand():
    assert paired_test(np.arange(1, 11) / 20, np.ones(10))[1:] == pytest.approx((1, 2 / 2**10))
    # Ranks 1 to 4, of which only rank 1 is a loss: 2 of the 16 sign patterns are as extreme, on each side.
    assert paired_test([2, 1 / 4, 1 / 16, 1 / 32], np.ones(4)) == pytest.approx((1 / 8, 0.8, 4 / 16))
    assert paired_test([0, np.inf], [0, np.inf]) == (1, 0, 1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(errors, errors), min_size=1, max_size=12))
def test_swapping_the_methods_turns_the_effect_round(pairs):
    first, second = np.array(pairs).T
    forward, backward = paired_test(first, second), paired_test(second, first)
    assert forward.effect == pytest.approx(-backward.effect) and forward.p == pytest.approx(backward.p)
    assert abs(forward.effect) <= 1 and 0 < forward.p <= 1
