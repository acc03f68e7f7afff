"""A worker's fork server, from the outside. `hotwash.jobs.warm` is its inside."""

import multiprocessing
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name
from typing import Any

import psutil

_CONTEXT = multiprocessing.get_context("forkserver")
_IDLE_AFTER_S = 300.0
_MOST_GROWTH_BYTES = 100_000_000


class ForkServer:
    def __init__(self, preload: str, use_gpu: bool = False) -> None:
        """Start a server that has imported the module `preload`."""
        # Threads that spin while they wait would slow the job in the next slot.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        _CONTEXT.set_forkserver_preload([preload])
        self._lock = threading.RLock()
        self._running, self._used = 0, time.monotonic()
        self._pid, self.device = self._probe(use_gpu)
        self._usual_bytes = self._resident_bytes()

    @contextmanager
    def fork(self, function: str, *arguments: Any) -> Iterator[tuple[BaseProcess, Connection]]:
        """Run the dotted `function(*arguments, pipe)` in a process that ends with the block."""
        receiver, sender = _CONTEXT.Pipe(duplex=False)
        process = _CONTEXT.Process(target=_call, args=(function, *arguments, sender), daemon=True)
        with receiver:
            with self._lock, sender:
                process.start()
                self._running += 1
            try:
                yield process, receiver
            finally:
                process.kill()
                process.join()
                with self._lock:
                    process.close()
                    self._running, self._used = self._running - 1, time.monotonic()

    def rest(self, idle_after_s: float = _IDLE_AFTER_S) -> None:
        """Replace an idle server that has taken on a large library, such as torch, for some job."""
        with self._lock:
            if self._running or time.monotonic() - self._used < idle_after_s:
                return
            with suppress(psutil.NoSuchProcess):
                if self._resident_bytes() < self._usual_bytes + _MOST_GROWTH_BYTES:
                    return
                server = psutil.Process(self._pid)
                server.kill()
                # Multiprocessing reaps it, and starts another, when it is next asked to fork.
                while server.status() != psutil.STATUS_ZOMBIE or server.num_threads() > 1:
                    time.sleep(0.01)
            self._pid, _ = self._probe(use_gpu=False)

    def _resident_bytes(self) -> int:
        return psutil.Process(self._pid).memory_info().rss

    def _probe(self, use_gpu: bool) -> tuple[int, str]:
        with self.fork("hotwash.jobs.warm:introduce", use_gpu) as (_, pipe):
            return pipe.recv()


def _call(function: str, *arguments: Any) -> None:
    """Naming a process's function by string keeps the methods out of the worker itself."""
    resolve_name(function)(*arguments)
