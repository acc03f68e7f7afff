"""A model's outputs, as columns after the table's own."""

from collections.abc import Collection

import polars as pl


def beside(runs: pl.DataFrame, outputs: pl.DataFrame) -> pl.DataFrame:
    """Programs look for the outputs by name, so in a clash the runs' own column gives way."""
    taken = {*runs.columns, *outputs.columns}
    clashes = [name for name in outputs.columns if name in runs.columns]
    return runs.rename({n: unused_name(f"{n}_input", taken) for n in clashes}).hstack(outputs)


def unused_name(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name
