"""From a committee's scores to probabilities."""

import numpy as np

from hotwash.analyses.labeling.model import probabilities
from hotwash.schemas.arrays import FloatArray, IntArray

_SHARPNESS = np.geomspace(0.2, 5.0, 41)
_SPREAD, _FEW = 0.4, 20


def fit_sharpness(held_out: FloatArray, codes: IntArray, usual: float) -> float:
    """The sharpness that best predicts held-out labels, drawn toward a usual one when they are few.

    Choosing runs by their inputs leaves each one's chance of a label unchanged, so this holds for
    queried runs, though their accuracy says nothing of the pool's.
    """
    rows = np.arange(len(codes))
    fits = [np.log(probabilities(held_out, s)[rows, codes] + 1e-3).sum() for s in _SHARPNESS]
    expected = usual * max(1, len(codes)) / (len(codes) + _FEW)
    prior = -0.5 * (np.log(_SHARPNESS / expected) / _SPREAD) ** 2
    return float(_SHARPNESS[np.argmax(fits + prior)])
