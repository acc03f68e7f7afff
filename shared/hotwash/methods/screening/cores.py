"""Splits and responses are independent, so each core takes one at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch

from hotwash.methods.analysis import Progress
from hotwash.methods.threads import one_blas_thread

At = tuple[int, int]
"""A split and a response."""

T = TypeVar("T")
_MOST_THREADS = 8


def for_each(
    work: Callable[[At], T], shape: tuple[int, ...], progress: Progress, step: str
) -> dict[At, T]:
    """Do `work` for each split and response."""
    places = [(split, response) for split, response in np.ndindex(shape[:2])]
    results: dict[At, T] = {}
    pool = ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_THREADS))
    with one_blas_thread:
        try:
            progress(0.0, step)
            for at, result in zip(places, pool.map(work, places), strict=True):
                results[at] = result
                progress(len(results) / len(places), step)
        finally:
            pool.shutdown(cancel_futures=True)
    return results
