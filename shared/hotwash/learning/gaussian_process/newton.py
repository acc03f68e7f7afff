"""A damped Newton search for the maximum of a log likelihood that is costly to evaluate.

It is the Levenberg-Marquardt scheme within bounds: the damping follows how well the quadratic model
predicted the last step's gain. SciPy's L-BFGS-B cannot use the curvature, which here costs little
beyond the gradient, and so it needs nearly twice the factorisations to reach the same evidence.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hotwash.schemas.arrays import BoolArray, FloatArray

# The longest step in any parameter. On a flat likelihood an undamped step would overshoot.
MAX_STEP = 2.5
# Keeps the damped curvature invertible in a parameter that has neither gradient nor curvature.
MIN_DAMPING = 0.05
# A step that gains less than this share of what was predicted shortens the next one, and one that
# gains more than the second share lengthens it. They are the usual ones of trust-region methods.
POOR_AGREEMENT = 0.25
GOOD_AGREEMENT = 0.75
# A step that is predicted to gain less than this share of the tolerance is not worth evaluating.
NEGLIGIBLE_GAIN = 0.2


class Derivatives(NamedTuple):
    gradient: FloatArray
    curvature: FloatArray
    """A positive semi-definite approximation to minus the Hessian."""


type Objective = Callable[[FloatArray], tuple[float, Callable[[], Derivatives]]]
"""Gives the value at a point, and a way to get the derivatives should the search go on from it."""


def maximise(
    objective: Objective,
    start: FloatArray,
    bounds: FloatArray,
    max_steps: int,
    tolerance: float = 0.5,
) -> FloatArray:
    """The best point that the search reaches.

    Args:
        objective: What to maximise.
        start: The first point.
        bounds: A row for each parameter, with its lowest and highest value.
        max_steps: The most steps to try, counting those that are rejected.
        tolerance: The search ends with a step that gains less. The default is what moving one
            standard error from the maximum costs in log likelihood.
    """
    low, high = bounds.T
    point = start.clip(low, high)
    radius = MAX_STEP
    value, differentiate = objective(point)
    derivatives: Derivatives | None = None
    for _ in range(max_steps):
        if derivatives is None:
            derivatives = differentiate()
        gradient, curvature = derivatives
        free = np.where(gradient > 0, point < high, point > low)
        step = (point + _damped_step(derivatives, free, radius)).clip(low, high) - point
        predicted_gain = gradient @ step - step @ curvature @ step / 2
        if 0 <= predicted_gain < NEGLIGIBLE_GAIN * tolerance:
            break

        new_value, differentiate = objective(point + step)
        gain = new_value - value
        if not gain > max(POOR_AGREEMENT * predicted_gain, 0):
            radius /= 3
        elif gain > GOOD_AGREEMENT * predicted_gain:
            radius = min(2 * radius, MAX_STEP)
        if gain > 0:
            point = point + step
            value = new_value
            derivatives = None
            if max(gain, predicted_gain) < tolerance:
                break
    return point


def _damped_step(derivatives: Derivatives, free: BoolArray, radius: float) -> FloatArray:
    """Newton's step in the `free` parameters, none of which moves further than `radius`.

    Each parameter is damped by its own gradient. So one with no curvature moves by about `radius`,
    and the damping fades near the maximum.
    """
    gradient, curvature = derivatives
    damped = curvature + np.diag((np.abs(gradient) + MIN_DAMPING) / radius)
    step = np.zeros(len(gradient))
    step[free] = np.linalg.solve(damped[np.ix_(free, free)], gradient[free])
    return step.clip(-radius, radius)
