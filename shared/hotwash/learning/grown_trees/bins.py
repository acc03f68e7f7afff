"""A matrix as one byte for each cell, which is all that growing trees needs to know of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hotwash.schemas.arrays import Array, FloatArray, IntArray

BLANK, MOST_BINS = 0, 256
_LOWEST = np.finfo(np.float32).min


@dataclass(frozen=True)
class Bins:
    cells: Array
    """Each cell's bin, of shape (columns, rows)."""
    counts: IntArray
    """How many bins each column has, with `BLANK`."""
    floors: FloatArray
    """For each column of numbers, the least value of each bin."""
    words: dict[int, IntArray]
    """For each column of words, each word's bin."""

    @classmethod
    def of(cls, matrix: FloatArray, words: Sequence[int] = (), most: int = MOST_BINS) -> Self:
        """`words` are the columns that hold word codes. A number gets at most `most` bins."""
        rows, width = matrix.shape
        cells, counts = np.empty((width, rows), np.uint8), np.empty(width, np.int64)
        floors, word_bins = np.full((width, MOST_BINS), _LOWEST), {}
        for index, column in enumerate(matrix.T):
            # Trees compare in single precision, so values that it can't tell apart share a bin.
            values = column.clip(_LOWEST, -_LOWEST).astype(np.float32)
            blank = np.isnan(values)
            if index in words:
                codes = np.where(blank, 0, values).astype(np.int64)
                word_bins[index] = _word_bins(np.bincount(codes[~blank], minlength=1))
                cells[index], counts[index] = word_bins[index][codes], word_bins[index].max() + 1
            else:
                cuts = _cuts(values[~blank], most - 1)
                cells[index], counts[index] = cuts.searchsorted(values, "right") + 1, len(cuts) + 2
                floors[index, 2 : counts[index]] = cuts
            cells[index, blank] = BLANK
        return cls(cells, counts, floors, word_bins)


def _cuts(values: FloatArray, bins: int) -> FloatArray:
    """Midpoints between neighbouring values: all of them, or those that part equal shares."""
    ordered = np.sort(values)
    above = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
    if len(above) >= bins:
        # Half of a gap's place comes from its rank, so a common value can't use up the bins.
        places = above / len(ordered) + np.arange(len(above)) / len(above)
        above = above[np.unique(places[:-1].searchsorted(np.arange(1, bins) * 2 / bins))]
    low, high = ordered[above - 1], ordered[above]
    return np.maximum(low / 2 + high / 2, np.nextafter(low, high))


def _word_bins(rows: IntArray) -> IntArray:
    """The commonest words have a bin each, and any others share the last."""
    return np.minimum(np.argsort(np.argsort(-rows, kind="stable")) + 1, MOST_BINS - 1)
