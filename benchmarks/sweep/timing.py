"""One measurement, and the watch that takes it."""

import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace

import psutil

SAMPLE_EVERY_S = 0.02


@dataclass(frozen=True)
class Timing:
    interface: str
    what: str
    seconds: float
    megabytes: float
    peer: float | None = None
    """The peer's seconds."""
    peer_stopped: bool = False
    """Whether the peer was still at work after that long."""
    first: float | None = None
    """The seconds of a first request, where `seconds` is of later ones."""


@contextmanager
def watched(processes):
    """Time a block, and sample the largest resident size among what `processes()` returns."""
    seen, done = SimpleNamespace(seconds=0.0, megabytes=0.0), threading.Event()

    def sample():
        with suppress(psutil.Error):
            sizes = [process.memory_info().rss / 1e6 for process in processes()]
            seen.megabytes = max([seen.megabytes, *sizes])

    def keep_sampling():
        while not done.wait(SAMPLE_EVERY_S):
            sample()

    sampler = threading.Thread(target=keep_sampling)
    sampler.start()
    start = time.perf_counter()
    try:
        yield seen
        seen.seconds = time.perf_counter() - start
    finally:
        done.set()
        sampler.join()
    sample()


def middle(measure, enough_s=1.5, most=3):
    """The measurement of median time, out of as many as fit in `enough_s`."""
    taken = [measure()]
    while len(taken) < most and sum(each.seconds for each in taken) < enough_s:
        taken.append(measure())
    return sorted(taken, key=lambda each: each.seconds)[(len(taken) - 1) // 2]
