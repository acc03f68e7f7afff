"""Each attribute's contribution to a score, for any way of scoring rows."""

from collections.abc import Callable, Sequence

import numpy as np

from hotwash.schemas.arrays import FloatArray

_CELLS = 1 << 17


class Shapley:
    """Estimates Shapley values along fixed paths from a few background rows to the row at hand.

    A path takes on the row's attributes one by one, and credits each with the change in score, so
    the contributions always add up. Each background row has one order and its reverse, which
    together split any interaction of two attributes evenly. `score` is given whole paths.
    """

    def __init__(
        self,
        score: Callable[[FloatArray], FloatArray],
        background: FloatArray,
        names: Sequence[str],
    ) -> None:
        # Orders follow the names, so the order of a table's columns changes nothing.
        count = len(names)
        orders = np.random.default_rng(0).permuted(np.indices(background.shape)[1], axis=1)
        turns = orders[:, np.argsort(np.argsort(names))]
        self._turns = np.vstack([turns, count - 1 - turns])
        self._starts, self._score = np.vstack([background, background]), score
        self.base = float(score(np.repeat(background, count + 1, axis=0))[:: count + 1].mean())

    def __call__(self, matrix: FloatArray) -> FloatArray:
        paths, count = self._turns.shape
        steps = np.arange(count + 1)[:, None]
        sums = np.zeros((len(matrix), count))
        chunk = max(1, _CELLS // (count * (count + 1)))
        for start in range(0, len(matrix) * paths, chunk):
            row, path = np.divmod(np.arange(start, min(start + chunk, len(matrix) * paths)), paths)
            turns = self._turns[path]
            visited = np.where(turns[:, None] < steps, matrix[row, None], self._starts[path, None])
            changes = np.diff(self._score(visited.reshape(-1, count)).reshape(len(row), -1))
            np.add.at(sums, row, np.take_along_axis(changes, turns, axis=1))
        return sums / paths
