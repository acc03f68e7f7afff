"""The indicator hierarchy: derived parents, weights, and the overall score."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

import numpy as np
import polars as pl

from hotwash.analyses.reduction.formulas import Formula, regress
from hotwash.analyses.reduction.indicators import Indicators
from hotwash.errors import InvalidInput
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.reduction import Dropped, ReduceParams, ScoreShift

_DERIVED_R2 = 0.999
"""Short of 1, since a parent is often rounded when it is written down."""


def derived_parents(
    indicators: Indicators, hierarchy: Mapping[str, Sequence[str]]
) -> list[Formula]:
    """The parents in `hierarchy` that are weighted sums of their children among `indicators`."""
    positions = indicators.positions
    # The columns that a name stands for: its own or, if it is only a heading, its children's.
    below: dict[str, set[int]] = {}
    formulas = []
    for name in TopologicalSorter(hierarchy).static_order():
        terms = set[int]().union(*(below[child] for child in hierarchy.get(name, ())))
        below[name] = {positions[name]} if name in positions else terms
        if name in positions and terms:
            formula = regress(indicators, positions[name], sorted(terms))
            if formula.r2 >= _DERIVED_R2 and formula.rows > len(terms) + 2:
                formulas.append(formula)
    return sorted(formulas, key=lambda formula: formula.target)


def leaf_weights(params: ReduceParams) -> dict[str, float]:
    """Each leaf's share of the overall score: the product of the shares in `params` above it.

    A parent with no weight has the sum of its children's, and a leaf the mean of its siblings'.
    """
    hierarchy = {parent: sorted({*children}) for parent, children in params.hierarchy.items()}
    upward = list(TopologicalSorter(hierarchy).static_order())
    given = dict(params.weights)
    for name in upward:
        known = [given[child] for child in hierarchy.get(name, ()) if child in given]
        if known and name not in given:
            given[name] = sum(known) / len(known) * len(hierarchy[name])
    shares: dict[str, float] = defaultdict(float)

    def share_out(share: float, siblings: Sequence[str]) -> None:
        known = [given[name] for name in siblings if name in given] or [1.0]
        weights = [given.get(name, sum(known) / len(known)) for name in siblings]
        for name, weight in zip(siblings, weights, strict=True):
            shares[name] += share * weight / (sum(weights) or 1)

    children = {child for children in hierarchy.values() for child in children}
    share_out(1.0, sorted({*hierarchy, *given} - children))
    for name in reversed(upward):
        share_out(shares[name], hierarchy.get(name, ()))
    weights = {name: shares[name] for name in params.leaves()}
    if not any(weights.values()):
        raise InvalidInput(
            "The weights leave every indicator at zero; give some a weight above it."
        )
    return weights


def score_shift(
    frame: pl.DataFrame, before: dict[str, float], dropped: Sequence[Dropped]
) -> ScoreShift | None:
    """Pass each dropped indicator's weight on through its formula, and compare the two scores.

    It is None if fewer than two runs have both scores.

    Args:
        frame: The runs.
        before: Each leaf's weight in the overall score.
        dropped: The dropped indicators, with their formulas.
    """
    after = dict(before)
    offset = 0.0
    for indicator in dropped:
        if weight := after.pop(indicator.name, 0.0):
            offset += weight * indicator.intercept
            for name, slope in zip(indicator.explained_by, indicator.coefficients, strict=True):
                after[name] = after.get(name, 0.0) + weight * slope
    scores = np.array([_score(frame, before), _score(frame, after) + offset])
    scores = scores[:, ~np.isnan(scores).any(axis=0)]
    if scores.shape[1] < 2:
        return None
    # Runs that tie but for rounding must not trade places.
    grain = 1e-7 * (np.ptp(scores[0]) or 1)
    ranks = np.array(
        [pl.Series(np.rint(s / grain)).rank(descending=True).to_numpy() for s in scores]
    )
    change = np.abs(scores[1] - scores[0])
    moves = np.abs(ranks[1] - ranks[0])
    top = ranks <= np.quantile(ranks, 0.1, axis=1, keepdims=True)
    varies = np.ptp(ranks, axis=1).all()
    return ScoreShift(
        weights_before=before,
        weights_after=dict(sorted(after.items())),
        offset=offset,
        rows=scores.shape[1],
        mean_change=change.mean(),
        max_change=change.max(),
        rank_correlation=np.corrcoef(ranks)[0, 1] if varies else float(not moves.any()),
        mean_rank_change=moves.mean(),
        max_rank_change=moves.max(),
        top_kept=top.all(axis=0).sum() / top[0].sum(),
    )


def _score(frame: pl.DataFrame, weights: Mapping[str, float]) -> FloatArray:
    score = np.zeros(frame.height)
    for name, weight in weights.items():
        if weight:
            score += weight * frame.get_column(name).cast(pl.Float64).to_numpy()
    return score
