"""Synthetic tables of indicators whose relations are known, for benchmarks and tests."""

import numpy as np
import polars as pl


def named(columns) -> pl.DataFrame:
    return pl.DataFrame({f"x{index:03}": column for index, column in enumerate(columns)})


def independent(
    rows: int, columns: int, seed: int = 0, scenarios: int = 0, between: float = 0
) -> pl.DataFrame:
    """Unrelated columns. With scenarios, the share `between` of each one's variance is theirs."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(columns, rows))
    if not scenarios:
        return named(values)
    scenario = np.arange(rows) % scenarios
    effects = rng.normal(size=(columns, scenarios))[:, scenario]
    table = named(between**0.5 * effects + (1 - between) ** 0.5 * values)
    return table.with_columns(scenario=scenario)


def related(rows: int, columns: int, groups: int = 8, seed: int = 0) -> pl.DataFrame:
    """Columns in groups, within which they correlate at 0.64."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(groups, rows))
    return named(0.8 * causes[i % groups] + 0.6 * rng.normal(size=rows) for i in range(columns))


def planted_links(seed: int) -> tuple[pl.DataFrame, set[frozenset[str]]]:
    """1,000 rows of 43 columns, five pairs of which correlate at 0.5. One value in 100 is wild."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(43, 1000))
    values[1:10:2] = 0.5 * values[0:10:2] + 0.75**0.5 * values[1:10:2]
    wild = rng.random(values.shape) < 0.01
    values[wild] = rng.normal(0, 1000, wild.sum())
    table = named(values)
    return table, {frozenset(table.columns[i : i + 2]) for i in range(0, 10, 2)}


def redundant(rows: int, columns: int, seed: int = 0) -> pl.DataFrame:
    """Three columns in ten are slightly noisy sums of one to four of the others."""
    rng = np.random.default_rng(seed)
    free = rng.normal(size=(round(0.7 * columns), rows))
    sums = []
    for _ in range(columns - len(free)):
        terms = rng.choice(len(free), rng.integers(1, 5), replace=False)
        total = rng.uniform(0.5, 1.5, len(terms)) @ free[terms]
        sums.append(total + rng.uniform(0.02, 0.18) * total.std() * rng.normal(size=rows))
    return named(rng.permutation(np.vstack([free, *sums])))


def low_rank(rows: int, columns: int, seed: int = 0) -> pl.DataFrame:
    """Every column mixes the same few causes, with noise that puts many near the threshold."""
    rng = np.random.default_rng(seed)
    causes = max(2, columns // 5)
    mixed = rng.normal(size=(columns, causes)) @ rng.normal(size=(causes, rows))
    noise = rng.uniform(0.05, 0.25, (columns, 1)) * mixed.std(axis=1, keepdims=True)
    return named(mixed + noise * rng.normal(size=mixed.shape))
