"""The inside of a worker's fork server, which holds what jobs need so that they start at once.

It begins with its queue's methods. Each job then tells it which further modules and kernels it had
to load, and the next job finds them loaded. Torch, XGBoost and polars can deadlock in the child of
a process that has used their threads, so the server only ever imports and loads.
"""

import gc
import os
import pickle
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pkgutil import resolve_name
from typing import Any

from numba.core.dispatcher import Dispatcher

from hotwash.jit import compiled, start_runtime
from hotwash.learning.devices import choose_device
from hotwash.schemas.registry import ANALYSES, Queue

_Need = tuple[str, Any]
"""A module's name and None, or a kernel's dotted name and the types that it was called with."""

_LARGEST_MESSAGE = 1 << 20
# Importing torch is safe before a fork, but the parts that it loads later promise no such thing.
_MAY_START_CUDA = ("torch.", "triton")


class _Needs:
    """Made in the server, and inherited by each job."""

    def __init__(self) -> None:
        self._server, self._loading = os.getpid(), threading.Lock()
        # A datagram arrives whole or not at all, even from a job that is killed.
        self._inbox, self._outbox = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._inbox.setblocking(False)
        self._outbox.setblocking(False)
        self._known = set(_loaded())
        signal.signal(signal.SIGUSR1, self._load)

    def tell(self) -> None:
        news = [need for need in _loaded() if need not in self._known]
        if news and os.getppid() == self._server:
            with suppress(OSError):
                self._outbox.send(pickle.dumps(news))
                os.kill(self._server, signal.SIGUSR1)

    def _load(self, *_: object) -> None:
        # A second signal may interrupt this handler, which then reads that job's message too.
        if not self._loading.acquire(blocking=False):
            return
        # What can't be loaded here is left for each job to load.
        with suppress(Exception):
            while True:
                for name, types in pickle.loads(self._inbox.recv(_LARGEST_MESSAGE)):
                    self._known.add((name, types))
                    with suppress(Exception):
                        import_module(name) if types is None else resolve_name(name).compile(types)
                gc.freeze()
        self._loading.release()


_needs: _Needs | None = None


def warm_up(queue: Queue) -> None:
    global _needs
    import_module("hotwash.jobs.process")
    for analysis in ANALYSES.values():
        if analysis.queue == queue:
            resolve_name(analysis.method)
    start_runtime()
    _needs = _Needs()
    # A job's garbage collector would otherwise write to every inherited page, and so copy it.
    gc.collect()
    gc.freeze()


def tell_needs() -> None:
    """In a job's process: have the server load whatever this job had to."""
    if _needs is not None:
        _needs.tell()


def introduce(use_gpu: bool, pipe: Connection) -> None:
    """In a process of its own, since asking CUDA in the server would spoil it for every job."""
    device = "cpu"
    if use_gpu and choose_device("auto") == "cuda":
        device = import_module("torch").cuda.get_device_name()
    pipe.send((os.getppid(), device))


def _loaded() -> Iterator[_Need]:
    """Every module, and the kernels that came from the disk, which the server need not compile."""
    for name, module in list(sys.modules.items()):
        if not name.startswith(_MAY_START_CUDA):
            yield name, None
        if getattr(module, "__dict__", {}).get("compiled") is compiled:
            for attribute, kernel in list(vars(module).items()):
                if isinstance(kernel, Dispatcher):
                    yield from ((f"{name}:{attribute}", types) for types in kernel.stats.cache_hits)
