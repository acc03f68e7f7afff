"""Each attribute's contribution to a score, for any way of scoring rows."""

from collections.abc import Callable, Sequence

import numpy as np

from hotwash.schemas.arrays import FloatArray

# Each background row adds two paths to the cost of every explanation.
_BACKGROUND_ROWS = 8
# How many cells of paths are built at a time: 1 MB, which stays in the cache.
_CHUNK_CELLS = 1 << 17


class Shapley:
    """Estimates Shapley values along fixed paths from a few background rows to the row at hand.

    A path takes on the row's attributes one by one, and credits each with the change in score, so
    the contributions always add up. Each background row has one order and its reverse (antithetic
    sampling), which together split any interaction of two attributes evenly.

    Args:
        score: Scores a matrix that holds whole paths, one after another.
        background: The rows at which the paths start.
        names: The attributes' names.
    """

    def __init__(
        self,
        score: Callable[[FloatArray], FloatArray],
        background: FloatArray,
        names: Sequence[str],
    ) -> None:
        self._score = score
        width = len(names)
        orders = np.random.default_rng(0).permuted(np.indices(background.shape)[1], axis=1)
        # Orders follow the names, so the order of a table's columns changes nothing.
        positions = orders[:, np.argsort(np.argsort(names))]
        self._positions = np.vstack([positions, width - 1 - positions])
        """For each path, the step at which each attribute takes on the row's value."""
        self._starts = np.vstack([background, background])
        standing_paths = np.repeat(background, width + 1, axis=0)
        self.base = float(score(standing_paths)[:: width + 1].mean())
        """The background's mean score, to which the contributions add."""

    def __call__(self, matrix: FloatArray) -> FloatArray:
        """Each attribute's contribution, for each row of `matrix`."""
        paths, width = self._positions.shape
        steps = np.arange(width + 1)[:, None]
        sums = np.zeros((len(matrix), width))
        pairs = len(matrix) * paths
        chunk = max(1, _CHUNK_CELLS // (width * (width + 1)))
        for start in range(0, pairs, chunk):
            row, path = np.divmod(np.arange(start, min(start + chunk, pairs)), paths)
            positions = self._positions[path]
            # The shape is (pairs of a row and a path, steps, attributes).
            taken_on = positions[:, None] < steps
            visited = np.where(taken_on, matrix[row, None], self._starts[path, None])
            changes = np.diff(self._score(visited.reshape(-1, width)).reshape(len(row), -1))
            np.add.at(sums, row, np.take_along_axis(changes, positions, axis=1))
        return sums / paths


def background_rows(columns: Sequence[FloatArray] | FloatArray, names: Sequence[str]) -> FloatArray:
    """A Latin hypercube of a few rows, in which each attribute takes evenly spaced quantiles.

    Args:
        columns: Each attribute's known or typical values. Their numbers may differ.
        names: The attributes' names, in whose order they are shuffled.
    """
    rng = np.random.default_rng(0)
    shares = (np.arange(_BACKGROUND_ROWS) + 0.5) / _BACKGROUND_ROWS
    rows = np.zeros((_BACKGROUND_ROWS, len(names)))
    for index in np.argsort(names):
        known = columns[index][np.isfinite(columns[index])]
        if len(known):
            rows[:, index] = rng.permutation(np.quantile(known, shares, method="inverted_cdf"))
    return rows
