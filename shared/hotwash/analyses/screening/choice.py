"""From a fit's evidence to the selected factors, with the analyst's top k and pinned factors."""

from dataclasses import dataclass

import numpy as np

from hotwash.analyses.screening.study import Fit, Study
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

PAPER_TOP = 12


@dataclass(frozen=True)
class Choice:
    importance: FloatArray
    """Each factor's mean over the responses."""
    ranking: IntArray
    by_response: BoolArray
    """Of shape (responses, factors)."""

    @property
    def selected(self) -> BoolArray:
        return np.logical_or.reduce(self.by_response)


def choose(study: Study, fit: Fit, top_k: int | None) -> Choice:
    """A method that only ranks keeps the paper's 12, or half of the factors if that is fewer."""
    importance = fit.importance.mean(axis=0)
    ranking = np.argsort(-importance, kind="stable")
    if top_k is None and fit.confirmed is not None:
        return Choice(importance, ranking, fit.confirmed | study.pinned)
    count = top_k or min(PAPER_TOP, (len(ranking) + 1) // 2)
    kept = np.argsort(ranking) < count
    by_response = fit.confirmed
    if by_response is None:
        by_response = np.argsort(np.argsort(-fit.importance, kind="stable")) < count
    # A factor that only the cut-off keeps goes with the response that it matters most to.
    spare = ~by_response.any(axis=0) & (fit.importance == fit.importance.max(axis=0))
    return Choice(importance, ranking, (by_response | spare) & kept | study.pinned)


def stability(study: Study, by_fold: list[BoolArray]) -> list[float | None]:
    """The share of folds that selected each factor, of those whose training runs varied it."""
    folds = np.unique(study.folds)
    low, high = (
        np.array([extreme(study.dense[study.folds == fold], axis=0) for fold in folds])
        for extreme in (np.min, np.max)
    )
    ranges = [high[folds != k].max(axis=0) - low[folds != k].min(axis=0) for k in folds[folds >= 0]]
    varied = study.by_factor(np.array(ranges)) > 0
    counts = zip((np.array(by_fold) & varied).sum(axis=0), varied.sum(axis=0), strict=True)
    return [float(chosen / possible) if possible else None for chosen, possible in counts]
