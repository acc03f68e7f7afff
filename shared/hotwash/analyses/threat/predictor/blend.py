"""A linear model, a Gaussian process and trees, added together and served by one kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import factorial
from typing import Any, Self

import numpy as np
from numba import njit

from hotwash.learning.encoder import BLANK, NUMBER, Dense
from hotwash.learning.gaussian_process.predictor import Process
from hotwash.learning.kernels import inner_kernel
from hotwash.learning.model import part, prefixed, require
from hotwash.learning.trees.predictor import Trees
from hotwash.learning.trees.subtrees import add_trees
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.features import Feature

_VECTOR, _CELLS = 32, 1 << 17
_TAYLOR = tuple(1 / factorial(power) for power in range(9, -1, -1))


@dataclass(frozen=True, eq=False)
class Blend:
    features: list[Feature]
    trees: Trees
    """Their base is the whole blend's intercept."""
    slopes: FloatArray | None = None
    """The linear model, with one slope for each `Dense` column."""
    process: Process | None = None
    """It has one output, and a mean of 0."""

    def __call__(self, matrix: FloatArray) -> FloatArray:
        """The values that `blend_rows` gives, to within rounding, with no kernel to prepare."""
        sums = (
            self.trees(matrix)
            if len(self.trees)
            else np.full(len(matrix), self.trees.base[0], float)
        )
        if self.process or self.slopes is not None:
            widen = Dense(self.features)
            step = 1 + _CELLS // len(widen)
            for start in range(0, len(matrix), step):
                dense, block = widen(matrix[start : start + step]), sums[start : start + step]
                block += 0.0 if self.slopes is None else dense @ self.slopes
                block += self.process(dense)[:, 0] if self.process else 0.0
        return sums

    @classmethod
    def weighted(cls, parts: Sequence["Blend"], weights: Sequence[float]) -> Self:
        """The weighted sum of blends, of which one at most has a process."""
        pairs = list(zip(parts, weights, strict=True))
        slopes = [weight * blend.slopes for blend, weight in pairs if blend.slopes is not None]
        process = None
        for blend, weight in pairs:
            if blend.process:
                process = replace(blend.process, weights=weight * blend.process.weights)
        trees = Trees.joined([blend.trees.scaled(weight) for blend, weight in pairs])
        return cls(parts[0].features, trees, np.sum(slopes, axis=0) if slopes else None, process)

    @cached_property
    def packed(self) -> tuple[Any, ...]:
        """The arrays that `blend_rows` takes. Points of no weight fill the last vector."""
        dense = Dense(self.features if self.process or self.slopes is not None else [])
        zeros = np.zeros(len(dense))
        scales, points = zeros, np.zeros((len(dense) + 2, 0))
        if self.process:
            scales, scaled = np.sqrt(5) * self.process.scales, np.sqrt(5) * self.process.points.T
            points = np.vstack([-2 * scaled, (scaled**2).sum(axis=0), self.process.weights.T])
            points = np.pad(points, [(0, 0), (0, -points.shape[1] % _VECTOR)])
        slopes = zeros if self.slopes is None else self.slopes
        columns = [dense.owners, dense.codes, dense.mean, 1 / dense.std, slopes, scales]
        return self.trees.packed, np.column_stack(columns), np.ascontiguousarray(points)

    def arrays(self) -> dict[str, Array]:
        arrays = prefixed("trees", self.trees.arrays())
        if self.process:
            arrays |= prefixed("process", self.process.arrays())
        return arrays if self.slopes is None else arrays | {"slopes": self.slopes}

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], features: list[Feature]) -> Self:
        width, slopes, process = len(Dense(features)), arrays.get("slopes"), part("process", arrays)
        if slopes is not None:
            slopes = slopes.astype(np.float64)
            require(
                slopes.shape == (width,) and np.isfinite(slopes).all(), "its slopes are damaged"
            )
        trees = Trees.restore(part("trees", arrays), len(features))
        return cls(features, trees, slopes, Process.restore(process, width, 1) if process else None)


@inner_kernel
def blend_rows(matrix: Any, packed: Any, steps: int) -> Any:
    """The rows are paths of `steps` rows each, whose ends depend on no other row.

    A row's squared distance to a point is |row|² + |point|² − 2 row·point. So only the columns that
    differ from those of the step before cost time, or at a path's end those that are not 0.
    """
    trees, columns, points = packed
    sums, partial, width = add_trees(matrix, trees), np.empty(points.shape[1]), len(columns)
    before, changes, changed = np.empty(width), np.empty(width + 3), np.empty(width + 3, np.uintp)
    for row in range(len(matrix) if width else 0):
        afresh = row % steps == 0 or row % steps == steps - 1
        for point in range(len(partial) if afresh else 0):
            partial[point] = points[width, point]
        total, own, count = sums[row], 0.0, np.uintp(0)
        for index in range(width):
            value, code = matrix[row, np.uintp(columns[index, 0])], columns[index, 1]
            if code == NUMBER:
                value = 0.0 if np.isnan(value) else (value - columns[index, 2]) * columns[index, 3]
            else:
                value = np.float64(np.isnan(value) if code == BLANK else value == code)
            total += columns[index, 4] * value
            value *= columns[index, 5]
            changes[count], changed[count] = value - (0.0 if afresh else before[index]), index
            count, own = count + np.uintp(changes[count] != 0), own + value * value
            before[index] = value
        for spare in range(count, count + np.uintp(3)):
            changes[spare], changed[spare] = 0.0, 0
        for first in range(0, np.intp(count), 4):
            _add_four(partial, points, changed, changes, first)
        sums[row] = total + _weighted_matern(partial, own, points)
    return sums


@njit(no_cpython_wrapper=True, fastmath={"contract"})
def _add_four(partial: Any, points: Any, changed: Any, changes: Any, first: int) -> None:
    """Four columns in each pass load and store the sums a quarter as often."""
    i, j, k, m = changed[first], changed[first + 1], changed[first + 2], changed[first + 3]
    a, b, c, d = changes[first], changes[first + 1], changes[first + 2], changes[first + 3]
    for at in range(len(partial)):
        partial[at] += a * points[i, at] + b * points[j, at] + c * points[k, at] + d * points[m, at]


@njit(no_cpython_wrapper=True, error_model="numpy", fastmath={"reassoc", "contract", "nnan", "nsz"})
def _weighted_matern(partial: Any, own: float, points: Any) -> float:
    """The library's `exp` takes one number at a time; a series, squared 8 times, takes vectors."""
    total, last = 0.0, len(points) - 1
    for point in range(len(partial)):
        r = min(np.sqrt(abs(partial[point] + own)), 50.0)
        decay = 0.0
        for term in _TAYLOR:
            decay = decay * (r * (-1 / 256)) + term
        for _ in range(8):
            decay *= decay
        total += points[last, point] * (1.0 + r * (1.0 + r * (1 / 3))) * decay
    return total
