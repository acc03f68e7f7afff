"""A table, written out."""

from pathlib import Path

import polars as pl


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write Parquet or CSV, as the path's suffix says."""
    if path.suffix == ".parquet":
        frame.write_parquet(path)
    else:
        frame.write_csv(path)
