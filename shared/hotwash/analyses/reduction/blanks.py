"""Correlations among indicators that have blanks. Scores have the shape (indicators, rows).

These estimates only propose drops: each is then checked on rows that have its values.
"""

from typing import NamedTuple

import numpy as np

from hotwash.learning.packing import pack
from hotwash.progress import Progress
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

MIN_CHECKED_SHARE = 1 / 3
"""The share of an indicator's values on which its formula must be checked. A formula that can
rebuild fewer is no substitute for collecting it."""
_SAMPLE_ROWS = 4000
"""A correlation on this many rows has a standard error of at most 0.016."""
_SAMPLE_ROWS_PER_INDICATOR = 8
"""A wide table needs more, or its regressions would fit by chance."""
_MAX_CELLS_PER_ROW = 400
"""A pattern of blanks costs the square of their number. This is about 20 blanks a row."""
_BATCH_CELLS = 2_000_000
"""16 MB of conditional covariances at a time."""
_MAX_ITERATIONS = 40
"""Bounds the time. Stopping early can only lose a drop, because each is checked."""
_RIDGE = 1e-7
"""Keeps the moments invertible as an exact relation emerges."""
_MIN_SQUARED_Z = 12
"""A term is beyond chance at about 3.5 standard errors, reached by chance once in 2,000."""


class _RowBatch(NamedTuple):
    """Rows with the same number of blanks, whose linear algebra can be stacked."""

    rows: IntArray
    """Of shape (rows, 1)."""
    blank_columns: IntArray
    """Of shape (rows, blanks)."""
    first_of_pattern: IntArray
    pattern_of_row: IntArray


def correlations_with_blanks(
    scores: FloatArray, threshold: float | None, seed: int, progress: Progress
) -> tuple[FloatArray, FloatArray]:
    """The correlations to reduce by, and those to show.

    Args:
        scores: The indicators' standard scores, with NaN for a blank.
        threshold: The promised R², if any. Among many blanks only short formulas can be checked,
            so the indicators that are in none near this are taken to be unrelated.
        seed: Draws the sample of a large table.
        progress: Told of each iteration.
    """
    size, rows = scores.shape
    sample_rows = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_INDICATOR * size)
    if rows > sample_rows:
        scores = scores[:, np.random.default_rng(seed).choice(rows, sample_rows, replace=False)]
    blank = np.isnan(scores.T)
    first_of_pattern, _ = _patterns(blank)
    cells = (blank[first_of_pattern].sum(axis=1) ** 2).sum()
    if threshold is None or cells <= _MAX_CELLS_PER_ROW * max(len(blank), 1000):
        correlations = expectation_maximisation(scores, progress)
        return correlations, correlations
    # Near means twice the residual variance that is allowed, and two points more.
    related = _in_short_formulas(scores, min_r2=2 * threshold - 1.02)
    correlations = np.eye(size)
    correlations[np.ix_(related, related)] = expectation_maximisation(scores[related], progress)
    return correlations, _pairwise(scores, scores)[0]


def expectation_maximisation(scores: FloatArray, progress: Progress) -> FloatArray:
    """The likeliest correlations of `scores` under a normal model, reporting to `progress`.

    Dropping incomplete rows can leave none, and correlating pair by pair blurs exact relations.
    The E-step works from the precision matrix, so it inverts only the block of a row's blanks.
    """
    # A leading column of ones lets the second moments carry the means.
    filled = np.column_stack([np.ones(scores.shape[1]), np.nan_to_num(scores.T)])
    size = filled.shape[1]
    batches = _row_batches(np.isnan(scores.T))
    moments = np.eye(size)
    precision = np.eye(size)
    for iteration in range(_MAX_ITERATIONS):
        progress(iteration / _MAX_ITERATIONS, "Estimating correlations around blanks")

        # E-step: each blank becomes its conditional mean, and its conditional covariance is summed.
        gradient = filled @ precision
        covariance_sum = np.zeros(precision.size)
        for rows, columns, first_of_pattern, pattern_of_row in batches:
            cells = columns[first_of_pattern, :, None] * size + columns[first_of_pattern, None, :]
            covariances = np.linalg.inv(precision.take(cells))
            steps = covariances[pattern_of_row] @ gradient[rows, columns][:, :, None]
            filled[rows, columns] -= steps[:, :, 0]
            covariances *= np.bincount(pattern_of_row)[:, None, None]
            np.add.at(covariance_sum, cells.ravel(), covariances.ravel())

        # M-step.
        previous_moments = moments
        previous_inflation = precision.diagonal()
        moments = (filled.T @ filled + covariance_sum.reshape(precision.shape)) / len(filled)
        moments = (moments + moments.T) / 2
        precision = np.linalg.inv(moments + _RIDGE * np.eye(size))

        # An exact relation barely moves the moments while its residual variance still shrinks.
        is_steady = np.abs(precision.diagonal() / previous_inflation - 1).max() < 0.003
        if np.abs(moments - previous_moments).max() < (1e-3 if is_steady else 1e-5):
            break
    means = moments[0, 1:]
    covariance = moments[1:, 1:] - np.outer(means, means)
    scales = np.sqrt(np.maximum(covariance.diagonal(), 1e-10))
    return covariance / np.outer(scales, scales)


def _row_batches(blank: BoolArray) -> list[_RowBatch]:
    counts = blank.sum(axis=1)
    batches = []
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        parts = min(len(alike), 1 + len(alike) * count**2 // _BATCH_CELLS)
        for rows in np.array_split(alike, parts):
            # The 1 is for the leading column of ones.
            columns = 1 + np.nonzero(blank[rows])[1].reshape(-1, count)
            batches.append(_RowBatch(rows[:, None], columns, *_patterns(blank[rows])))
    return batches


def _patterns(blank: BoolArray) -> tuple[IntArray, IntArray]:
    """The first row with each pattern of blanks, and each row's pattern."""
    bits = pack(blank)
    # Each row's bytes as one opaque value, which sorts far faster than `np.unique(axis=0)`.
    keys = bits.view(f"V{bits.shape[1] * 8}")[:, 0]
    _, first_of_pattern, pattern_of_row = np.unique(keys, return_index=True, return_inverse=True)
    return first_of_pattern, pattern_of_row


def _in_short_formulas(scores: FloatArray, min_r2: float) -> IntArray:
    """The members of each formula that reaches `min_r2`, by forward selection for every target."""
    min_rows = MIN_CHECKED_SHARE * np.count_nonzero(~np.isnan(scores), axis=1)
    growing = {target: [target] for target in range(len(scores))}
    residuals = scores.copy()
    related = set[int]()
    while targets := list(growing):
        correlations, rows = _pairwise(residuals[targets], scores)
        squared_z = np.where(rows >= min_rows[targets, None], correlations**2 * rows, 0)
        for target, of_terms in zip(targets, squared_z, strict=True):
            members = growing.pop(target)
            of_terms[members] = 0
            if of_terms.max() > _MIN_SQUARED_Z:
                members.append(int(of_terms.argmax()))
                residuals[target], r2 = _regress_first(scores[members])
                if r2 >= min_r2:
                    related.update(members)
                if r2 < 0.999:
                    growing[target] = members
    return np.array(sorted(related), dtype=np.int64)


def _regress_first(scores: FloatArray) -> tuple[FloatArray, float]:
    """The first's residuals when the others explain it, and the R², over the complete rows."""
    is_complete = ~np.isnan(scores).any(axis=0)
    scores = scores - scores.mean(axis=1, keepdims=True, where=is_complete)
    complete = scores.compress(is_complete, axis=1)
    moments = complete @ complete.T + 1e-9 * np.eye(len(scores))
    slopes = np.linalg.solve(moments[1:, 1:], moments[0, 1:])
    return scores[0] - slopes @ scores[1:], float(slopes @ moments[0, 1:] / moments[0, 0])


def _pairwise(ones: FloatArray, others: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each pair's correlation over the rows that have both, and the number of those rows."""
    x = np.nan_to_num(ones).astype(np.float32)
    y = np.nan_to_num(others.T).astype(np.float32)
    has_x = np.isfinite(ones).astype(np.float32)
    has_y = np.isfinite(others.T).astype(np.float32)
    rows = has_x @ has_y
    x_sums = x @ has_y
    y_sums = has_x @ y
    x_spread = rows * (x**2 @ has_y) - x_sums**2
    y_spread = rows * (has_x @ y**2) - y_sums**2
    products = rows * (x @ y) - x_sums * y_sums
    correlations = products / np.sqrt(np.maximum(x_spread * y_spread, 1e-12))
    return correlations.clip(-1, 1).astype(np.float64), rows
