"""Each response's members, weighted by how well they predict held-out scenarios."""

import numpy as np
from scipy.optimize import nnls

from hotwash.analyses.screening.default.points import Points
from hotwash.analyses.screening.model import Blend, Member
from hotwash.analyses.screening.responses import Response
from hotwash.learning.threads import on_cores
from hotwash.schemas.arrays import FloatArray

Models = dict[str, Blend]
"""One split's models of one response, by name."""

_JUDGED_POINTS = 2000
_LEAST_WEIGHT = 0.04


def blend(
    points: Points, at: int, response: Response, models: list[Models], preferred: str | None
) -> list[tuple[Blend, dict[str, float]]]:
    """Each split's blend and its weights. A split's weights never see its held-out values.

    A `preferred` model takes all the weight. Where a split lacks a model, its mean stands in.
    """
    names = list(dict.fromkeys(name for split in models for name in split))
    values = points.values[:, at]

    def held_out_errors(fold: int) -> FloatArray:
        own = models[fold]
        rows = np.flatnonzero((points.folds == fold) & ~np.isnan(values))
        rows = rows[:: len(rows) // _JUDGED_POINTS + 1]
        dense = points.dense[rows]
        predictions = np.column_stack([own.get(name, own["mean"])(dense) for name in names])
        return np.clip(predictions, *response.bounds) - values[rows, None]

    judged = on_cores(held_out_errors, range(len(models) - 1))
    blends = []
    for split, own in enumerate(models):
        if preferred in own:
            weights = {preferred: 1.0}
        else:
            errors = np.vstack([errors for fold, errors in enumerate(judged) if fold != split])
            weights = _settled(dict(zip(names, convex_weights(errors), strict=True)), own)
        members: list[tuple[float, Member]] = []
        for name, weight in weights.items():
            members += [(weight * share, member) for share, member in own[name].members]
        base = sum(weight * own[name].base for name, weight in weights.items())
        blends.append((Blend(members, base, *response.bounds), weights))
    return blends


def convex_weights(errors: FloatArray) -> FloatArray:
    """The weights, positive and summing to 1, that minimise the blended error of the columns.

    A ridge as heavy as a few points' errors spreads the weight where the points are too few to
    tell the models apart. Where a few large errors dominate, the points count as fewer.
    """
    count = errors.shape[1]
    least = np.sqrt(np.mean(errors**2, axis=0).min()) if len(errors) else 0.0
    scale = max(least, 1e-9 * np.abs(errors).max(initial=0.0)) or 1.0
    kurtosis = np.mean((errors / scale) ** 4, axis=0).min() if len(errors) else 0.0
    ridge = np.sqrt(max(kurtosis, 3.0)) * np.eye(count)
    system = np.vstack([errors / scale, ridge, np.ones(count)])
    weights = nnls(system, np.append(np.zeros(len(system) - 1), 1.0))[0]
    return weights / weights.sum()


def _settled(weights: dict[str, float], models: Models) -> dict[str, float]:
    """Without the models that add nothing, so that the surrogate is small and quick."""
    kept: dict[str, float] = {}
    for name, weight in weights.items():
        if weight >= _LEAST_WEIGHT:
            name = name if name in models else "mean"
            kept[name] = kept.get(name, 0.0) + weight
    return {name: float(weight / sum(kept.values())) for name, weight in kept.items()}
