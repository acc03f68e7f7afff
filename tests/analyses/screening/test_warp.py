import numpy as np
import pytest

from hotwash.analyses.screening.predictor.warp import Warp


@pytest.mark.parametrize("straight", [0, 2, 5])
def test_a_warp_is_the_broken_line_through_its_knots(straight):
    rng = np.random.default_rng(straight)
    knots, slopes = np.sort(rng.normal(size=(5, 3))), rng.normal(size=(5, 4))
    slopes[:straight] = slopes[:straight, :1]
    dense = rng.normal(size=(50, 5))
    for column, warped in enumerate(Warp(knots, slopes)(dense).T):
        corners = np.r_[-10, knots[column], 10]
        heights = np.r_[0, np.cumsum(np.diff(corners) * slopes[column])]
        assert warped == pytest.approx(np.interp(dense[:, column], corners, heights - heights[1]))
