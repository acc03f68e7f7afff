"""The checks, on the rows themselves, that a formula is no accident."""

import math
from typing import NamedTuple

import numpy as np

from hotwash.analyses.reduction.blanks import MIN_CHECKED_SHARE
from hotwash.analyses.reduction.elimination import EXACT
from hotwash.analyses.reduction.formulas import Formula
from hotwash.analyses.reduction.indicators import Indicators
from hotwash.learning.design_effect import Replicates
from hotwash.schemas.arrays import FloatArray, IntArray

ALPHA = 0.002
"""The chance that any of a table's unrelated indicators gets a formula. It is strict, because an
indicator that is wrongly dropped is no longer collected."""
_OUTLYING_SCORE = 2.5
"""A far-off value has a standard score beyond this even when an eighth of the rows have it."""
_MIN_R2_WITHOUT_OUTLIERS = 0.25
"""Far below any threshold, since a true relation also loses some R² with its extreme rows."""
_ROUNDING = 1e-18
"""The square of a residual that is only rounding, in standard scores."""

# Each completes a warning's "because".
FEW_ROWS = "there are too few rows or scenarios to rule out chance"
FEW_EXTREMES = "the fit rests on a few extreme rows"
MANY_BLANKS = "the fit can't be confirmed around the blanks"


class _Evidence(NamedTuple):
    unexplained: float
    """1 − R²."""
    independent_rows: float


def reason_to_distrust(
    indicators: Indicators,
    formula: Formula,
    candidates: int,
    threshold: float,
    groups: IntArray | None,
) -> str | None:
    """Why a formula should not be trusted, or None if it can be.

    Args:
        indicators: The table's indicators.
        formula: The formula to check.
        candidates: How many indicators its terms were chosen from.
        threshold: The R² that it must reach.
        groups: Each row's scenario, or None if the rows are independent.
    """
    actual = indicators.scores[formula.target]
    residuals = actual - formula.slopes @ indicators.scores[formula.terms] - formula.offset
    if formula.rows < indicators.rows:
        present = indicators.rows - indicators.blanks[formula.target]
        if formula.r2 < threshold or formula.rows < MIN_CHECKED_SHARE * present:
            return MANY_BLANKS
        complete = ~np.isnan(residuals)
        actual = actual[complete]
        residuals = residuals[complete]
        groups = None if groups is None else groups[complete]
    elif formula.r2 < threshold:
        return MANY_BLANKS if indicators.has_blanks else FEW_ROWS

    evidence = [_Evidence(1 - formula.r2, formula.rows)]
    if groups is not None:
        evidence = _evidence_among_replicates(Replicates(groups), actual, residuals, formula.r2)
    terms = len(formula.terms)
    log_p = min(log_p_value_bound(unexplained, rows, terms) for unexplained, rows in evidence)
    # A Bonferroni correction for every formula of this length, for every indicator.
    log_tests = math.log(math.comb(candidates, terms) * len(indicators.names))
    if log_p + log_tests > math.log(ALPHA):
        return FEW_ROWS
    return FEW_EXTREMES if _rests_on_outliers(actual, residuals) else None


def log_p_value_bound(unexplained: float, rows: float, terms: int) -> float:
    """An upper bound on the log of the p-value of a regression's F-test.

    Under chance, the share `unexplained` by `terms` terms on `rows` rows has a beta distribution.
    Its series is bounded here by a geometric one. Unlike `scipy.special.betainc`, that does not
    underflow before the correction for a huge number of tests, and adds no import to `reduce`.
    """
    a = (rows - terms - 1) / 2
    b = terms / 2
    x = max(unexplained, 1e-15)
    ratio = x * max(1, (a + b) / (a + 1)) if a > 0 else 1
    if ratio >= 1:
        return 0.0
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return a * math.log(x) + b * math.log1p(-x) - math.log(a * (1 - ratio)) - log_beta


def _evidence_among_replicates(
    replicates: Replicates, actual: FloatArray, residuals: FloatArray, r2: float
) -> list[_Evidence]:
    """The fit over all rows, discounted by the design effect, and the fit within scenarios."""
    design_effect = replicates.design_effect(replicates.intraclass_correlation(actual))
    evidence = [_Evidence(1 - r2, len(actual) / design_effect)]
    actual = replicates.within(actual)
    residuals = replicates.within(residuals)
    if (squares := actual @ actual) > EXACT * len(actual):
        degrees_of_freedom = len(actual) - int(np.count_nonzero(replicates.sizes))
        evidence.append(_Evidence(float(residuals @ residuals / squares), degrees_of_freedom + 1))
    return evidence


def _rests_on_outliers(actual: FloatArray, residuals: FloatArray) -> bool:
    """Whether the fit explains little without the most extreme 1% of the rows and their ties.

    Crashed runs that wrote 9999 everywhere make any two indicators look like copies.
    """
    sizes = np.abs(actual)
    ordinary = len(actual) - 1 - len(actual) // 100
    order = np.argpartition(sizes, ordinary)
    edge = sizes[order[ordinary]]
    rows = np.flatnonzero(sizes < edge) if edge > _OUTLYING_SCORE else order[:ordinary]
    actual = actual[rows] - actual[rows].sum() / len(rows)
    residuals = residuals[rows] - residuals[rows].sum() / len(rows)
    allowed = (1 - _MIN_R2_WITHOUT_OUTLIERS) * (actual @ actual) + _ROUNDING * len(actual)
    return bool(residuals @ residuals > allowed)
