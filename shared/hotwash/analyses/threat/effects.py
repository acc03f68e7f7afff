"""What each attribute does to a model's scores: its importance and its partial dependence."""

import numpy as np

from hotwash.analyses.threat.fitting.folds import sample
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.analyses.threat.model import Threat
from hotwash.learning.threads import CORES, on_cores
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.threat import Effect

# A reader looks at only so many charts, so the less important attributes get none.
_MAX_CURVES = 12
# Enough points to show a bend or a step, and few enough categories for a bar chart.
_GRID_POINTS = 20
# Explaining a row costs 16 scores for each attribute. So effects are averaged over a sample of this
# many cells, but within these numbers of rows.
_MAX_CELLS = 5000
_SAMPLE_ROWS = (24, 200)


def effects(model: Threat, data: TrainingSet) -> list[Effect]:
    """Attributes by their mean absolute Shapley value, the first few with their curves.

    Args:
        model: The fitted model.
        data: Its training rows, over which the effects are averaged.
    """
    size = int(np.clip(_MAX_CELLS // len(model.features), *_SAMPLE_ROWS))
    rows = data.matrix[sample(np.arange(len(data)), size, data.params.seed)]
    explained = on_cores(model.explain, np.array_split(rows, min(CORES, len(rows))))
    importances = np.abs(np.vstack([contributions for _, contributions in explained])).mean(axis=0)
    # Summed in sorted order, so that the order of the columns can't change the rounding.
    shares = importances / (np.sort(importances).sum() or 1.0)
    names = np.array([feature.name for feature in model.features])
    order = np.lexsort((names, -importances)).tolist()

    def without_curve(column: int) -> Effect:
        feature = model.features[column]
        return Effect(name=feature.name, unit=feature.unit, importance=shares[column])

    def with_curve(column: int) -> Effect:
        effect = without_curve(column)
        categories = model.features[column].words
        grid = _grid(data.matrix[:, column], bool(categories))
        effect.values = [categories[int(code)] for code in grid] if categories else grid.tolist()
        effect.scores = _partial_dependence(model, rows, column, grid).tolist()
        return effect

    return [*on_cores(with_curve, order[:_MAX_CURVES]), *map(without_curve, order[_MAX_CURVES:])]


def _grid(column: FloatArray, categorical: bool) -> FloatArray:
    """The commonest categories, or evenly spaced quantiles."""
    known = column[~np.isnan(column)]
    values, counts = np.unique(known, return_counts=True)
    if categorical or len(values) <= _GRID_POINTS:
        return np.sort(values[np.argsort(-counts, kind="stable")[:_GRID_POINTS]])
    return np.unique(np.quantile(known, np.linspace(0, 1, _GRID_POINTS), method="nearest"))


def _partial_dependence(
    model: Threat, rows: FloatArray, column: int, grid: FloatArray
) -> FloatArray:
    """The rows' mean score with the column set to each value of the grid."""
    varied = np.tile(rows, (len(grid), 1))
    varied[:, column] = grid.repeat(len(rows))
    return model.scores(varied).reshape(len(grid), len(rows)).mean(axis=1)
