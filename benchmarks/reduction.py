"""`reduce` against the usual loop that drops the largest variance inflation factor above 20."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import hotwash
from benchmarks.harness import arguments, print_table, side_by_side
from benchmarks.indicator_tables import low_rank, redundant

VIF = 20
"""An R² of 0.95."""


def inflation_factors(table: pl.DataFrame, columns: int) -> list[float]:
    from statsmodels.stats.outliers_influence import variance_inflation_factor

    design = np.column_stack([np.ones(table.height), table.to_numpy()])
    return [variance_inflation_factor(design, column + 1) for column in range(columns)]


def vif_loop(table: pl.DataFrame) -> list[str]:
    kept = table.columns
    while max(factors := inflation_factors(table[kept], len(kept))) >= VIF:
        del kept[np.argmax(factors)]
    return kept


def vif_choice(table: pl.DataFrame) -> list[str]:
    """The same choice from the inverse correlation matrix, for tables that take the loop hours."""
    kept = list(range(table.width))
    correlations = np.corrcoef(table.to_numpy().T)
    while True:
        square = correlations[np.ix_(kept, kept)] + 1e-12 * np.eye(len(kept))
        factors = np.linalg.inv(square).diagonal()
        if factors.max() < VIF:
            return [table.columns[column] for column in kept]
        del kept[factors.argmax()]


def worst_r2(table: pl.DataFrame, kept: list[str]) -> float:
    """How well least squares rebuilds the worst of the dropped columns."""
    if len(kept) == table.width:
        return 1.0
    inputs, outputs = (part.to_numpy().astype(float) for part in (table[kept], table.drop(kept)))
    inputs, outputs = ((m - m.mean(axis=0)) / m.std(axis=0) for m in (inputs, outputs))
    errors = outputs - inputs @ np.linalg.lstsq(inputs, outputs)[0]
    return float(1 - errors.var(axis=0).max())


def speed(data: Path | None) -> None:
    """On 500 indicators the loop takes hours, so its time is a low estimate: the number of its
    regressions, times what one takes in its last and smallest round."""

    def rows() -> Iterator[list[object]]:
        for make in (redundant, low_rank):
            table = make(1000, 43)
            calls = {"ours": partial(hotwash.reduce, table), "theirs": partial(vif_loop, table)}
            assert vif_loop(table) == vif_choice(table)
            ours, theirs = side_by_side(calls, rounds=3).values()
            yield [make.__name__, "1,000 x 43", ours, theirs, theirs / ours]
        for make in (redundant, low_rank):
            table = make(2000, 500)
            kept = vif_choice(table)
            calls = {
                "ours": partial(hotwash.reduce, table),
                "five": partial(inflation_factors, table[kept], 5),
            }
            ours, five = side_by_side(calls, rounds=2).values()
            theirs = five / 5 * sum(range(len(kept), table.width + 1))
            yield [make.__name__, "2,000 x 500", ours, f"> {theirs:.0f}", f"> {theirs / ours:.0f}"]

    print_table(["Table", "Size", "Hotwash s", "VIF loop s", "Speed-up"], rows())


def size(data: Path | None) -> None:
    def compared(name: str, tables: list[pl.DataFrame]) -> list[object]:
        ours = [hotwash.reduce(table).kept for table in tables]
        theirs = [vif_choice(table) for table in tables]
        sizes = np.array([[len(kept) for kept in side] for side in (ours, theirs)])
        broken = [np.array(list(map(worst_r2, tables, side))) < 0.95 for side in (ours, theirs)]
        more = sizes[0] > sizes[1]
        counts = [more.sum(), (more & ~broken[1]).sum(), broken[0].sum(), broken[1].sum()]
        return [name, len(tables), *sizes.mean(axis=1).tolist(), *counts]

    def rows() -> Iterator[list[object]]:
        for make in (redundant, low_rank):
            yield compared(f"{make.__name__}, 43", [make(1000, 43, seed) for seed in range(50)])
            yield compared(f"{make.__name__}, 500", [make(2000, 500, seed) for seed in range(2)])
        for path in sorted(data.glob("*.csv")) if data else []:
            table = hotwash.read_table(path).select(pl.selectors.numeric())
            if table.width > 1 and len(vif_choice(table)) < table.width:
                yield compared(path.stem, [table])

    kept = ["Hotwash keeps", "VIF loop keeps", "Hotwash keeps more", "and the loop's drops hold"]
    print_table(["Tables", "Count", *kept, "Hotwash R² < 0.95", "VIF loop R² < 0.95"], rows())


PARTS = {"speed": speed, "size": size}

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    options = arguments(__doc__, PARTS).parse_args()
    PARTS[options.part](options.data)
