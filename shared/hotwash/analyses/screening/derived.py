"""Factors that other factors determine, such as a total, a ratio or a band.

The runs can't show which column was computed and which was set, and either may predict as well as
the other. So such a dependency is only reported.
"""

import numpy as np

from hotwash.analyses.screening.study import Study, standardised
from hotwash.schemas.arrays import BoolArray, FloatArray

# On fewer points, or with fewer for each term, some of many columns would fit by chance.
MIN_POINTS = 24
POINTS_PER_TERM = 8
# A formula holds in every row, so a sample shows it.
MAX_POINTS = 1000
# A longer formula would not help in a warning.
MAX_TERMS = 8
# The share of a factor's variance that a formula may leave, which allows for rounded values.
MAX_FORMULA_RESIDUAL = 0.002
# A term with a smaller standardised coefficient is one that later terms made needless.
MIN_COEFFICIENT = 0.02
# Von Neumann's ratio, as a share of its value by chance. It allows for the steps of a band.
MAX_SUCCESSIVE_DIFFERENCES = 0.04
# Stands in for zero, in standard deviations, where a logarithm is taken.
NEARLY_ZERO = 1e-4


def dependencies(study: Study, selected: BoolArray) -> dict[int, list[int]]:
    """For factors that others determine, those others. Each dependency is given once.

    Args:
        study: The runs.
        selected: Marks the factors to examine.
    """
    _, first_runs = np.unique(study.points, return_index=True)
    rows = np.random.default_rng(0).permutation(first_runs)[:MAX_POINTS]
    dense = study.dense[rows].astype(float)
    found: dict[int, list[int]] = {}
    for factor in np.flatnonzero(selected & study.layout.is_representative).tolist():
        columns = study.columns([factor])
        known = dense[dense[:, columns[-1]] == 0] if study.features[factor].has_blanks else dense
        if len(known) < MIN_POINTS or not np.ptp(known[:, columns], axis=0).any():
            continue
        others = study.layout.is_representative & (np.arange(len(selected)) != factor)
        sources = _by_formula(study, known, factor, others)
        sources = sources or _by_order(study, known, factor, others)
        is_new = all({factor, *sources} != {earlier, *its} for earlier, its in found.items())
        if sources and is_new:
            found[factor] = sources
    return found


def _by_formula(study: Study, dense: FloatArray, factor: int, others: BoolArray) -> list[int]:
    """The numbers of which the factor is a weighted sum, or a product of powers."""
    if study.features[factor].type != "number":
        return []
    numbers = np.flatnonzero(others & [feature.type == "number" for feature in study.features])
    factors = np.append(numbers, factor)
    mean = np.array([study.features[at].mean for at in factors])
    std = np.array([study.features[at].std for at in factors])
    values = dense[:, np.searchsorted(study.owners, factors)] * std + mean
    if terms := _forward_selection(values):
        return sorted(numbers[terms].tolist())
    # A zero has no logarithm, and a sign does not change which factors make a product.
    sizes = np.abs(values) / std
    sizes = sizes[sizes[:, -1] > NEARLY_ZERO].clip(NEARLY_ZERO)
    return sorted(numbers[_forward_selection(np.log(sizes))].tolist())


def _forward_selection(values: FloatArray) -> list[int]:
    """A few columns whose weighted sum is the last column, or none."""
    if len(values) < MIN_POINTS:
        return []
    scores = standardised(values).scores
    # Each column has length 1, or 0 if it is constant. The chosen terms are projected out of all.
    residuals = scores / np.sqrt(len(values))
    target = residuals[:, -1]
    if target @ target < 0.5:
        return []
    terms: list[int] = []
    for _ in range(min(MAX_TERMS, len(values) // POINTS_PER_TERM, values.shape[1] - 1)):
        squares = np.einsum("ij,ij->j", residuals, residuals).clip(1e-9)
        gains = (target @ residuals) ** 2 / squares
        best = int(gains[:-1].argmax())
        terms.append(best)
        residuals -= np.outer(residuals[:, best], residuals[:, best] @ residuals / squares[best])
        if target @ target < MAX_FORMULA_RESIDUAL:
            coefficients, *_ = np.linalg.lstsq(scores[:, terms], scores[:, -1])
            return np.array(terms)[np.abs(coefficients) > MIN_COEFFICIENT].tolist()
    return []


def _by_order(study: Study, dense: FloatArray, factor: int, others: BoolArray) -> list[int]:
    """One factor of which this is any function: in that one's order, this barely changes."""
    own = dense[:, study.columns([factor])]
    differences = np.full(len(others), np.inf)
    for other in np.flatnonzero(others):
        order = np.lexsort(dense[:, study.owners == other].T)
        differences[other] = np.sum(np.diff(own[order], axis=0) ** 2)
    by_chance = 2 * len(own) * own.var(axis=0).sum()
    best = int(differences.argmin())
    return [best] if differences[best] < MAX_SUCCESSIVE_DIFFERENCES * by_chance else []
