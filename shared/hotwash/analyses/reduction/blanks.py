"""Correlations among indicators that have blanks. Scores have the shape (indicators, rows).

These estimates only propose drops: each is then checked on rows that have its values.
"""

import numpy as np

from hotwash.learning.packing import pack
from hotwash.progress import Progress
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

LEAST_SHARE = 1 / 3
"""The share of an indicator's values on which its formula must be checked."""
_ROUNDS = 40
_ROWS = 4000
_AFFORDABLE_CELLS = 400_000
_CELLS_AT_ONCE = 2_000_000
_BEYOND_CHANCE = 12
"""In squared standard errors."""


def correlations_with_blanks(
    scores: FloatArray, threshold: float | None, seed: int, progress: Progress
) -> tuple[FloatArray, FloatArray]:
    """The correlations to reduce by, and those to show.

    A row costs the square of its blanks. Where those are many, only short formulas can be checked,
    so the indicators that are in none near `threshold` are taken to be unrelated.
    """
    size, rows = scores.shape
    if rows > (most := max(_ROWS, 8 * size)):
        scores = scores[:, np.random.default_rng(seed).choice(rows, most, replace=False)]
    blank = np.isnan(scores.T)
    cells = (blank[_patterns(blank)[0]].sum(axis=1) ** 2).sum()
    if threshold is None or cells <= _AFFORDABLE_CELLS * max(1, len(blank) / 1000):
        correlations = expectation_maximisation(scores, progress)
        return correlations, correlations
    hopeful, correlations = _in_short_formulas(scores, 2 * threshold - 1.02), np.eye(size)
    correlations[np.ix_(hopeful, hopeful)] = expectation_maximisation(scores[hopeful], progress)
    return correlations, _pairwise(scores, scores)[0]


def expectation_maximisation(scores: FloatArray, progress: Progress) -> FloatArray:
    """The likeliest correlations of a normal table.

    Dropping incomplete rows can leave none, and correlating pair by pair blurs exact relations.
    """
    # A leading column of ones lets the second moments carry the means.
    filled = np.column_stack([np.ones(scores.shape[1]), np.nan_to_num(scores.T)])
    size, blank = filled.shape[1], np.isnan(scores.T)
    counts, batches = blank.sum(axis=1), []
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for part in np.array_split(
            alike, min(len(alike), 1 + len(alike) * count**2 // _CELLS_AT_ONCE)
        ):
            holes = np.nonzero(blank[part])[1].reshape(-1, count) + 1
            batches.append((part[:, None], holes, *_patterns(blank[part])))
    moments = precision = np.eye(size)
    for done in range(_ROUNDS):
        progress(done / _ROUNDS, "Estimating correlations around blanks")
        pull, spread = filled @ precision, np.zeros(precision.size)
        for part, holes, firsts, patterns in batches:
            cells = holes[firsts, :, None] * size + holes[firsts, None, :]
            covariance = np.linalg.inv(precision.take(cells))
            filled[part, holes] -= (covariance[patterns] @ pull[part, holes][:, :, None])[:, :, 0]
            covariance *= np.bincount(patterns)[:, None, None]
            np.add.at(spread, cells.ravel(), covariance.ravel())
        previous, inflation = moments, precision.diagonal()
        moments = (filled.T @ filled + spread.reshape(precision.shape)) / len(filled)
        moments = (moments + moments.T) / 2
        precision = np.linalg.inv(moments + 1e-7 * np.eye(size))
        # An exact relation barely moves the moments while its unexplained share still shrinks.
        steady = np.abs(precision.diagonal() / inflation - 1).max() < 0.003
        if np.abs(moments - previous).max() < (1e-3 if steady else 1e-5):
            break
    covariance = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
    scales = np.sqrt(np.maximum(covariance.diagonal(), 1e-10))
    return covariance / np.outer(scales, scales)


def _patterns(blank: BoolArray) -> tuple[IntArray, IntArray]:
    """The first row with each pattern of blanks, and each row's pattern."""
    bits = pack(blank)
    keys = bits.view(f"V{bits.shape[1] * 8}")[:, 0]
    _, firsts, patterns = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, patterns


def _in_short_formulas(scores: FloatArray, least_r2: float) -> IntArray:
    """The members of each formula that reaches `least_r2`, adding its most telling term in turn."""
    needed = LEAST_SHARE * np.count_nonzero(~np.isnan(scores), axis=1)
    formulas = {target: [target] for target in range(len(scores))}
    errors, hopeful = scores.copy(), set[int]()
    while targets := list(formulas):
        correlations, rows = _pairwise(errors[targets], scores)
        evidence = np.where(rows >= needed[targets, None], correlations**2 * rows, 0)
        for target, line in zip(targets, evidence, strict=True):
            members = formulas.pop(target)
            line[members] = 0
            if line.max() > _BEYOND_CHANCE:
                members.append(int(line.argmax()))
                errors[target], r2 = _regress(scores[members])
                if r2 >= least_r2:
                    hopeful.update(members)
                if r2 < 0.999:
                    formulas[target] = members
    return np.array(sorted(hopeful), dtype=np.int64)


def _regress(scores: FloatArray) -> tuple[FloatArray, float]:
    """The first's errors when the others explain it, and the R², over the complete rows."""
    scores = scores - scores.mean(axis=1, keepdims=True, where=~np.isnan(scores).any(axis=0))
    complete = scores.compress(~np.isnan(scores).any(axis=0), axis=1)
    moments = complete @ complete.T + 1e-9 * np.eye(len(scores))
    slopes = np.linalg.solve(moments[1:, 1:], moments[0, 1:])
    return scores[0] - slopes @ scores[1:], float(slopes @ moments[0, 1:] / moments[0, 0])


def _pairwise(ones: FloatArray, others: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each pair's correlation over the rows that have both, and the number of those rows."""
    (x, has_x), (y, has_y) = (
        (np.nan_to_num(side).astype(np.float32), np.isfinite(side).astype(np.float32))
        for side in (ones, others.T)
    )
    rows, x_sums, y_sums = has_x @ has_y, x @ has_y, has_x @ y
    spread = (rows * (x**2 @ has_y) - x_sums**2) * (rows * (has_x @ y**2) - y_sums**2)
    correlations = (rows * (x @ y) - x_sums * y_sums) / np.sqrt(np.maximum(spread, 1e-12))
    return correlations.clip(-1, 1).astype(np.float64), rows
