"""What a worker's fork server loads, so that a job starts in milliseconds.

Torch, XGBoost and polars can deadlock in a child whose parent has used their threads, so nothing
here does more than import them.
"""

from importlib import import_module
from pkgutil import resolve_name

import numba

from hotwash.schemas.registry import ANALYSES


def warm_up(queue: str, libraries: list[str]) -> None:
    for name in (*libraries, "hotwash.jobs.process", "psycopg", "sqlalchemy.dialects.postgresql"):
        import_module(name)
    for analysis in ANALYSES.values():
        if analysis.queue == queue:
            resolve_name(analysis.method)
    _start_numba()


@numba.njit(cache=True)
def _start_numba() -> int:
    """Numba sets itself up on the first call of any kernel."""
    return 0
