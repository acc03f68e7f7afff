"""Indicators as standard scores, and their correlations even where some are blank."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from hotwash.analyses.reduction.blanks import correlations_with_blanks
from hotwash.errors import InvalidInput
from hotwash.progress import Progress
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.reduction import ReduceParams
from hotwash.tables.selection import Selection

RIDGE = 1e-10
"""Added to a correlation matrix's diagonal, so that exact copies leave it invertible."""
_MAX_MAGNITUDE = 1e150
"""The square of a larger number, summed over the rows, could overflow."""


@dataclass(frozen=True)
class Indicators:
    """The indicators that vary, in the order of their names, and those that don't."""

    names: list[str]
    scores: FloatArray
    """Shape (indicators, rows). A blank is NaN."""
    means: FloatArray
    scales: FloatArray
    """The standard deviations."""
    blanks: IntArray
    """Each indicator's number of blanks."""
    correlations: FloatArray
    """The correlations to reduce by."""
    shown: FloatArray
    """The correlations for the map. Among many blanks, `correlations` has zeros for weak ones."""
    constants: dict[str, float]
    """The value of each indicator that does not vary."""

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self.scores.shape[1]

    @cached_property
    def has_blanks(self) -> bool:
        """Whether any indicator has a blank."""
        return bool(self.blanks.any())

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each name's position in `names`."""
        return {name: position for position, name in enumerate(self.names)}


def standardise(selection: Selection, params: ReduceParams, progress: Progress) -> Indicators:
    """Standardise the indicators, and correlate them.

    Args:
        selection: The rows and the indicators.
        params: The method, threshold and seed, which matter only among blanks.
        progress: Told how far the estimate around blanks has come.
    """
    columns = {column.name: column for column in selection.frame.get_columns()}
    scores = np.empty((len(selection.inputs), selection.frame.height))
    names: list[str] = []
    constants = {}
    means = []
    scales = []
    blanks = []
    for name in sorted(selection.inputs):
        column = columns[name]
        row = scores[len(names)]
        row[:] = (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()
        present = row[~np.isnan(row)] if column.has_nulls() else row
        low = float(present.min())
        high = float(present.max())
        if not max(-low, high) < _MAX_MAGNITUDE:
            raise InvalidInput(
                f"Column {name!r} holds a number beyond ±1e150; blank or rescale it."
            )
        # Values that differ only in their last bits hold rounding, and nothing to explain.
        if high - low <= 1e-15 * abs(high) + 1 / _MAX_MAGNITUDE:
            constants[name] = high
            continue
        mean = float(present.sum()) / len(present)
        row -= mean
        centred = row if present is row else present - mean
        scale = float(centred @ centred / len(centred)) ** 0.5
        row /= scale
        names.append(name)
        means.append(mean)
        scales.append(scale)
        blanks.append(len(row) - len(present))
    scores = scores[: len(names)]
    if any(blanks):
        threshold = params.threshold if params.method == "default" else None
        correlations, shown = correlations_with_blanks(scores, threshold, params.seed, progress)
    else:
        correlations = scores @ scores.T / scores.shape[1]
        shown = correlations
    return Indicators(
        names=names,
        scores=scores,
        means=np.array(means),
        scales=np.array(scales),
        blanks=np.array(blanks, dtype=np.int64),
        correlations=correlations,
        shown=shown,
        constants=constants,
    )


def ridged(correlations: FloatArray) -> FloatArray:
    """A copy of `correlations` with `RIDGE` added to its diagonal."""
    matrix = correlations.copy()
    matrix.flat[:: len(matrix) + 1] += RIDGE
    return matrix
