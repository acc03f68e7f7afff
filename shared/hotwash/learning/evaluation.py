"""How close a model's answers come to known ones."""

from collections.abc import Mapping

import numpy as np

from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.evaluation import ScoreError


def score_error(truth: FloatArray, outputs: Mapping[str, Array]) -> ScoreError:
    """The error of a model's scores, and the coverage and width of its intervals if it has them.

    Args:
        truth: Each row's true value. If they are all the same, there is no R².
        outputs: The model's `score` for each row, and perhaps its `low` and `high`.
    """
    # `hotwash predict` imports this module too, and has no use for scikit-learn.
    from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

    scores = outputs["score"]
    varies = np.ptp(truth) and truth.var()
    error = ScoreError(
        mae=mean_absolute_error(truth, scores),
        rmse=root_mean_squared_error(truth, scores),
        r2=r2_score(truth, scores) if varies else None,
    )
    if "low" in outputs and not np.isnan(outputs["low"]).any():
        error.coverage = float(((outputs["low"] <= truth) & (truth <= outputs["high"])).mean())
        error.mean_width = float((outputs["high"] - outputs["low"]).mean())
    return error
