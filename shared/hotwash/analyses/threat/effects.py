"""What each attribute does to a model's scores."""

import numpy as np

from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.problem import Problem, sample
from hotwash.learning.threads import CORES, on_cores
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.threat import Effect

_CURVES, _STEPS = 12, 20
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 24, 200, 5000


def effects(model: Threat, problem: Problem) -> list[Effect]:
    """Attributes by the mean size of their contributions, the first few with their curves."""
    most = int(np.clip(_MOST_CELLS // len(model.features), _FEWEST_ROWS, _MOST_ROWS))
    rows = problem.matrix[sample(np.arange(len(problem)), most, problem.params.seed)]
    explained = on_cores(model.explain, np.array_split(rows, min(CORES, len(rows))))
    sizes = np.abs(np.vstack([contributions for _, contributions in explained])).mean(axis=0)
    shares = sizes / (np.sort(sizes).sum() or 1.0)
    names = np.array([feature.name for feature in model.features])
    order = np.lexsort((names, -sizes)).tolist()

    def effect(index: int) -> Effect:
        feature = model.features[index]
        return Effect(name=feature.name, unit=feature.unit, importance=shares[index])

    def with_curve(index: int) -> Effect:
        found, words = effect(index), model.features[index].words
        grid = _grid(problem.matrix[:, index], bool(words))
        found.values = [words[int(code)] for code in grid] if words else grid.tolist()
        found.scores = _mean_scores(model, rows, index, grid).tolist()
        return found

    return [*on_cores(with_curve, order[:_CURVES]), *map(effect, order[_CURVES:])]


def _grid(column: FloatArray, words: bool) -> FloatArray:
    known = column[~np.isnan(column)]
    values, counts = np.unique(known, return_counts=True)
    if words or len(values) <= _STEPS:
        return np.sort(values[np.argsort(-counts, kind="stable")[:_STEPS]])
    return np.unique(np.quantile(known, np.linspace(0, 1, _STEPS), method="nearest"))


def _mean_scores(model: Threat, rows: FloatArray, index: int, grid: FloatArray) -> FloatArray:
    varied = np.tile(rows, (len(grid), 1))
    varied[:, index] = grid.repeat(len(rows))
    return model.scores(varied).reshape(len(grid), len(rows)).mean(axis=1)
