"""Input warping: a piecewise linear map of each column, before a Gaussian process sees it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from hotwash.learning.model import require
from hotwash.schemas.arrays import Array, FloatArray


def segments(dense: FloatArray, knots: FloatArray) -> FloatArray:
    """How far each value reaches into each segment, of shape (rows, columns, knots + 1).

    The outer segments have no end, so a warp goes on in a straight line.

    Args:
        dense: The values, of shape (rows, columns).
        knots: Where each column's segments meet, of shape (columns, knots).
    """
    edge = np.full((len(knots), 1), np.inf)
    reach = dense[:, :, None].clip(np.hstack([-edge, knots]), np.hstack([knots, edge]))
    return reach - np.hstack([knots[:, :1], knots])


@dataclass(frozen=True)
class Warp:
    """Call it on dense rows to warp them. Each column's first knot maps to 0."""

    knots: FloatArray
    """Of shape (columns, knots), rising along each row."""
    slopes: FloatArray
    """One more for each column than it has knots."""

    def __call__(self, dense: FloatArray) -> FloatArray:
        # A category's column is straight, and a table may have hundreds.
        warped = (dense - self.knots[:, 0]) * self.slopes[:, 0]
        bent = np.ptp(self.slopes, axis=1) > 0
        reach = segments(dense[:, bent], self.knots[bent])
        warped[:, bent] = np.einsum("rcs,cs->rc", reach, self.slopes[bent])
        return warped

    def arrays(self) -> dict[str, Array]:
        """What a model file holds."""
        return dict(vars(self))

    @classmethod
    def restore(cls, arrays: Mapping[str, Array], width: int) -> Self:
        """The warp in a model file's `arrays`, which must take `width` columns."""
        knots = arrays["knots"].astype(np.float64)
        slopes = arrays["slopes"].astype(np.float64)
        count = knots.shape[-1]
        fits = count > 0 and knots.shape == (width, count) and slopes.shape == (width, count + 1)
        finite = np.isfinite(knots).all() and np.isfinite(slopes).all()
        require(fits and finite, "its warp is damaged")
        return cls(knots, slopes)
