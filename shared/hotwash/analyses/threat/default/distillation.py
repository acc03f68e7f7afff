"""A Gaussian process distilled into monotone trees, since it can't be made monotone itself."""

from dataclasses import replace

import numpy as np

from hotwash.analyses.threat.default.gaussian_process import gaussian_process
from hotwash.analyses.threat.fitting.boosted_trees import BoostedTrees
from hotwash.analyses.threat.fitting.coded_rows import CodedRows
from hotwash.analyses.threat.fitting.folds import Folds
from hotwash.analyses.threat.fitting.stacking import CrossValidated
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.learning.boosting import TreeSettings
from hotwash.learning.threads import on_cores
from hotwash.progress import Progress, silent, stage
from hotwash.schemas.arrays import FloatArray, IntArray

# The teacher labels this many synthetic rows, which fill the gaps between a small table's own.
_SYNTHETIC_ROWS = 2000
# The teacher's labels have no noise, so nothing needs early stopping. The count trades the
# student's fidelity against the time of each score.
_STUDENT = BoostedTrees(
    TreeSettings(max_depth=3, learning_rate=0.15, max_bin=64), linear_base=True, max_trees=200
)


def distilled_process(
    coded: CodedRows, target: FloatArray, folds: Folds, rival_rmse: float, progress: Progress
) -> CrossValidated:
    """Cross-validate the distilled trees. The arguments are those of any `stacking.Member`."""
    teachers = gaussian_process(coded, target, folds, rival_rmse, stage(progress, 0.0, 0.5))

    def distil_fold(fold: int) -> Blend:
        train, _ = folds.splits[fold]
        return _distil(teachers.fold(fold), coded, train, silent)

    def refit(progress: Progress) -> Blend:
        return _distil(teachers.refit(progress), coded, np.arange(len(target)), progress)

    second_half = stage(progress, 0.5, 1.0)
    students = on_cores(distil_fold, range(len(folds)), second_half, "Growing monotone trees")
    return CrossValidated.of(students, coded, folds, refit)


def _distil(teacher: Blend, coded: CodedRows, rows: IntArray, progress: Progress) -> Blend:
    """Learn the teacher's values for synthetic rows: real ones, with some cells from others."""
    rng = np.random.default_rng(coded.seed)
    shape = (_SYNTHETIC_ROWS, len(coded.features))
    # Each row swaps its own share of cells, so some stay near real rows and some roam.
    swapped = rng.random(shape) < rng.random((_SYNTHETIC_ROWS, 1))
    donors = np.where(swapped, rng.choice(rows, shape), rng.choice(rows, (_SYNTHETIC_ROWS, 1)))
    matrix = np.take_along_axis(coded.matrix, donors, axis=0)
    synthetic = replace(coded, matrix=matrix, groups=np.arange(_SYNTHETIC_ROWS))
    return _STUDENT.fit(synthetic, teacher(matrix), _STUDENT.max_trees, progress)
