"""From a fit's evidence to the selected factors, with the analyst's top k and pinned factors.

For the paper's method this is section 3.5: rank the gates, and let experts add to the top ones.
"""

from dataclasses import dataclass

import numpy as np

from hotwash.analyses.screening.study import Fit, Study
from hotwash.schemas.arrays import BoolArray, FloatArray, IntArray

# The paper's example keeps 12 of its 49 factors (section 4.3).
PAPER_TOP_K = 12


@dataclass(frozen=True)
class Choice:
    """One split's ranking and selection."""

    importance: FloatArray
    """Each factor's mean over the responses."""
    ranking: IntArray
    """The factors, best first."""
    by_response: BoolArray
    """Which factors are selected for each response, of shape (responses, factors)."""

    @property
    def selected(self) -> BoolArray:
        """Which factors are selected for any response."""
        return np.logical_or.reduce(self.by_response)


def choose(study: Study, fit: Fit, top_k: int | None) -> Choice:
    """Rank and select the factors of one split.

    Args:
        study: Says which factors are pinned.
        fit: What a method learned from the split.
        top_k: How many to keep. Without it, the confirmed factors are kept. A method that only
            ranks keeps the paper's 12, or half of the factors if that is fewer.
    """
    importance = fit.importance.mean(axis=0)
    ranking = np.argsort(-importance, kind="stable")
    if top_k is None and fit.confirmed is not None:
        return Choice(importance, ranking, fit.confirmed | study.pinned)
    count = top_k or min(PAPER_TOP_K, (len(ranking) + 1) // 2)
    kept = np.argsort(ranking) < count
    by_response = fit.confirmed
    if by_response is None:
        by_response = np.argsort(np.argsort(-fit.importance, kind="stable")) < count
    # A factor that only the cut-off keeps goes with the response that it matters most to.
    unclaimed = ~by_response.any(axis=0) & (fit.importance == fit.importance.max(axis=0))
    return Choice(importance, ranking, ((by_response | unclaimed) & kept) | study.pinned)


def stability(study: Study, by_fold: list[BoolArray]) -> list[float | None]:
    """The share of folds that selected each factor, of those whose training runs varied it.

    Args:
        study: The runs and their folds.
        by_fold: For each fold, the factors that were selected without it.
    """
    folds = np.unique(study.folds)
    lows = np.array([study.dense[study.folds == fold].min(axis=0) for fold in folds])
    highs = np.array([study.dense[study.folds == fold].max(axis=0) for fold in folds])
    ranges = [
        highs[folds != held_out].max(axis=0) - lows[folds != held_out].min(axis=0)
        for held_out in folds[folds >= 0]
    ]
    varied = study.by_factor(np.array(ranges)) > 0
    times_selected = (np.array(by_fold) & varied).sum(axis=0)
    return [
        float(selected / possible) if possible else None
        for selected, possible in zip(times_selected, varied.sum(axis=0), strict=True)
    ]
