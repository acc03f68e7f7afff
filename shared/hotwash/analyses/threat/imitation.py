"""Monotone trees that imitate a Gaussian process, which can't be made monotone itself."""

from dataclasses import replace

import numpy as np

from hotwash.analyses.threat.assembly import Trial
from hotwash.analyses.threat.boosted import Boosted
from hotwash.analyses.threat.coded import Coded
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.analyses.threat.problem import Folds
from hotwash.analyses.threat.smooth import smooth
from hotwash.learning.boosting import TreeSettings
from hotwash.learning.threads import on_cores
from hotwash.progress import Progress, silent, stage
from hotwash.schemas.arrays import FloatArray, IntArray

_ROWS, _TREES, _SWAPPED = 2000, 200, 0.5
_PUPIL = Boosted(TreeSettings(3, 0.15), True, _TREES)


def imitation(
    coded: Coded, target: FloatArray, folds: Folds, rival: float, progress: Progress
) -> Trial:
    teachers = smooth(coded, target, folds, rival, stage(progress, 0.0, 0.5))

    def pupil(fold: int) -> Blend:
        return _imitate(teachers.fold(fold), coded, folds.splits[fold][0], silent)

    pupils = on_cores(pupil, range(len(folds)), stage(progress, 0.5, 1.0), "Growing monotone trees")
    rows = np.arange(len(target))
    return Trial.of(pupils, coded, folds, lambda p: _imitate(teachers.refit(p), coded, rows, p))


def _imitate(teacher: Blend, coded: Coded, rows: IntArray, progress: Progress) -> Blend:
    """Learn the teacher's scores for made-up rows: real ones, with some values from others."""
    rng, shape = np.random.default_rng(coded.seed), (_ROWS, len(coded.features))
    swapped = rng.random(shape) < rng.uniform(0, 2 * _SWAPPED, (_ROWS, 1))
    donors = np.where(swapped, rng.choice(rows, shape), rng.choice(rows, (_ROWS, 1)))
    matrix = np.take_along_axis(coded.matrix, donors, axis=0)
    made_up = replace(coded, matrix=matrix, groups=np.arange(_ROWS))
    return _PUPIL.fit(made_up, teacher(matrix), _TREES, progress)
