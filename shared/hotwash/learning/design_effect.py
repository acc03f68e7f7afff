"""The design effect: how much less a scenario's replicates tell than independent runs would."""

import numpy as np

from hotwash.schemas.arrays import Array, FloatArray, IntArray


class Replicates:
    """Rows in clusters, as in cluster sampling.

    Args:
        groups: Each row's scenario, numbered from 0.
    """

    def __init__(self, groups: IntArray) -> None:
        self.groups = groups
        self.sizes = np.bincount(groups)
        # The ordered pairs of rows that share a scenario.
        self._pairs = float(self.sizes @ (self.sizes - 1))

    def intraclass_correlation(self, values: Array) -> float:
        """The correlation of `values`, one for each row, between two replicates: from 0 to 1.

        It is the larger of the pairwise estimate and that from an analysis of variance, because
        scenarios of unequal size can hide a correlation from the first.
        """
        centred = values - values.mean()
        total_squares = float(centred @ centred)
        if not total_squares or not self._pairs:
            return 0.0
        sums = np.bincount(self.groups, centred)
        pairwise = (sums @ sums - total_squares) / self._pairs / (total_squares / len(values))
        within_squares = total_squares - (sums**2 / np.maximum(self.sizes, 1)).sum()
        within_variance = within_squares / (len(values) - np.count_nonzero(self.sizes))
        by_variance = 1 - within_variance / (total_squares / (len(values) - 1))
        return float(np.clip(max(float(pairwise), float(by_variance)), 0, 1))

    def design_effect[Number: (float, FloatArray)](self, correlation: Number) -> Number:
        """How many rows are worth one independent run at this intraclass `correlation` (Kish)."""
        return 1 + self._pairs / len(self.groups) * correlation

    def within(self, values: FloatArray) -> FloatArray:
        """Each of `values` less its scenario's mean."""
        return values - np.bincount(self.groups, values)[self.groups] / self.sizes[self.groups]
