"""Keeps BLAS to one thread where the matrices are small.

NumPy and SciPy each bring a pool of threads that spin while they wait. Code that takes turns
between the two has the pools fight for the cores, and runs many times slower than on one thread.
"""

import threading
from contextlib import ContextDecorator, ExitStack

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController


class _OneBlasThread(ContextDecorator):
    """The limit is the whole process's, so it holds until the last thread that wants it leaves."""

    def __init__(self) -> None:
        self._blas = ThreadpoolController().select(user_api="blas")
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(self._blas.limit(limits=1))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


one_blas_thread = _OneBlasThread()
"""A decorator, or a context manager."""
