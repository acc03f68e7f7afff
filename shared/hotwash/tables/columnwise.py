"""Work on each column of a table, shared among the cores when the table is tall."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import polars as pl

_TALL = 50_000


def each_column[T, R](work: Callable[[T], R], columns: Iterable[T], rows: int) -> list[R]:
    """The results in order. Of several errors, the first column's is raised."""
    if rows < _TALL:
        return list(map(work, columns))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))
