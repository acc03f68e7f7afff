"""How much less a scenario's replicates tell than as many independent runs would."""

import numpy as np

from hotwash.schemas.arrays import Array, FloatArray, IntArray


class Replicates:
    def __init__(self, groups: IntArray) -> None:
        self.groups = groups
        self.sizes = np.bincount(groups)
        self._pairs = float(self.sizes @ (self.sizes - 1))

    def likeness(self, values: Array) -> float:
        """The correlation between two replicates' values, from 0 to 1."""
        centred = values - values.mean()
        squares = float(centred @ centred)
        if not squares or not self._pairs:
            return 0.0
        sums = np.bincount(self.groups, centred)
        correlation = (sums @ sums - squares) / self._pairs / (squares / len(values))
        # Scenarios of unequal size can hide likeness from the pairs, but not from their means.
        within = squares - (sums**2 / np.maximum(self.sizes, 1)).sum()
        spare = len(values) - np.count_nonzero(self.sizes)
        explained = 1 - within / spare / (squares / (len(values) - 1))
        return float(np.clip(max(float(correlation), float(explained)), 0, 1))

    def design_effect[Likeness: (float, FloatArray)](self, likeness: Likeness) -> Likeness:
        """How many rows are worth one independent run (Kish)."""
        return 1 + self._pairs / len(self.groups) * likeness

    def within(self, values: FloatArray) -> FloatArray:
        """Each value less its scenario's mean."""
        return values - np.bincount(self.groups, values)[self.groups] / self.sizes[self.groups]
