"""Both methods and a random forest, tested on the same held-out rows (the paper's section 3.3)."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from hotwash.analyses.threat.fitting.folds import Split
from hotwash.analyses.threat.fitting.stacking import Stack
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.analyses.threat.methods import METHODS, cross_validate
from hotwash.learning.encoder import Encoder
from hotwash.learning.threads import on_cores
from hotwash.progress import Progress, stage
from hotwash.schemas.arrays import Array, FloatArray

FOREST = "random forest"
# The comparison fits three models, so it takes a whole table only up to this many encoded cells,
# but within these numbers of rows.
_MAX_CELLS = 200_000
_MIN_ROWS = 1000
_MAX_ROWS = 10_000
# A larger table is compared on a sample, for which the chosen method has to be fitted again too.
_MAX_SAMPLE_ROWS = 5000
# scikit-learn's default, which is the forest that a user would fit instead.
_FOREST_TREES = 100


@dataclass(frozen=True)
class Comparison:
    """The held-out outputs of the models that were fitted only to be compared."""

    data: TrainingSet
    """The whole training set, or a sample of a large one."""
    held_out: dict[str, dict[str, Array]]
    """By the model's name."""

    @property
    def truth(self) -> FloatArray:
        """The tested rows' targets."""
        return self.data.target[self.data.folds.tested]

    def outputs(self, own: Stack) -> dict[str, dict[str, Array]]:
        """All three models'. `own` is the chosen method's, and serves unless the table is large."""
        names = [*METHODS, FOREST]
        return {name: self.held_out.get(name) or own.held_out(widened=True) for name in names}


def compare(data: TrainingSet, progress: Progress) -> Comparison:
    """Run the tests on `data` that need not wait for the model itself, telling `progress`."""
    max_rows = int(np.clip(_MAX_CELLS // len(Encoder(data.features)), _MIN_ROWS, _MAX_ROWS))
    if len(data) <= max_rows:
        methods = [name for name in METHODS if name != data.params.method]
    else:
        methods = [*METHODS]
        data = data.subsample(min(max_rows, _MAX_SAMPLE_ROWS))
    share = 1 / (len(methods) + 1)
    held_out = {FOREST: {"score": _forest_scores(data, stage(progress, 0.0, share))}}
    for turn, name in enumerate(methods, start=1):
        own_progress = stage(progress, turn * share, (turn + 1) * share)
        stack = cross_validate(name, data, _titled(own_progress, f"Testing the {name} model"))
        held_out[name] = stack.held_out()
    return Comparison(data, held_out)


def _forest_scores(data: TrainingSet, progress: Progress) -> FloatArray:
    """Held-out scores of scikit-learn's random forest, on one-hot categories."""
    # The forest's random choices follow the columns' order, which must not matter.
    by_name = np.argsort([feature.name for feature in data.features])
    dense = Encoder([data.features[at] for at in by_name])(data.matrix[:, by_name])
    # scikit-learn takes a node whose variance is under 2e-16 for pure, whatever the target's unit.
    centre = np.median(data.target)
    scale = np.abs(data.target - centre).max() or 1.0
    target = (data.target - centre) / scale

    def fit_and_predict(split: Split) -> FloatArray:
        train, test = split
        forest = RandomForestRegressor(_FOREST_TREES, random_state=data.params.seed)
        return forest.fit(dense[train], target[train]).predict(dense[test])

    scores = on_cores(fit_and_predict, data.folds.splits, progress, f"Testing a {FOREST}")
    return centre + scale * np.concatenate(scores)


def _titled(progress: Progress, title: str) -> Progress:
    return lambda share, step: progress(share, title)
