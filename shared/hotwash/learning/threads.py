"""Shares the cores: one task to each, and BLAS on one thread where the matrices are small.

NumPy and SciPy each bring a pool of threads that spin while they wait. Code that takes turns
between the two has the pools fight for the cores, and runs many times slower than on one thread.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ContextDecorator, ExitStack
from functools import cache, partial

import numpy  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

from hotwash.progress import Progress, silent


@cache
def _blas(with_scipy: bool = False) -> ThreadpoolController:
    """A controller knows only the libraries loaded before it, and SciPy's may come later."""
    return ThreadpoolController().select(user_api="blas")


_MOST_CORES = 8
"""An analysis has about this many folds to run at once, and each running task holds memory."""
_PROGRESS_EVERY_S = 0.2
"""Often enough for a progress bar to look alive."""


def _cores() -> int:
    """What `OMP_NUM_THREADS` asks for, or else as many as BLAS would take."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return max((pool["num_threads"] for pool in _blas().info()), default=os.cpu_count() or 1)


CORES = min(_MOST_CORES, _cores())
"""How many threads the analyses' pools have."""


class _OneBlasThread(ContextDecorator):
    """The limit is the whole process's, so it holds until the last thread that wants it leaves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(_blas("scipy.linalg" in sys.modules).limit(limits=1))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


one_blas_thread = _OneBlasThread()
"""A decorator, or a context manager."""


def on_cores[T, R](
    work: Callable[[T], R], items: Iterable[T], progress: Progress = silent, step: str = ""
) -> list[R]:
    """The result of `work` for each of `items`, in order.

    The calling thread tells `progress` the share that is done, under the name `step`.
    """
    items = list(items)
    results: list[R] = []
    pool = ThreadPoolExecutor(CORES)
    with one_blas_thread:
        try:
            progress(0.0, step)
            for result in pool.map(work, items):
                results.append(result)
                progress(len(results) / len(items), step)
        finally:
            pool.shutdown(cancel_futures=True)
    return results


def together[R](tasks: Sequence[Callable[[Progress], R]], progress: Progress) -> list[R]:
    """The results of a few long `tasks`, run at once. Each is given a `Progress` of its own.

    The calling thread tells `progress` their mean share. If it is interrupted, each task stops at
    its next report.
    """
    reports = [(0.0, "")] * len(tasks)
    stop = threading.Event()

    def note(task: int, share: float, step: str) -> None:
        if stop.is_set():
            raise CancelledError
        reports[task] = share, step

    with one_blas_thread, ThreadPoolExecutor(CORES) as pool:
        try:
            futures = [pool.submit(task, partial(note, at)) for at, task in enumerate(tasks)]
            while wait(futures, timeout=_PROGRESS_EVERY_S).not_done:
                shares = [1.0 if f.done() else r[0] for f, r in zip(futures, reports, strict=True)]
                progress(sum(shares) / len(tasks), max(reports)[1])
            return [future.result() for future in futures]
        finally:
            stop.set()
