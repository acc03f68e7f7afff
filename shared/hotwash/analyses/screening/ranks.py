"""Ranks with ties averaged. SciPy's come with the whole of `scipy.stats`, which is slow to load."""

import numpy as np

from hotwash.schemas.arrays import FloatArray


def ranks(values: FloatArray) -> FloatArray:
    """Each value's rank, from 1. Blanks come last."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[levels]


def rank_shares(values: FloatArray) -> FloatArray:
    """The ranks, spread evenly between 0 and 1."""
    return (ranks(values) - 0.5) / len(values)
