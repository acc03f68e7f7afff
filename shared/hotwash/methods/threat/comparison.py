"""Both methods and a random forest, tested on the same held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from hotwash.methods.analysis import Progress, stage
from hotwash.methods.threat.methods import METHODS
from hotwash.methods.threat.problem import Problem, sample
from hotwash.models.dense import Dense
from hotwash.schemas.arrays import Array, FloatArray

Outputs = dict[str, Array]
FOREST = "random forest"
_MOST_ROWS, _MOST_CELLS = 10_000, 200_000


@dataclass(frozen=True)
class Comparison:
    rows: int
    """How many of the table's rows took part."""
    truth: FloatArray
    outputs: dict[str, Outputs]


def compare(problem: Problem, progress: Progress) -> Comparison:
    """Every choice that training makes is made again in each fold, so none can flatter it."""
    most = int(np.clip(_MOST_CELLS // len(Dense(problem.features)), 1000, _MOST_ROWS))
    problem = problem.take(sample(np.arange(len(problem)), most, problem.params.seed))
    splits, names = problem.splits(), [*METHODS, FOREST]
    folds: dict[str, list[Outputs]] = {name: [] for name in names}
    for index, (train, test) in enumerate(splits):
        watch = stage(progress, index / len(splits), (index + 1) / len(splits))
        for turn, name in enumerate(names):
            step = f"Testing the {name} model, fold {index + 1} of {len(splits)}"
            part = _titled(stage(watch, turn / len(names), (turn + 1) / len(names)), step)
            folds[name].append(_fit(name, problem.take(train), part)(problem.matrix[test]))
    outputs = {
        name: {key: np.concatenate([fold[key] for fold in each]) for key in each[0]}
        for name, each in folds.items()
    }
    truth = np.concatenate([problem.target[test] for _, test in splits])
    return Comparison(len(problem), truth, outputs)


def _titled(progress: Progress, title: str) -> Progress:
    return lambda share, step: progress(share, title)


def _fit(name: str, problem: Problem, progress: Progress) -> Callable[[FloatArray], Outputs]:
    if name in METHODS:
        return METHODS[name](problem, progress).model.outputs
    progress(0.0, name)
    order = np.argsort([feature.name for feature in problem.features])
    dense = Dense([problem.features[index] for index in order])
    forest = RandomForestRegressor(random_state=problem.params.seed)
    forest.fit(dense(problem.matrix[:, order]), problem.target)
    return lambda matrix: {"score": forest.predict(dense(matrix[:, order]))}
