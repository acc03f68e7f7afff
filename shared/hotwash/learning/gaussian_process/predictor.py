"""A fitted Gaussian process's mean, with a Matérn-5/2 kernel."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device

from hotwash.learning.model import require
from hotwash.schemas.arrays import Array, FloatArray

_BLOCK = 1 << 16


def distances(a: Any, b: Any) -> Any:
    """√5 times the distance between each row of `a` and each row of `b`, on any array library."""
    xp = array_namespace(a, b)
    squared = a @ (-10.0 * b).T
    squared += 5.0 * xp.sum(a * a, axis=1)[:, None]
    squared += 5.0 * xp.sum(b * b, axis=1)
    # Rounding can leave a tiny negative number where two rows are equal.
    return xp.sqrt(xp.abs(squared))


def matern(r: Any) -> Any:
    """The Matérn-5/2 correlation at the `distances` r."""
    return (1.0 + r * (1.0 + r / 3.0)) * array_namespace(r).exp(-r)


@dataclass(frozen=True)
class Process:
    scales: FloatArray
    """One over each dense column's length scale."""
    points: FloatArray
    """The training rows, already multiplied by `scales`."""
    weights: FloatArray
    """One row for each point, and one column for each output."""
    mean: FloatArray

    def __call__(self, dense: Any, block: int = _BLOCK) -> Any:
        """Each row's outputs, in the array library, precision and device that `dense` has.

        The kernel is built `block` entries at a time, so that it stays in the processor's cache.
        """
        xp = array_namespace(dense)
        scales, points, weights, mean = (
            xp.asarray(array, dtype=dense.dtype, device=device(dense))
            for array in (self.scales, self.points, self.weights, self.mean)
        )
        step = max(1, block // len(self.points))
        parts = [
            matern(distances(dense[start : start + step] * scales, points)) @ weights
            for start in range(0, max(1, len(dense)), step)
        ]
        return xp.concat(parts) + mean

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], width: int, outputs: int) -> Self:
        process = cls(**{name: array.astype(np.float64) for name, array in arrays.items()})
        count = len(process.points)
        shapes = [array.shape for array in vars(process).values()]
        fits = count > 0 and shapes == [(width,), (count, width), (count, outputs), (outputs,)]
        finite = all(np.isfinite(array).all() for array in vars(process).values())
        require(fits and finite, "its Gaussian process is damaged")
        return process
