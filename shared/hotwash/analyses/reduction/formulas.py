"""A short linear formula for a dropped indicator, by stepwise selection among the kept ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hotwash.analyses.reduction.elimination import EXACT
from hotwash.analyses.reduction.indicators import RIDGE, Indicators, ridged
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

_MARGIN = 0.8
"""A formula aims this far inside its allowance, since correlations around blanks are estimates."""
_MIN_GAIN_NEAR_ALLOWANCE = 0.04
"""Between the allowance and that margin, any term that is not negligible is taken."""
_MIN_GAIN_WITHIN_MARGIN = 0.45
"""After that, a term must remove about half of the residual variance, as each of the last terms of
an exact sum does."""


@dataclass(frozen=True)
class Formula:
    """One indicator's regression on some others, over the rows where none is blank."""

    target: int
    """The position of the indicator that it rebuilds."""
    terms: list[int]
    """The positions of those that it reads."""
    slopes: FloatArray
    """Their coefficients, in standard scores."""
    offset: float
    """The intercept, in standard scores. It is 0 unless blanks leave some rows out."""
    r2: float
    rows: int
    """The number of rows on which it was fitted."""

    def in_units(self, indicators: Indicators) -> tuple[list[float], float]:
        """The coefficients and the intercept in the own units of `indicators`."""
        scale = indicators.scales[self.target]
        mean = indicators.means[self.target]
        coefficients = self.slopes * scale / indicators.scales[self.terms]
        intercept = mean + scale * self.offset - coefficients @ indicators.means[self.terms]
        is_rounding = abs(intercept) < 1e-7 * scale
        return coefficients.tolist(), 0.0 if is_rounding else float(intercept)

    def text(self, indicators: Indicators) -> str:
        """The formula in the names of `indicators`, with digits enough for terms that cancel."""
        coefficients, intercept = self.in_units(indicators)
        sizes = np.abs(indicators.means[self.terms]) + indicators.scales[self.terms]
        largest = (np.abs(coefficients) @ sizes + abs(intercept)) / indicators.scales[self.target]
        digits = min(17, 4 + math.ceil(math.log10(max(largest, 100))))
        terms = [indicators.names[term] for term in self.terms]
        name = indicators.names[self.target]
        return formula_text(name, terms, coefficients, intercept, self.r2 == 1, digits)


def short_formula(
    indicators: Indicators, target: int, kept: BoolArray, allowances: FloatArray
) -> Formula:
    """A formula with few terms.

    Args:
        indicators: The table's indicators.
        target: The position of the one to rebuild.
        kept: Whether each may be a term.
        allowances: The residual variance that is good enough, for each number of terms.
    """
    correlations = indicators.correlations
    terms, residual = _forward_selection(correlations, target, np.flatnonzero(kept), allowances)
    terms = _without_needless_terms(correlations, target, terms, residual, allowances)
    return regress(indicators, target, terms)


def _forward_selection(
    correlations: FloatArray, target: int, candidates: IntArray, allowances: FloatArray
) -> tuple[list[int], float]:
    """Add the candidate that explains most until the fit is good enough. It returns the terms, and
    the residual variance that they leave."""
    # Row i is what the i-th term adds to those before it: a Cholesky factor, built as it is needed.
    factor = np.empty((len(candidates), len(candidates)))
    # Given the terms so far: each candidate's covariance with the target, and its own variance.
    covariances = correlations[target].take(candidates)
    variances = np.full(len(candidates), 1 + RIDGE)
    chosen: list[int] = []
    residual = 1.0
    while (count := len(chosen)) < len(candidates) and residual > EXACT:
        gains = covariances * covariances / variances
        best = int(gains.argmax())
        gain = gains.item(best)
        within_margin = residual <= _MARGIN * allowances[count]
        min_gain = _MIN_GAIN_WITHIN_MARGIN if within_margin else _MIN_GAIN_NEAR_ALLOWANCE
        if gain <= 0 or (residual <= allowances[count] and gain < min_gain * residual):
            break
        deviation = math.sqrt(variances[best])
        earlier = factor[:count]
        partial = correlations[candidates[best]].take(candidates) - earlier[:, best].dot(earlier)
        factor[count] = partial / deviation
        covariances -= covariances[best] / deviation * factor[count]
        variances -= factor[count] * factor[count]
        variances[best] = math.inf
        residual -= gain
        chosen.append(best)
    return candidates[chosen].tolist(), residual


def _without_needless_terms(
    correlations: FloatArray, target: int, terms: list[int], residual: float, allowances: FloatArray
) -> list[int]:
    """Take out the terms that later ones have made needless."""
    terms = list(terms)
    while len(terms) > 2:
        inverse = np.linalg.inv(ridged(_submatrix(correlations, terms)))
        losses = (inverse @ correlations[target].take(terms)) ** 2 / inverse.diagonal()
        loss = float(losses.min())
        leaves_margin = residual + loss > _MARGIN * allowances[len(terms) - 1]
        if leaves_margin or loss > max(EXACT, 0.5 * residual):
            break
        residual += loss
        del terms[losses.argmin()]
    return terms


def regress(indicators: Indicators, target: int, terms: list[int]) -> Formula:
    """Least squares of `target` on `terms`, which are positions in `indicators`."""
    members = [*terms, target]
    covariance: FloatArray
    if indicators.has_blanks:
        scores = indicators.scores[members]
        scores = scores[:, ~np.isnan(scores).any(axis=0)]
        rows = scores.shape[1]
        means = scores.sum(axis=1) / max(rows, 1)
        scores -= means[:, None]
        covariance = scores @ scores.T / max(rows, 1)
    else:
        rows = indicators.rows
        means = np.zeros(len(members))
        covariance = _submatrix(indicators.correlations, members)
    with_target = covariance[-1, :-1]
    target_variance = covariance[-1, -1]
    slopes = np.linalg.solve(ridged(covariance[:-1, :-1]), with_target)
    r2 = slopes @ with_target / target_variance if target_variance > EXACT else 0.0
    offset = float(means[-1] - slopes @ means[:-1])
    return Formula(target, terms, slopes, offset, clipped_r2(r2), rows)


def clipped_r2(r2: float) -> float:
    """`r2` from 0 to 1, and exactly 1 if only rounding keeps it short of that."""
    return 1.0 if r2 > 1 - EXACT else max(0.0, float(r2))


def formula_text(
    name: str,
    terms: Sequence[str],
    coefficients: Sequence[float],
    intercept: float,
    exact: bool,
    digits: int,
) -> str:
    """A formula such as `total = 0.4 × speed + 0.6 × range - 2`.

    Args:
        name: The left side.
        terms: The names on the right.
        coefficients: One for each term.
        intercept: The constant, which is left out if it is 0.
        exact: Whether to write = and not ≈.
        digits: The significant digits of each number.
    """
    parts = [
        (value, f"{abs(value):.{digits}g} × {term}".removeprefix("1 × "))
        for value, term in zip(coefficients, terms, strict=True)
    ]
    if intercept or not parts:
        parts.append((intercept, f"{abs(intercept):.{digits}g}"))
    right = " ".join(f"{'-' if value < 0 else '+'} {text}" for value, text in parts)
    right = right[2:] if right[0] == "+" else f"-{right[2:]}"
    return f"{name} {'=' if exact else '≈'} {right}"


def _submatrix(matrix: FloatArray, members: list[int]) -> FloatArray:
    return matrix.take(members, axis=0).take(members, axis=1)
