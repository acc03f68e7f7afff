"""A Gaussian process as one member of a model. It learns smooth effects from very few rows."""

import numpy as np

from hotwash.analyses.threat.fitting.coded_rows import CodedRows
from hotwash.analyses.threat.fitting.folds import Folds, Split, count_scenarios, sample
from hotwash.analyses.threat.fitting.stacking import CrossValidated
from hotwash.analyses.threat.predictor.blend import Blend
from hotwash.learning.gaussian_process.regression import Kernel, KernelSearch, fit_kernel
from hotwash.learning.gaussian_process.sparse import InducingPoints, SparseRegression
from hotwash.learning.threads import on_cores
from hotwash.learning.trees.predictor import Trees
from hotwash.progress import Progress
from hotwash.schemas.arrays import FloatArray, IntArray

# The search for length scales factorises a matrix at each step, at a cost cubic in its rows.
MAX_SEARCH_ROWS = 400
# The regression holds a number for each row and inducing point: 64 MB at most, with this many.
MAX_ROWS = 8192
# With this many scenarios for each length scale, or in all, the scales can't fit single rows. Then
# the folds share them, which flatters their errors less than training on four fifths worsens them.
SHARED_SCENARIOS_PER_SCALE = 40
SHARED_SCENARIOS = 2000
# Scoring a row costs time for each inducing point, and for each of the point's columns. A wide
# table still gets the smaller number of points, since it needs them most.
MAX_INDUCING_POINTS = 1024
MAX_INDUCING_CELLS = 40_000
WIDE_TABLE_INDUCING_POINTS = 256
# A prior keeps the length scales within about a factor e of each other, for when rows are few.
LOG_SCALE_SPREAD = 1.0

_STEP = "Fitting a Gaussian process"


def gaussian_process(
    coded: CodedRows, target: FloatArray, folds: Folds, rival_rmse: float, progress: Progress
) -> CrossValidated:
    """A process for each fold, and the means to fit one to all rows.

    Args:
        coded: The training rows.
        target: Each row's target, on the link's scale.
        folds: The splits on which the model's members are compared.
        rival_rmse: Unused, since a process has no early stop.
        progress: Told of each fold.
    """
    all_rows = np.arange(len(target))

    def regression(rows: IntArray, start: Kernel | None = None) -> _SampledRegression:
        return _SampledRegression(coded, target, rows, length_scales(coded, target, rows, start))

    enough_to_share = min(SHARED_SCENARIOS_PER_SCALE * len(coded.signs), SHARED_SCENARIOS)
    if count_scenarios(coded.groups) >= enough_to_share:
        progress(0.0, _STEP)
        shared = regression(all_rows)
        blends = [shared.blend(train) for train, _ in folds.splits]
        return CrossValidated.of(blends, coded, folds, lambda _: shared.blend(all_rows))

    def fit_fold(split: Split) -> tuple[Kernel, Blend]:
        train, _ = split
        fitted = regression(train)
        return fitted.kernel, fitted.blend(train)

    kernels, by_fold = zip(*on_cores(fit_fold, folds.splits, progress, _STEP), strict=True)
    # The intervals trust the folds, so the last search starts with all that any fold found.
    log_scales = np.max([kernel.log_scales for kernel in kernels], axis=0)
    start = Kernel(log_scales, min(kernel.log_noise for kernel in kernels))
    return CrossValidated.of(
        by_fold, coded, folds, lambda _: regression(all_rows, start).blend(all_rows)
    )


def length_scales(
    coded: CodedRows, target: FloatArray, rows: IntArray, start: Kernel | None = None
) -> Kernel:
    """The most probable kernel for `target` on a sample of the `rows`, sought from `start`."""
    rows = sample(rows, MAX_SEARCH_ROWS, coded.seed)
    return fit_kernel(
        coded.weighted_dense(rows),
        coded.encoder.owners,
        target[rows, None],
        start or Kernel.initial(len(coded.signs)),
        KernelSearch(spread=LOG_SCALE_SPREAD),
    )


class _SampledRegression:
    """A sparse regression on as many of the `rows` as it can afford."""

    def __init__(
        self, coded: CodedRows, target: FloatArray, rows: IntArray, kernel: Kernel
    ) -> None:
        self.kernel = kernel
        self._features = coded.features
        self._rows = sample(rows, MAX_ROWS, coded.seed)
        self._target = target[self._rows]

        noise = float(np.exp(kernel.log_noise))
        scales = (np.exp(kernel.log_scales) * coded.weights)[coded.encoder.owners]
        points = coded.encoder(coded.matrix[self._rows]) * scales
        candidates = points[sample(np.arange(len(points)), MAX_INDUCING_POINTS, coded.seed)]
        max_points = max(WIDE_TABLE_INDUCING_POINTS, MAX_INDUCING_CELLS // len(scales))
        inducing = InducingPoints(candidates, noise, max_points)
        self._regression = SparseRegression(points, scales, noise, inducing)

    def blend(self, train: IntArray) -> Blend:
        """The process that learns from only the `train` rows, as a model's member."""
        kept = np.isin(self._rows, train)
        mean = float(self._target[kept].mean())
        process = self._regression.process(self._target - mean, kept)
        return Blend(self._features, Trees.joined([], mean), process=process)
