"""Splits and responses are independent, so each core takes one at a time."""

from collections.abc import Callable

import numpy as np

from hotwash.learning.threads import on_cores
from hotwash.progress import Progress

At = tuple[int, int]
"""A split and a response."""


def for_each[T](
    work: Callable[[At], T], shape: tuple[int, ...], progress: Progress, step: str
) -> dict[At, T]:
    """Do `work` for each split and response. The last split has the most rows, so it goes first."""
    places = [(split, response) for split, response in np.ndindex(shape[:2])][::-1]
    return dict(zip(places, on_cores(work, places, progress, step), strict=True))
