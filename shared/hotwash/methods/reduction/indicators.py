"""Indicators as standard scores, and their correlations even where some are blank."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput
from hotwash.methods.analysis import Progress
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.tables.selection import Selection

RIDGE = 1e-10
"""Added to a correlation matrix's diagonal, so that exact copies leave it invertible."""
_EM_ROUNDS = 40
_EM_ROWS = 4000


@dataclass(frozen=True)
class Indicators:
    """The indicators that vary, in the order of their names, and those that don't."""

    names: list[str]
    scores: FloatArray
    """Shape (indicators, rows). A blank is NaN."""
    means: FloatArray
    scales: FloatArray
    blanks: IntArray
    correlations: FloatArray
    constants: dict[str, float]

    @property
    def rows(self) -> int:
        return self.scores.shape[1]

    @cached_property
    def has_blanks(self) -> bool:
        return bool(self.blanks.any())

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}


def standardise(selection: Selection, seed: int, progress: Progress) -> Indicators:
    columns = {column.name: column for column in selection.frame.get_columns()}
    scores = np.empty((len(selection.inputs), selection.frame.height))
    names: list[str] = []
    constants, means, scales, blanks = {}, [], [], []
    for name in sorted(selection.inputs):
        column, row = columns[name], scores[len(names)]
        row[:] = (column if column.dtype == pl.Float64 else column.cast(pl.Float64)).to_numpy()
        present = row[~np.isnan(row)] if column.has_nulls() else row
        low, high = float(present.min()), float(present.max())
        if not max(-low, high) < 1e150:
            raise InvalidInput(
                f"Column {name!r} holds a number beyond ±1e150; blank or rescale it."
            )
        # Values that differ only in their last bits hold rounding, and nothing to explain.
        if high - low <= 1e-15 * abs(high) + 1e-150:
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
        correlations = correlations_with_blanks(scores, seed, progress)
    else:
        correlations = scores @ scores.T / scores.shape[1]
    arrays = np.array(means), np.array(scales), np.array(blanks, dtype=np.int64)
    return Indicators(names, scores, *arrays, correlations, constants)


def correlations_with_blanks(scores: FloatArray, seed: int, progress: Progress) -> FloatArray:
    """Expectation-maximisation for a normal table with blanks.

    Dropping incomplete rows can leave none, and correlating pair by pair blurs exact relations.
    This estimate only proposes drops: each is then checked on rows that have its values.
    """
    size, rows = scores.shape
    if rows > (most := max(_EM_ROWS, 8 * size)):
        scores = scores[:, np.random.default_rng(seed).choice(rows, most, replace=False)]
    # A leading column of ones lets the second moments carry the means.
    filled = np.column_stack([np.ones(scores.shape[1]), np.nan_to_num(scores.T)])
    blank = np.isnan(scores.T)
    counts, batches = blank.sum(axis=1), []
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for part in np.array_split(alike, -(-len(alike) * count**2 // 2_000_000)):
            batches.append((part[:, None], np.nonzero(blank[part])[1].reshape(-1, count) + 1))
    moments = np.eye(size + 1)
    for done in range(_EM_ROUNDS):
        progress(done / _EM_ROUNDS, "Estimating correlations around blanks")
        precision = np.linalg.inv(moments + 1e-7 * np.eye(size + 1))
        pull, spread = filled @ precision, np.zeros(precision.size)
        for part, holes in batches:
            cells = holes[:, :, None] * (size + 1) + holes[:, None, :]
            covariance = np.linalg.inv(precision.take(cells))
            filled[part, holes] -= (covariance @ pull[part, holes][:, :, None])[:, :, 0]
            np.add.at(spread, cells.ravel(), covariance.ravel())
        previous = moments
        moments = (filled.T @ filled + spread.reshape(precision.shape)) / len(filled)
        moments = (moments + moments.T) / 2
        if np.abs(moments - previous).max() < 1e-5:
            break
    covariance = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
    scales = np.sqrt(np.maximum(covariance.diagonal(), RIDGE))
    return covariance / np.outer(scales, scales)


def ridged(correlations: FloatArray) -> FloatArray:
    matrix = correlations.copy()
    matrix.flat[:: len(matrix) + 1] += RIDGE
    return matrix
