"""How close a model's answers come to known ones."""

from collections.abc import Mapping

import numpy as np

from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.evaluation import ScoreError


def score_error(truth: FloatArray, outputs: Mapping[str, Array]) -> ScoreError:
    """The error of a model's `score`, and the coverage of its `low` to `high` if it has them."""
    misses = outputs["score"] - truth
    error = ScoreError(
        mae=np.abs(misses).mean(),
        rmse=np.sqrt((misses**2).mean()),
        r2=1 - (misses**2).mean() / truth.var() if np.ptp(truth) and truth.var() else None,
    )
    if "low" in outputs and not np.isnan(outputs["low"]).any():
        error.coverage = float(((outputs["low"] <= truth) & (truth <= outputs["high"])).mean())
        error.mean_width = float((outputs["high"] - outputs["low"]).mean())
    return error
