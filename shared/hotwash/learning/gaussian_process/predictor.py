"""A fitted Gaussian process's mean, as arrays that a model file stores."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from array_api_compat import array_namespace, device

from hotwash.learning.gaussian_process.matern import correlations
from hotwash.learning.model import require
from hotwash.schemas.arrays import Array, FloatArray

# This many kernel entries, with their few temporaries, stay in a processor's second-level cache.
CACHED_ENTRIES = 1 << 16


@dataclass(frozen=True)
class Process:
    """The posterior mean: a weighted sum of the kernel at the training points."""

    scales: FloatArray
    """One over each dense column's length scale."""
    points: FloatArray
    """The training rows, already multiplied by `scales`."""
    weights: FloatArray
    """One row for each point, and one column for each output."""
    mean: FloatArray
    """Each output's value far from all the points."""

    def __call__(self, dense: Any, block: int = CACHED_ENTRIES) -> Any:
        """Each row's outputs, in the array library, precision and device that `dense` has.

        The kernel is built `block` entries at a time.
        """
        xp = array_namespace(dense)
        scales, points, weights, mean = (
            xp.asarray(array, dtype=dense.dtype, device=device(dense))
            for array in (self.scales, self.points, self.weights, self.mean)
        )
        step = max(1, block // len(self.points))
        parts = [
            correlations(dense[start : start + step] * scales, points) @ weights
            for start in range(0, max(1, len(dense)), step)
        ]
        return xp.concat(parts) + mean

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], width: int, outputs: int) -> Self:
        """The process in a file's `arrays`, which must take `width` columns and give `outputs`."""
        process = cls(**{name: array.astype(np.float64) for name, array in arrays.items()})
        count = len(process.points)
        shapes = [array.shape for array in vars(process).values()]
        fits = count > 0 and shapes == [(width,), (count, width), (count, outputs), (outputs,)]
        finite = all(np.isfinite(array).all() for array in vars(process).values())
        require(fits and finite, "its Gaussian process is damaged")
        return process
