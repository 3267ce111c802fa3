"""The result's transform and its intervals, against SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dal.surrogates.transform import Transform


@given(st.sampled_from([0.0, 0.25, 0.5]), st.sampled_from([-2.0, 3.0]), st.integers(-400, 400))
def test_it_is_box_cox_inside_and_has_an_inverse_and_a_slope_everywhere(power, scale, tenths):
    y = tenths / 10 + 0.01
    transform = Transform(power, origin=1.0, scale=scale, nearest=0.1, farthest=5.0)
    y, distance = np.array([y]), (y - 1) / scale
    if 0.1 <= distance <= 5:
        assert transform(y) == pytest.approx(np.sign(scale) * stats.boxcox(distance, power))
    assert transform.inverse(transform(y)) == pytest.approx(y, abs=1e-9)
    rise = (transform(y + 1e-6) - transform(y - 1e-6)) / 2e-6
    assert rise == pytest.approx(transform.slope(y), rel=1e-4)


@pytest.mark.parametrize("deviation", [0.05, 0.3, 0.6, 1.0, 2.5])
@pytest.mark.parametrize("logarithm", [False, True])
def test_an_interval_holds_nine_tenths_and_stays_within_the_bounds(deviation, logarithm):
    transform = Transform(0.0, 0.0, 1.0, 1e-9, 1e9, low=0.0) if logarithm else Transform(high=1.0)
    (centre,), (half,) = transform.interval(np.zeros(1), np.array([1.645 * deviation]), 0.9)
    values = transform.inverse(stats.norm.ppf((np.arange(4000) + 0.5) / 4000, scale=deviation))
    assert 0.89 < np.mean(np.abs(values - centre) <= half + 1e-12) < 0.955
    assert transform.low <= centre - half and centre + half <= transform.high
