"""A damped Newton search for the top of a log likelihood that is costly to evaluate."""

from collections.abc import Callable

import numpy as np

from hotwash.schemas.arrays import FloatArray

Slopes = tuple[FloatArray, FloatArray]
"""A gradient, and a positive stand-in for minus the second derivatives."""
Height = Callable[[FloatArray], tuple[float, Callable[[], Slopes]]]
"""Gives the value at a point. The slopes are asked for only where the search goes on."""

_REACH, _RIDGE = 2.5, 0.05


def climb(
    height: Height, start: FloatArray, bounds: FloatArray, steps: int, least_gain: float = 0.5
) -> FloatArray:
    """The best point that `steps` steps reach. `bounds` has a low and a high for each parameter.

    Each parameter is damped by its own slope, so one with no curvature moves by `reach`, and the
    damping fades near the top. The search ends with a step that gains less than `least_gain`.
    """
    low, high = bounds.T
    point, reach = start.clip(low, high), _REACH
    value, slopes = height(point)
    here: Slopes | None = None
    for _ in range(steps):
        gradient, curvature = here = here or slopes()
        free = np.where(gradient > 0, point < high, point > low)
        damped = curvature + np.diag((np.abs(gradient) + _RIDGE) / reach)
        step = np.zeros(len(point))
        step[free] = np.linalg.solve(damped[np.ix_(free, free)], gradient[free])
        step = (point + step.clip(-reach, reach)).clip(low, high) - point
        hoped = gradient @ step - step @ curvature @ step / 2
        if 0 <= hoped < least_gain / 5:
            break
        reached, slopes = height(point + step)
        gain = reached - value
        if not gain > max(hoped / 4, 0):
            reach /= 3
        elif gain > hoped * 3 / 4:
            reach = min(2 * reach, _REACH)
        if gain > 0:
            point, value, here = point + step, reached, None
            if max(gain, hoped) < least_gain:
                break
    return point
