"""Monotone trees that imitate a Gaussian process, which can't be made monotone itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hotwash.methods.analysis import Progress, stage
from hotwash.methods.threat.assembly import Trial
from hotwash.methods.threat.boosted import Boosted
from hotwash.methods.threat.coded import Coded
from hotwash.methods.threat.problem import Split
from hotwash.methods.threat.smooth import smooth
from hotwash.models.blend import Blend
from hotwash.schemas.arrays import FloatArray, IntArray

_ROWS, _TREES, _SWAPPED = 2000, 200, 0.5
_PUPIL = Boosted({"eta": 0.15, "max_depth": 3, "max_bin": 128}, True, _TREES, _TREES)


def imitation(
    coded: Coded, target: FloatArray, splits: Sequence[Split], progress: Progress
) -> Trial:
    teachers = smooth(coded, target, splits, stage(progress, 0.0, 0.5))
    folds = []
    for index, (teacher, (train, _)) in enumerate(zip(teachers.folds, splits, strict=True)):
        watch = stage(stage(progress, 0.5, 1.0), index / len(splits), (index + 1) / len(splits))
        folds.append(_imitate(teacher, coded, train, watch))
    everything = np.arange(len(target))
    return Trial(folds, lambda watch: _imitate(teachers.refit(watch), coded, everything, watch))


def _imitate(teacher: Blend, coded: Coded, rows: IntArray, progress: Progress) -> Blend:
    """Learn the teacher's scores for made-up rows: real ones, with some values from others."""
    rng, shape = np.random.default_rng(coded.seed), (_ROWS, len(coded.features))
    swapped = rng.random(shape) < rng.uniform(0, 2 * _SWAPPED, (_ROWS, 1))
    donors = np.where(swapped, rng.choice(rows, shape), rng.choice(rows, (_ROWS, 1)))
    matrix = np.take_along_axis(coded.matrix, donors, axis=0)
    made_up = replace(coded, matrix=matrix, groups=np.arange(_ROWS))
    return _PUPIL.fit(made_up, teacher(matrix), _TREES, progress)
