"""A linear model, a Gaussian process and trees, added together and served by one kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import factorial
from typing import Any, Self

import numpy as np
from numba import njit

from hotwash.learning.encoder import Encoder, encode_value
from hotwash.learning.gaussian_process.matern import matern
from hotwash.learning.gaussian_process.predictor import Process
from hotwash.learning.kernels import inner_kernel
from hotwash.learning.model import part, prefixed, require
from hotwash.learning.trees.predictor import Trees
from hotwash.learning.trees.subtrees import add_trees
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.features import Feature

# The points are padded to a multiple of this, so that the vectorised loops have no scalar tail.
_VECTOR = 32
# How many entries of the dense matrix are built at a time: 1 MB, which stays in the cache.
_CELLS = 1 << 17

# The rows of `packed`'s table of columns hold these, for each dense column.
_OWNER, _CODE, _MEAN, _INVERSE_STD, _SLOPE, _SCALE = range(6)

# exp(−r) is computed as exp(−r / 2⁸), squared 8 times. Up to `_MAX_DISTANCE`, where the kernel is
# below 1e-18, that argument is under 0.2, and Taylor's series to the ninth power is enough for it.
_SQUARINGS = 8
_MAX_DISTANCE = 50.0
_TAYLOR_COEFFICIENTS = tuple(1 / factorial(power) for power in range(9, -1, -1))


@dataclass(frozen=True, eq=False)
class Blend:
    """Call it on a coded matrix, with a column for each of `features`, for each row's value."""

    features: list[Feature]
    trees: Trees
    """Their base is the whole blend's intercept."""
    slopes: FloatArray | None = None
    """The linear model, with one slope for each `Encoder` column."""
    process: Process | None = None
    """It has one output, and a mean of 0."""

    def __call__(self, matrix: FloatArray) -> FloatArray:
        """The values that `blend_rows` gives, to within rounding, with no kernel to prepare."""
        if len(self.trees):
            sums = self.trees(matrix)
        else:
            sums = np.full(len(matrix), self.trees.base[0], float)
        if self.process or self.slopes is not None:
            encoder = Encoder(self.features)
            step = 1 + _CELLS // len(encoder)
            for start in range(0, len(matrix), step):
                rows = slice(start, start + step)
                dense = encoder(matrix[rows])
                if self.slopes is not None:
                    sums[rows] += dense @ self.slopes
                if self.process:
                    sums[rows] += self.process(dense)[:, 0]
        return sums

    @classmethod
    def weighted(cls, parts: Sequence["Blend"], weights: Sequence[float]) -> Self:
        """The sum of `parts` times their `weights`. Of the parts, one at most has a process."""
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
        dense = Encoder(self.features if self.process or self.slopes is not None else [])
        zeros = np.zeros(len(dense))
        scales = zeros
        points = np.zeros((len(dense) + 2, 0))
        if self.process:
            # The Matérn 5/2 kernel takes √5 times the distance.
            scales = np.sqrt(5) * self.process.scales
            scaled = np.sqrt(5) * self.process.points.T
            points = np.vstack([-2 * scaled, (scaled**2).sum(axis=0), self.process.weights.T])
            points = np.pad(points, [(0, 0), (0, -points.shape[1] % _VECTOR)])
        slopes = zeros if self.slopes is None else self.slopes
        columns = [dense.owners, dense.codes, dense.mean, 1 / dense.std, slopes, scales]
        return self.trees.packed, np.column_stack(columns), np.ascontiguousarray(points)

    def arrays(self) -> dict[str, Array]:
        """What a model file holds of it."""
        arrays = prefixed("trees", self.trees.arrays())
        if self.process:
            arrays |= prefixed("process", self.process.arrays())
        return arrays if self.slopes is None else arrays | {"slopes": self.slopes}

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], features: list[Feature]) -> Self:
        """Rebuild it from a file's `arrays`, for a matrix of these `features`."""
        width = len(Encoder(features))
        slopes = arrays.get("slopes")
        process = part("process", arrays)
        if slopes is not None:
            slopes = slopes.astype(np.float64)
            require(
                slopes.shape == (width,) and np.isfinite(slopes).all(), "its slopes are damaged"
            )
        trees = Trees.restore(part("trees", arrays), len(features))
        return cls(features, trees, slopes, Process.restore(process, width, 1) if process else None)


@inner_kernel
def blend_rows(matrix: Any, packed: Any, steps: int) -> Any:
    """The blend's value for each row of `matrix`, from the arrays of `Blend.packed`.

    A row's squared distance to a point is |row|² + |point|² − 2 row·point. The last two terms are
    kept from row to row, so only the columns that changed cost time. That makes the paths of an
    explanation cheap, since each step changes one attribute. A path has `steps` rows. Its two ends
    are computed afresh, from the columns that are not 0, so that no other row affects them.

    `points` has a column for each point, so that every loop over them is vectorised:

        rows 0 to width − 1    −2 × the point's coordinates
        row width              |point|²
        row width + 1          the point's weight
    """
    trees, columns, points = packed
    sums = add_trees(matrix, trees)
    width = len(columns)
    partial_distances = np.empty(points.shape[1])
    previous = np.empty(width)
    # Three spare places fill the last group of four.
    changes = np.empty(width + 3)
    changed = np.empty(width + 3, np.uintp)
    for row in range(len(matrix) if width else 0):
        afresh = row % steps == 0 or row % steps == steps - 1
        for point in range(len(partial_distances) if afresh else 0):
            partial_distances[point] = points[width, point]
        total = sums[row]
        squared_norm = 0.0
        count = np.uintp(0)
        for index in range(width):
            value = encode_value(
                matrix[row, np.uintp(columns[index, _OWNER])],
                columns[index, _CODE],
                columns[index, _MEAN],
                columns[index, _INVERSE_STD],
            )
            total += columns[index, _SLOPE] * value
            value *= columns[index, _SCALE]
            squared_norm += value * value
            # Every change is written, and only a real one is counted, which needs no branch.
            changes[count] = value - (0.0 if afresh else previous[index])
            changed[count] = index
            count += np.uintp(changes[count] != 0)
            previous[index] = value
        for spare in range(count, count + np.uintp(3)):
            changes[spare] = 0.0
            changed[spare] = 0
        for first in range(0, np.intp(count), 4):
            _add_four_columns(partial_distances, points, changed, changes, first)
        sums[row] = total + _process_mean(partial_distances, squared_norm, points)
    return sums


@njit(no_cpython_wrapper=True, fastmath={"contract"})
def _add_four_columns(sums: Any, points: Any, changed: Any, changes: Any, first: int) -> None:
    """Four columns in each pass load and store the sums a quarter as often."""
    i, j, k, m = changed[first : first + 4]
    a, b, c, d = changes[first : first + 4]
    for at in range(len(sums)):
        sums[at] += a * points[i, at] + b * points[j, at] + c * points[k, at] + d * points[m, at]


@njit(
    no_cpython_wrapper=True,
    error_model="numpy",
    fastmath={"reassoc", "contract", "nnan", "nsz", "arcp"},
)
def _process_mean(partial_distances: Any, squared_norm: float, points: Any) -> float:
    """The weighted sum of the kernel. A series vectorises, where a call to `exp` would not."""
    weights_row = len(points) - 1
    total = 0.0
    for point in range(len(partial_distances)):
        r = min(np.sqrt(abs(partial_distances[point] + squared_norm)), _MAX_DISTANCE)
        reduced = r * (-1 / 2**_SQUARINGS)
        exponential = 0.0
        for coefficient in _TAYLOR_COEFFICIENTS:
            exponential = exponential * reduced + coefficient
        for _ in range(_SQUARINGS):
            exponential *= exponential
        total += points[weights_row, point] * matern(r, exponential)
    return total
