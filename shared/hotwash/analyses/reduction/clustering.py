"""The correlation map: indicators ordered so that related ones sit side by side."""

import numpy as np

from hotwash.analyses.reduction.indicators import Indicators
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.reduction import CorrelationMap

MAX_SHOWN = 120
"""A heat map of more has cells too small to tell apart."""


def correlation_map(indicators: Indicators) -> CorrelationMap:
    """The map of `indicators`. A wide table shows only its most closely related ones."""
    closeness = np.abs(indicators.shown)
    np.fill_diagonal(closeness, 0)
    chosen = np.argsort(-closeness.max(axis=1, initial=0), kind="stable")[:MAX_SHOWN]
    chosen = chosen[single_linkage_order(closeness[chosen][:, chosen])]
    return CorrelationMap(
        names=[indicators.names[indicator] for indicator in chosen],
        values=indicators.shown[chosen][:, chosen].round(2).tolist(),
    )


def single_linkage_order(closeness: FloatArray) -> list[int]:
    """An order of the matrix `closeness` that keeps every single-linkage cluster together.

    It is the order in which Prim's algorithm grows a spanning tree. SciPy's `linkage` would add
    its import to every `reduce`.
    """
    nearest = np.zeros(len(closeness))
    order: list[int] = []
    for _ in range(len(closeness)):
        order.append(int(nearest.argmax()))
        np.maximum(nearest, closeness[order[-1]], out=nearest)
        nearest[order] = -1
    return order
