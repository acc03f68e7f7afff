"""Temperature scaling, which turns a committee's scores into probabilities."""

import numpy as np

from hotwash.analyses.labeling.model import tempered
from hotwash.schemas.arrays import FloatArray, IntArray

# The inverse temperatures to try. They lie 8% apart, which is finer than a few hundred labels can
# tell, and so one more label seldom moves every run's confidence.
INVERSE_TEMPERATURES = np.geomspace(0.2, 5.0, 41)
# The standard deviation of the prior on the log inverse temperature: a factor of about 1.5.
PRIOR_SPREAD = 0.4
# With this many labels the prior's centre is half of the typical one. A committee that has seen so
# few is sure of itself for no good reason.
FEW_LABELS = 20
# Added to each probability, so that one slip by an expert can't flatten all the others.
SLIP_PROBABILITY = 1e-3


def fit_inverse_temperature(held_out: FloatArray, codes: IntArray, typical: float) -> float:
    """The most probable inverse temperature, given the held-out labels.

    Choosing runs by their inputs leaves each one's chance of a label unchanged, so this holds for
    queried runs, though their accuracy says nothing of the pool's.

    Args:
        held_out: Each example's class scores from a committee that never saw it.
        codes: Each example's class.
        typical: The centre of the prior, once there are many labels.
    """
    rows = np.arange(len(codes))
    log_likelihoods = [
        np.log(tempered(held_out, candidate)[rows, codes] + SLIP_PROBABILITY).sum()
        for candidate in INVERSE_TEMPERATURES
    ]
    centre = typical * max(1, len(codes)) / (len(codes) + FEW_LABELS)
    log_priors = -0.5 * (np.log(INVERSE_TEMPERATURES / centre) / PRIOR_SPREAD) ** 2
    return float(INVERSE_TEMPERATURES[np.argmax(log_likelihoods + log_priors)])
