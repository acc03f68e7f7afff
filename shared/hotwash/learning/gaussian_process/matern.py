"""The Matérn kernel with smoothness 5/2, for NumPy, torch and Numba callers alike.

See Rasmussen and Williams, *Gaussian Processes for Machine Learning* (2006), equation 4.17. Points
are already divided by their length scales, and r is √5 times the distance between two of them:

    k(r) = (1 + r + r²/3) · exp(−r)
"""

from typing import Any

import numpy as np
from array_api_compat import array_namespace
from numba.extending import register_jitable

# Numba would widen a single-precision loop to double precision to meet a Python number.
_ONE = np.float32(1)
_THREE = np.float32(3)


def distances(left: Any, right: Any) -> Any:
    """r between each row of `left` and each row of `right`, in their array library."""
    xp = array_namespace(left, right)
    # 5|a − b|² = 5|a|² + 5|b|² − 10 a·b, which makes most of the work one matrix product.
    squared = left @ (-10.0 * right).T
    squared += 5.0 * xp.sum(left * left, axis=1)[:, None]
    squared += 5.0 * xp.sum(right * right, axis=1)
    # Rounding can leave a tiny negative number where two rows are equal.
    return xp.sqrt(xp.abs(squared))


def correlations(left: Any, right: Any) -> Any:
    """The kernel between each row of `left` and each row of `right`, in their array library."""
    r = distances(left, right)
    return matern(r, array_namespace(r).exp(-r))


@register_jitable(inline="always")
def matern(r: Any, exponential: Any) -> Any:
    """k at `r`, which is an array, or a number inside a Numba kernel.

    The caller passes exp(−r) as `exponential`, since each has its own fastest way to compute that.
    """
    return (r * (r / _THREE + _ONE) + _ONE) * exponential


@register_jitable(inline="always")
def matern_decay(r: Any, exponential: Any) -> Any:
    """How fast k falls with r²: −6 dk/d(r²). The arguments are those of `matern`."""
    return (r + _ONE) * exponential
