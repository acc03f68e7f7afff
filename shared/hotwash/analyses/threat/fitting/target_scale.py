"""The link between a target and the standardised values that the members learn."""

import numpy as np

from hotwash.analyses.threat.predictor.link import EXPONENTIAL, IDENTITY, Link
from hotwash.schemas.arrays import FloatArray

# A score may go this share of the targets' range beyond them. It lets a trend go on for a while,
# and keeps a far-off row from getting an absurd score.
_EXTRAPOLATION = 0.25
# A shift puts the least target this share of the median distance above it from zero. Later rows
# may lie below a negative minimum, so that gets more room than zero, which is a natural end.
_ROOM_BELOW_NEGATIVE = 0.25
_ROOM_BELOW_ZERO = 0.1
# Targets that pass this and never pass 1 are taken for ratings from 0 to 1.
_RATING_EVIDENCE = 0.5


def fitted_link(target: FloatArray, shape: int = IDENTITY) -> Link:
    """A link that standardises the target. Ratings from 0 to 1 get scores from 0 to 1.

    Args:
        target: The training rows' targets.
        shape: One of `Link`'s shapes. The target is shifted if its inverse needs that.
    """
    link = Link(shape, shift=_shift(target, shape))
    values = link.values(target)
    link = link._replace(centre=float(values.mean()), spread=float(values.std()) or 1.0)

    values = link.values(target)
    margin = _EXTRAPOLATION * np.ptp(values)
    link = link._replace(least=float(values.min() - margin), most=float(values.max() + margin))

    if target.min() >= 0:
        is_rating = _RATING_EVIDENCE < target.max() <= 1
        return link._replace(floor=0.0, ceiling=1.0 if is_rating else link.ceiling)
    if target.max() <= 0:
        return link._replace(ceiling=0.0)
    return link


def _shift(target: FloatArray, shape: int) -> float:
    """What to add to the target, so that each value has a square root or a logarithm."""
    sign = -1.0 if shape < 0 else 1.0
    reflected = sign * target
    least = float(reflected.min())
    if shape == IDENTITY or least > 0 or (least == 0 and abs(shape) != EXPONENTIAL):
        return 0.0
    typical_distance = float(np.median(reflected[reflected > least] - least))
    room = (_ROOM_BELOW_NEGATIVE if least else _ROOM_BELOW_ZERO) * typical_distance
    return sign * (room - least)
