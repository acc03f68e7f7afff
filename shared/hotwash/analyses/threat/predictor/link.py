"""The inverse link function: the rising curve from a blend's value to a score."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from hotwash.jit import compiled
from hotwash.schemas.arrays import FloatArray

# The shapes of the curve. Model files hold these numbers.
IDENTITY = 0
SQUARE = 1
EXPONENTIAL = 2
LOGISTIC = 3
_INVERSES = {IDENTITY: np.positive, SQUARE: np.sqrt, EXPONENTIAL: np.log}

# A kernel gets a `Link` as an array, with its fields at these positions.
_SHAPE, _CENTRE, _SPREAD, _SHIFT, _LEAST, _MOST, _FLOOR, _CEILING = range(8)

# It stands for no bound, since a model file's JSON can't hold infinity.
_FLOAT_MAX = float(np.finfo(np.float64).max)


class Link(NamedTuple):
    """score = shape(centre + spread × value) − shift.

    A negative shape is that curve's reflection, −shape(−x), for a long tail downward.
    """

    shape: float = IDENTITY
    centre: float = 0.0
    spread: float = 1.0
    shift: float = 0.0
    least: float = -_FLOAT_MAX
    most: float = _FLOAT_MAX
    """With `least`, the bounds of a score's value, a little beyond the training rows'."""
    floor: float = -_FLOAT_MAX
    ceiling: float = _FLOAT_MAX
    """With `floor`, the bounds of scores and intervals alike."""

    def clip(self, values: FloatArray) -> FloatArray:
        """A blend's `values`, held between `least` and `most`."""
        return np.clip(values, self.least, self.most)

    def scores(self, values: FloatArray) -> FloatArray:
        """The score for each of a blend's `values`."""
        values = self.clip(values)
        return _scores(values.ravel(), np.array(self, dtype=np.float64)).reshape(values.shape)

    def values(self, scores: FloatArray) -> FloatArray:
        """The values that give these `scores`, for the shapes that training chooses among."""
        inverse = _INVERSES[abs(int(self.shape))]
        sign = -1.0 if self.shape < 0 else 1.0
        return (sign * inverse(sign * (scores + self.shift)) - self.centre) / self.spread


@compiled
def _scores(values: Any, link: Any) -> Any:
    scores = np.empty(len(values))
    for index in range(len(values)):
        scores[index] = to_score(values[index], link)
    return scores


@njit(inline="always")
def clip_value(value: float, link: Any) -> float:
    """`Link.clip` for one `value` in a kernel, with the `link` as an array."""
    return min(max(value, link[_LEAST]), link[_MOST])


@njit(inline="always")
def to_score(value: float, link: Any) -> float:
    """The score for one `value` in a kernel, with the `link` as an array. It is not clipped."""
    sign = -1.0 if link[_SHAPE] < 0 else 1.0
    shape = abs(link[_SHAPE])
    value = sign * (link[_CENTRE] + link[_SPREAD] * value)
    if shape == SQUARE:
        value = max(value, 0.0) ** 2
    elif shape == EXPONENTIAL:
        value = np.exp(value)
    elif shape == LOGISTIC:
        value = 1.0 / (1.0 + np.exp(-value))
    return min(max(sign * value - link[_SHIFT], link[_FLOOR]), link[_CEILING])
