"""The inside of a worker's fork server, which imports what jobs need so that they start at once.

The server only imports. Torch, XGBoost and polars can deadlock in the child of a process that has
used their threads, and CUDA does not work in the child of a process that has started it.
"""

import gc
from collections.abc import Iterable
from importlib import import_module
from pkgutil import resolve_name

from hotwash.jit import start_runtime
from hotwash.schemas.registry import ANALYSES, Queue


def preload(queue: Queue, libraries: Iterable[str]) -> None:
    """Import the analyses of `queue`, and the `libraries` that they import only when they run."""
    for module in ("hotwash.jobs.process", *libraries):
        import_module(module)
    for analysis in ANALYSES.values():
        if analysis.queue == queue:
            resolve_name(analysis.method)
    start_runtime()
    # A job's garbage collector would otherwise write to every inherited page, and so copy it.
    gc.collect()
    gc.freeze()
