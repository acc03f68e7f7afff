"""The rising curve from a model's inner value to a score."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from hotwash.jit import compiled
from hotwash.schemas.arrays import FloatArray

STRAIGHT, SQUARE, EXPONENTIAL, LOGISTIC = range(4)
_HUGE = float(np.finfo(np.float64).max)


class Link(NamedTuple):
    """score = shape(centre + spread × value) − shift.

    A negative shape is that curve turned about the origin, −shape(−x), for a long tail downward.
    """

    shape: float = STRAIGHT
    centre: float = 0.0
    spread: float = 1.0
    shift: float = 0.0
    least: float = -_HUGE
    most: float = _HUGE
    """With `least`, how far a score's inner value may go beyond those of the training rows."""
    floor: float = -_HUGE
    ceiling: float = _HUGE
    """With `floor`, the bounds of scores and intervals alike."""

    def scores(self, values: FloatArray) -> FloatArray:
        values = np.clip(values, self.least, self.most)
        return _scores(values.ravel(), np.array(self, dtype=np.float64)).reshape(values.shape)

    def values(self, scores: FloatArray) -> FloatArray:
        """The inverse of `scores`, for the shapes that training chooses among."""
        inverse = {STRAIGHT: np.positive, SQUARE: np.sqrt, EXPONENTIAL: np.log}[
            abs(int(self.shape))
        ]
        sign = -1.0 if self.shape < 0 else 1.0
        return (sign * inverse(sign * (scores + self.shift)) - self.centre) / self.spread


@compiled
def _scores(values: Any, link: Any) -> Any:
    scores = np.empty(len(values))
    for index in range(len(values)):
        scores[index] = to_score(values[index], link)
    return scores


@njit(inline="always")
def to_score(value: float, link: Any) -> float:
    sign = -1.0 if link[0] < 0 else 1.0
    shape, value = abs(link[0]), sign * (link[1] + link[2] * value)
    if shape == SQUARE:
        value = max(value, 0.0) ** 2
    elif shape == EXPONENTIAL:
        value = np.exp(value)
    elif shape == LOGISTIC:
        value = 1.0 / (1.0 + np.exp(-value))
    return min(max(sign * value - link[3], link[6]), link[7])
