"""A short formula for a dropped indicator, and the checks that it is no accident."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hotwash.analyses.reduction.blanks import LEAST_SHARE
from hotwash.analyses.reduction.elimination import EXACT
from hotwash.analyses.reduction.indicators import RIDGE, Indicators, ridged
from hotwash.learning.design_effect import Replicates
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

ALPHA = 0.002
"""The chance that any of a table's unrelated indicators gets a formula."""
_MARGIN = 0.8
"""A formula aims this far inside its allowance, since correlations around blanks are estimates."""
_FAR = 2.5
"""In standard scores. A far-off value lies beyond it even when an eighth of the rows have it."""
_ROUNDING = 1e-18
FEW_ROWS = "there are too few rows or scenarios to rule out chance"
FEW_EXTREMES = "the fit rests on a few extreme rows"
MANY_BLANKS = "the fit can't be confirmed around the blanks"


@dataclass(frozen=True)
class Fit:
    """One indicator's regression on some others, over the rows where none is blank."""

    target: int
    terms: list[int]
    slopes: FloatArray
    """In standard scores."""
    offset: float
    r2: float
    rows: int

    def in_units(self, indicators: Indicators) -> tuple[list[float], float]:
        """The coefficients and the intercept in the columns' own units."""
        scale, mean = indicators.scales[self.target], indicators.means[self.target]
        coefficients = self.slopes * scale / indicators.scales[self.terms]
        intercept = mean + scale * self.offset - coefficients @ indicators.means[self.terms]
        rounding = abs(intercept) < 1e-7 * scale
        return coefficients.tolist(), 0.0 if rounding else float(intercept)

    def text(self, indicators: Indicators) -> str:
        """The formula, with digits enough that large terms which cancel still give the answer."""
        coefficients, intercept = self.in_units(indicators)
        sizes = np.abs(indicators.means[self.terms]) + indicators.scales[self.terms]
        largest = (np.abs(coefficients) @ sizes + abs(intercept)) / indicators.scales[self.target]
        digits = min(17, 4 + math.ceil(math.log10(max(largest, 100))))
        name, *terms = (indicators.names[member] for member in (self.target, *self.terms))
        return spelled(name, terms, coefficients, intercept, self.r2 == 1, digits)


def short_formula(indicators: Indicators, target: int, kept: BoolArray, enough: FloatArray) -> Fit:
    terms = few_terms(indicators.correlations, target, np.flatnonzero(kept), enough)
    return fit(indicators, target, terms)


def few_terms(
    correlations: FloatArray, target: int, kept: IntArray, enough: FloatArray
) -> list[int]:
    """Add the most telling of `kept` until `enough[terms]` or less is unexplained.

    A further term is taken while it removes most of what is left, so that an exact sum gets its
    exact formula. Terms that later ones made needless are then taken out.
    """
    # Row i holds what the i-th term adds to those before it, as a Cholesky factor does.
    directions = np.empty((len(kept), len(kept)))
    covariances, variances = correlations[target].take(kept), np.full(len(kept), 1 + RIDGE)
    chosen: list[int] = []
    left = 1.0
    while (count := len(chosen)) < len(kept) and left > EXACT:
        gains = covariances * covariances / variances
        best = int(gains.argmax())
        gain = gains.item(best)
        worthwhile = 0.45 if left <= _MARGIN * enough[count] else 0.04
        if gain <= 0 or (left <= enough[count] and gain < worthwhile * left):
            break
        spread, earlier = math.sqrt(variances[best]), directions[:count]
        direction = correlations[kept[best]].take(kept) - earlier[:, best].dot(earlier)
        directions[count] = direction = direction / spread
        covariances -= covariances[best] / spread * direction
        variances -= direction * direction
        variances[best] = math.inf
        left -= gain
        chosen.append(best)
    terms: list[int] = kept[chosen].tolist()
    while len(terms) > 2:
        inverse = np.linalg.inv(ridged(_square(correlations, terms)))
        losses = (inverse @ correlations[target].take(terms)) ** 2 / inverse.diagonal()
        loss = float(losses.min())
        if left + loss > _MARGIN * enough[len(terms) - 1] or loss > max(EXACT, 0.5 * left):
            break
        left += loss
        del terms[losses.argmin()]
    return terms


def fit(indicators: Indicators, target: int, terms: list[int]) -> Fit:
    which = [*terms, target]
    moments: FloatArray
    if indicators.has_blanks:
        scores = indicators.scores[which]
        scores = scores[:, ~np.isnan(scores).any(axis=0)]
        rows = scores.shape[1]
        means = scores.sum(axis=1) / max(rows, 1)
        scores -= means[:, None]
        moments = scores @ scores.T / max(rows, 1)
    else:
        rows, means = indicators.rows, np.zeros(len(which))
        moments = _square(indicators.correlations, which)
    slopes = np.linalg.solve(ridged(moments[:-1, :-1]), moments[-1, :-1])
    r2 = slopes @ moments[-1, :-1] / moments[-1, -1] if moments[-1, -1] > EXACT else 0.0
    return Fit(target, terms, slopes, float(means[-1] - slopes @ means[:-1]), tidy_r2(r2), rows)


def tidy_r2(r2: float) -> float:
    return 1.0 if r2 > 1 - EXACT else max(0.0, float(r2))


def doubt(
    indicators: Indicators, formula: Fit, kept: int, threshold: float, groups: IntArray | None
) -> str | None:
    """Why the formula should not be trusted, or None if it can be."""
    actual, terms = indicators.scores[formula.target], len(formula.terms)
    errors = actual - formula.slopes @ indicators.scores[formula.terms] - formula.offset
    if formula.rows < indicators.rows:
        present = indicators.rows - indicators.blanks[formula.target]
        if formula.r2 < threshold or formula.rows < LEAST_SHARE * present:
            return MANY_BLANKS
        complete = ~np.isnan(errors)
        actual, errors = actual[complete], errors[complete]
        groups = None if groups is None else groups[complete]
    elif formula.r2 < threshold:
        return MANY_BLANKS if indicators.has_blanks else FEW_ROWS
    evidence = [(1 - formula.r2, float(formula.rows))]
    if groups is not None:
        evidence = _evidence(Replicates(groups), actual, errors, formula.r2)
    searched = math.log(math.comb(kept, terms) * len(indicators.names))
    if min(log_chance(left, rows, terms) for left, rows in evidence) + searched > math.log(ALPHA):
        return FEW_ROWS
    return FEW_EXTREMES if _rests_on_extremes(actual, errors) else None


def log_chance(unexplained: float, rows: float, terms: int) -> float:
    """An upper bound on the log of the chance that unrelated terms leave so little unexplained.

    That share follows a beta distribution, whose series is bounded here by a geometric one.
    """
    a, b, x = (rows - terms - 1) / 2, terms / 2, max(unexplained, 1e-15)
    ratio = x * max(1, (a + b) / (a + 1)) if a > 0 else 1
    if ratio >= 1:
        return 0.0
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return a * math.log(x) + b * math.log1p(-x) - math.log(a * (1 - ratio)) - log_beta


def spelled(
    name: str,
    terms: Sequence[str],
    coefficients: Sequence[float],
    intercept: float,
    exact: bool,
    digits: int,
) -> str:
    """A formula such as `total = 0.4 × speed + 0.6 × range - 2`."""
    parts = [
        (value, f"{abs(value):.{digits}g} × {term}".removeprefix("1 × "))
        for value, term in zip(coefficients, terms, strict=True)
    ]
    if intercept or not parts:
        parts.append((intercept, f"{abs(intercept):.{digits}g}"))
    right = " ".join(f"{'-' if value < 0 else '+'} {text}" for value, text in parts)
    right = right[2:] if right[0] == "+" else f"-{right[2:]}"
    return f"{name} {'=' if exact else '≈'} {right}"


def _square(matrix: FloatArray, which: list[int]) -> FloatArray:
    return matrix.take(which, axis=0).take(which, axis=1)


def _evidence(
    replicates: Replicates, actual: FloatArray, errors: FloatArray, r2: float
) -> list[tuple[float, float]]:
    """The unexplained share and the independent rows behind it: overall, and within scenarios."""
    evidence = [
        (1 - r2, len(actual) / replicates.design_effect(replicates.intraclass_correlation(actual)))
    ]
    actual, errors = replicates.within(actual), replicates.within(errors)
    if (spread := actual @ actual) > EXACT * len(actual):
        spare = len(actual) - np.count_nonzero(replicates.sizes)
        evidence.append((float(errors @ errors / spread), float(spare + 1)))
    return evidence


def _rests_on_extremes(actual: FloatArray, errors: FloatArray) -> bool:
    """Whether the fit explains little without the most extreme 1% of the rows and their ties.

    Crashed runs that wrote 9999 everywhere make any two indicators look like copies.
    """
    sizes, bulk = np.abs(actual), len(actual) - 1 - len(actual) // 100
    order = np.argpartition(sizes, bulk)
    edge = sizes[order[bulk]]
    rows = np.flatnonzero(sizes < edge) if edge > _FAR else order[:bulk]
    actual, errors = (kept - kept.sum() / len(rows) for kept in (actual[rows], errors[rows]))
    return bool(errors @ errors > 0.75 * (actual @ actual) + _ROUNDING * len(actual))
