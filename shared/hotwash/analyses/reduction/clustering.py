"""The correlation map: indicators ordered so that related ones sit side by side."""

import numpy as np

from hotwash.analyses.reduction.indicators import Indicators
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.reduction import CorrelationMap

MOST_SHOWN = 120


def correlation_map(indicators: Indicators) -> CorrelationMap:
    """A wide table shows its most closely related indicators."""
    closeness = np.abs(indicators.shown)
    np.fill_diagonal(closeness, 0)
    chosen = np.argsort(-closeness.max(axis=1, initial=0), kind="stable")[:MOST_SHOWN]
    chosen = chosen[single_linkage_order(closeness[chosen][:, chosen])]
    return CorrelationMap(
        names=[indicators.names[indicator] for indicator in chosen],
        values=indicators.shown[chosen][:, chosen].round(2).tolist(),
    )


def single_linkage_order(closeness: FloatArray) -> list[int]:
    """Prim's order, which always takes the nearest next, and so keeps every cluster together."""
    nearest = np.zeros(len(closeness))
    order: list[int] = []
    for _ in range(len(closeness)):
        order.append(int(nearest.argmax()))
        np.maximum(nearest, closeness[order[-1]], out=nearest)
        nearest[order] = -1
    return order
