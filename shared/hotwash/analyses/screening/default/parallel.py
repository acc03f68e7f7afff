"""Splits and responses are independent, so each core takes one pair at a time."""

from collections.abc import Callable

import numpy as np

from hotwash.learning.threads import on_cores
from hotwash.progress import Progress

At = tuple[int, int]
"""A split and a response, which index any array of shape (splits, responses, ...)."""


def for_each[T](
    work: Callable[[At], T], shape: tuple[int, ...], progress: Progress, step: str
) -> dict[At, T]:
    """The result of `work` for each split and response.

    Args:
        work: Takes a split and a response.
        shape: Begins with the numbers of splits and of responses.
        progress: Told as each pair is done.
        step: What to tell it is being done.
    """
    pairs = [(split, response) for split, response in np.ndindex(shape[:2])]
    # The last split has the most rows, so it goes first.
    pairs.reverse()
    return dict(zip(pairs, on_cores(work, pairs, progress, step), strict=True))
