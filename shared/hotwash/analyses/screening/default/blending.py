"""Stacking: each response's models are weighted by how well they predict held-out scenarios."""

import numpy as np
from scipy.optimize import nnls

from hotwash.analyses.screening.default.points import Points
from hotwash.analyses.screening.model import Blend, Member
from hotwash.analyses.screening.responses import Response
from hotwash.learning.threads import on_cores
from hotwash.schemas.arrays import FloatArray

Models = dict[str, Blend]
"""One split's models of one response, by name. One of them is the `mean`."""

# From each fold. That is plenty for half a dozen weights.
MAX_HELD_OUT_POINTS = 2000
# A model with less weight is dropped. It would add as much size and time as any other.
MIN_WEIGHT = 0.04
# That of a normal distribution.
MIN_KURTOSIS = 3.0


def blend(
    points: Points, at: int, response: Response, models: list[Models], preferred: str | None
) -> list[tuple[Blend, dict[str, float]]]:
    """Each split's blend, and its weights by name. They never see that split's held-out values.

    Args:
        points: The factors and responses.
        at: The response's place among them.
        response: Gives the bounds of a prediction.
        models: Each split's. Where a split lacks one that others have, its mean takes that place.
        preferred: A model that takes all the weight in any split that has it.
    """
    names = list(dict.fromkeys(name for split in models for name in split))
    values = points.values[:, at]

    def held_out_residuals(fold: int) -> FloatArray:
        own = models[fold]
        rows = np.flatnonzero((points.folds == fold) & ~np.isnan(values))
        rows = rows[:: len(rows) // MAX_HELD_OUT_POINTS + 1]
        dense = points.dense[rows]
        predictions = np.column_stack([own.get(name, own["mean"])(dense) for name in names])
        return np.clip(predictions, *response.bounds) - values[rows, None]

    by_fold = on_cores(held_out_residuals, range(len(models) - 1))
    blends = []
    for split, own in enumerate(models):
        if preferred in own:
            weights = {preferred: 1.0}
        else:
            residuals = np.vstack([part for fold, part in enumerate(by_fold) if fold != split])
            weights = _pruned(dict(zip(names, convex_weights(residuals), strict=True)), own)
        members: list[tuple[float, Member]] = []
        for name, weight in weights.items():
            members += [(weight * share, member) for share, member in own[name].members]
        base = sum(weight * own[name].base for name, weight in weights.items())
        blends.append((Blend(members, base, *response.bounds), weights))
    return blends


def convex_weights(residuals: FloatArray) -> FloatArray:
    """The weights, not negative and summing to 1, that give the blend the least squared error.

    A ridge as heavy as a few points' errors spreads the weight where the points are too few to
    tell the models apart. It grows with the kurtosis, since a few large errors count as few points.

    Args:
        residuals: Of shape (points, models).
    """
    points, models = residuals.shape
    if not points:
        return np.full(models, 1 / models)
    best_error = np.sqrt(np.mean(residuals**2, axis=0).min())
    scaled = residuals / (max(best_error, 1e-9 * np.abs(residuals).max()) or 1.0)
    kurtosis = max(np.mean(scaled**4, axis=0).min(), MIN_KURTOSIS)
    # The last row asks for a sum of 1. The rest are homogeneous, so rescaling makes that exact.
    system = np.vstack([scaled, np.sqrt(kurtosis) * np.eye(models), np.ones(models)])
    weights, _ = nnls(system, np.append(np.zeros(points + models), 1.0))
    return weights / weights.sum()


def _pruned(weights: dict[str, float], models: Models) -> dict[str, float]:
    kept: dict[str, float] = {}
    for name, weight in weights.items():
        if weight >= MIN_WEIGHT:
            name = name if name in models else "mean"
            kept[name] = kept.get(name, 0.0) + weight
    total = sum(kept.values())
    return {name: float(weight / total) for name, weight in kept.items()}
