"""Factors that other factors determine, such as a total, a ratio or a band.

The runs can't show which column was computed and which was set, and either may predict as well as
the other. So such a tie is only reported.
"""

import numpy as np

from hotwash.analyses.screening.study import Study, standardised
from hotwash.schemas.arrays import BoolArray, FloatArray

_FEWEST_POINTS, _MOST_POINTS, _POINTS_PER_TERM, _MOST_TERMS = 24, 1000, 8, 8
_LEFT_BY_TERMS, _LEFT_BY_ORDER = 0.002, 0.04


def ties(study: Study, selected: BoolArray) -> dict[int, list[int]]:
    """For selected factors, a few others that determine each. A tie is given once."""
    first = np.unique(study.points, return_index=True)[1]
    dense = study.dense[np.random.default_rng(0).permutation(first)[:_MOST_POINTS]].astype(float)
    found: dict[int, list[int]] = {}
    for factor in np.flatnonzero(selected & study.layout.leading).tolist():
        feature, columns = study.features[factor], study.columns([factor])
        known = dense[dense[:, columns[-1]] == 0] if feature.has_blanks else dense
        if len(known) < _FEWEST_POINTS or not np.ptp(known[:, columns], axis=0).any():
            continue
        others = study.layout.leading & (np.arange(len(selected)) != factor)
        sources = _by_formula(study, known, factor, others) or _by_order(
            study, known, factor, others
        )
        if sources and not any({factor, *sources} == {f, *its} for f, its in found.items()):
            found[factor] = sources
    return found


def _by_formula(study: Study, dense: FloatArray, factor: int, others: BoolArray) -> list[int]:
    """The numbers of which the factor is a weighted sum, or a product of powers."""
    if study.features[factor].type != "number":
        return []
    numbers = np.flatnonzero(others & [f.type == "number" for f in study.features])
    factors = np.append(numbers, factor)
    mean, std = np.array([(study.features[f].mean, study.features[f].std) for f in factors]).T
    values = dense[:, np.searchsorted(study.owners, factors)] * std + mean
    if terms := _terms(values):
        return sorted(numbers[terms].tolist())
    # A zero has no logarithm, and a sign does not change which factors make a product.
    sizes = np.abs(values) / std
    sizes = sizes[sizes[:, -1] > 1e-4].clip(1e-4)
    return sorted(numbers[_terms(np.log(sizes))].tolist())


def _terms(values: FloatArray) -> list[int]:
    """A few columns whose weighted sum is the last, by forward selection, or none."""
    left, terms = standardised(values)[0] / np.sqrt(len(values) or 1), list[int]()
    if len(values) < _FEWEST_POINTS or left[:, -1] @ left[:, -1] < 0.5:
        return []
    for _ in range(min(_MOST_TERMS, len(values) // _POINTS_PER_TERM, values.shape[1] - 1)):
        sizes = np.einsum("ij,ij->j", left, left).clip(1e-9)
        terms.append(best := int(((left[:, -1] @ left) ** 2 / sizes)[:-1].argmax()))
        left -= np.outer(left[:, best], left[:, best] @ left / sizes[best])
        if left[:, -1] @ left[:, -1] < _LEFT_BY_TERMS:
            scores = standardised(values)[0]
            weights = np.linalg.lstsq(scores[:, terms], scores[:, -1])[0]
            return [term for term, w in zip(terms, weights, strict=True) if abs(w) > 0.02]
    return []


def _by_order(study: Study, dense: FloatArray, factor: int, others: BoolArray) -> list[int]:
    """One factor of which this is any function: in that one's order, this barely changes."""
    own = dense[:, study.columns([factor])]
    changes = np.full(len(others), np.inf)
    for other in np.flatnonzero(others):
        order = np.lexsort(dense[:, study.owners == other].T)
        changes[other] = np.sum(np.diff(own[order], axis=0) ** 2)
    by_chance = 2 * len(own) * own.var(axis=0).sum()
    return [int(changes.argmin())] if changes.min() < _LEFT_BY_ORDER * by_chance else []
