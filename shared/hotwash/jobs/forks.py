"""A worker's fork server, from the outside. `hotwash.jobs.preload` is its inside."""

import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name
from typing import Any

_CONTEXT = multiprocessing.get_context("forkserver")


class ForkServer:
    """Starts each job's process as a copy of one that has already imported its code.

    `preload` names the module that the server imports. With `use_gpu`, `device` is the name of the
    GPU that jobs will use, if there is one. Otherwise it is `cpu`.
    """

    def __init__(self, preload: str, use_gpu: bool = False) -> None:
        # Threads that spin while they wait would slow the job in the next slot.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        _CONTEXT.set_forkserver_preload([preload])
        # Starting a process also polls the others, which must not be closed meanwhile.
        self._lock = threading.Lock()
        # Asking CUDA in the server would spoil it for every job, so a child asks.
        with self.fork("hotwash.jobs.process:send_device", use_gpu) as (_, pipe):
            self.device: str = pipe.recv()

    @contextmanager
    def fork(self, function: str, *arguments: Any) -> Iterator[tuple[BaseProcess, Connection]]:
        """Run the dotted `function(*arguments, pipe)` in a process that ends with the block."""
        receiver, sender = _CONTEXT.Pipe(duplex=False)
        process = _CONTEXT.Process(target=_call, args=(function, *arguments, sender), daemon=True)
        with receiver:
            with self._lock, sender:
                process.start()
            try:
                yield process, receiver
            finally:
                process.kill()
                process.join()
                with self._lock:
                    process.close()


def _call(function: str, *arguments: Any) -> None:
    """Naming a process's function by string keeps the analyses out of the worker itself."""
    resolve_name(function)(*arguments)
