"""Replicates: runs of one scenario, which differ only by chance."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from hotwash.schemas.arrays import IntArray

_LONG = 5000
_FEWEST_SCENARIOS = 8
_MOST_LEVELS = 10
_BY_CHANCE = math.log(200)
_TELLING_COLUMNS = 32


def group_codes(frame: pl.DataFrame, by: Sequence[str]) -> IntArray:
    """A number for each row, from 0 in order of appearance, equal where the columns are equal."""
    key = pl.DataFrame({f"{at}": frame.get_column(name) for at, name in enumerate(by)})
    first = key.with_row_index("row").select(pl.col("row").first().over(key.columns))
    first_rows = first.to_series().to_numpy()
    return np.cumsum(first_rows == np.arange(frame.height))[first_rows] - 1


def replicate_groups(frame: pl.DataFrame, by: Sequence[str]) -> IntArray | None:
    """Each row's scenario, or None when no row has a replicate or all are one scenario."""
    if not by:
        return None
    # Where the hashes of a few columns all differ, so do the rows.
    hashes = pl.DataFrame([frame.get_column(name) for name in by[:_TELLING_COLUMNS]]).hash_rows()
    if np.diff(np.sort(hashes.to_numpy())).all():
        return None
    groups = group_codes(frame, by)
    return groups if 1 < groups.max() + 1 < frame.height else None


def varying_within(frame: pl.DataFrame, names: Sequence[str], groups: IntArray) -> list[str]:
    """The columns in which some scenario's replicates differ."""
    peers = _peers(groups)
    return [name for name in names if _differs(frame.get_column(name), peers)]


def results_among(frame: pl.DataFrame, names: Sequence[str], seeds: Sequence[str]) -> list[str]:
    """In a table that names no scenario or factor, the columns that differ between replicates.

    Leaving out a real factor does more harm than keeping a result, so this finds none unless the
    settings repeat as only a replicated design would.
    """
    settings = _settings(frame, names, seeds)
    return [name for name in names if name not in settings] if settings else []


def unnamed_settings(frame: pl.DataFrame, names: Sequence[str], seeds: Sequence[str]) -> list[str]:
    """In a table that names no scenario or factor, the columns that a run's replicates share."""
    # With no seed to show a design, two columns that repeat together are just an association.
    fewest = 1 if seeds else 3
    recurring = [name for name in names if _first_recurs(frame.get_column(name))]
    settings = _settings(frame, recurring, seeds) if len(recurring) >= fewest else []
    return settings if len(settings) >= fewest else []


def counted_groups(seed: pl.Series) -> IntArray | None:
    """Each row's scenario, where the same rising seeds were run for one scenario after another."""
    counts = _counts(seed) if seed.dtype.is_numeric() and not seed.has_nulls() else None
    if counts is None or len(counts) < 2:
        return None
    values = seed.to_numpy()
    groups = np.concatenate([[0], np.cumsum(values[1:] <= values[:-1])])
    return groups if _FEWEST_SCENARIOS <= groups[-1] + 1 < 1.4 * counts.max() else None


def crossed_settings(frame: pl.DataFrame, names: Sequence[str], groups: IntArray) -> list[str]:
    """The factors of a full factorial: columns whose every combination is one scenario."""
    shared = set(names) - set(varying_within(frame, names, groups))
    scenarios = frame[np.unique(groups, return_index=True)[1]]
    settings: list[str] = []
    cells = 1
    for levels, name in sorted((scenarios.get_column(name).n_unique(), name) for name in shared):
        if levels <= _MOST_LEVELS and scenarios.n_unique([*settings, name]) == cells * levels:
            settings, cells = [*settings, name], cells * levels
    return settings if cells == groups.max() + 1 else []


def _settings(frame: pl.DataFrame, names: Sequence[str], seeds: Sequence[str]) -> list[str]:
    if not seeds and frame.height > _LONG:
        names = [name for name in names if _may_be_balanced(frame.get_column(name))]
    counts = {name: _counts(frame.get_column(name)) for name in sorted(names)}
    repeating = {name: count for name, count in counts.items() if count is not None}
    return _balanced(frame, repeating, seeds) or (_led(frame, repeating) if seeds else [])


def _first_recurs(column: pl.Series) -> bool:
    """A test that spares counting the values of a measurement."""
    if column.dtype == pl.Float64 and not column.has_nulls():
        values = column.to_numpy()
        return bool((values[1:] == values[0]).any())
    return True


def _may_be_balanced(column: pl.Series) -> bool:
    """Whether a few values' counts share a factor, a test that spares counting all the others."""
    shared = column.null_count()
    for row in range(0, len(column), len(column) // 6):
        shared = math.gcd(shared, int((column == column.slice(row, 1)).sum()))
        if shared == 1:
            return False
    return True


def _counts(column: pl.Series) -> IntArray | None:
    """How often each value occurs, blank included, if they occur twice on average."""
    if column.dtype.is_numeric():
        counts = np.unique(column.to_numpy(), return_counts=True)[1]
    else:
        counts = column.alias("value").value_counts().get_column("count").to_numpy()
    return counts if 2 * len(counts) <= len(column) else None


def _peers(groups: IntArray) -> pl.Series:
    """For each row, the row that stands for its group."""
    chosen = np.empty(groups.max() + 1, dtype=np.uint32)
    chosen[groups] = np.arange(len(groups))
    return pl.Series(chosen[groups])


def _differs(column: pl.Series, peers: pl.Series) -> bool:
    return not column.equals(column.gather(peers))


def _balanced(frame: pl.DataFrame, counts: dict[str, IntArray], seeds: Sequence[str]) -> list[str]:
    """With R runs of each scenario, each setting, and each set of them, occurs a multiple of R."""
    surprise = {n: (len(c) - 1) * math.log(np.gcd.reduce(c)) for n, c in counts.items()}
    settings: list[str] = []
    groups: IntArray = np.zeros(frame.height, dtype=np.int64)
    peers = _peers(groups)
    for name in sorted(filter(surprise.get, counts), key=lambda name: -surprise[name]):
        column = frame.get_column(name)
        if not _differs(column, peers):
            settings.append(name)
            continue
        finer = group_codes(pl.DataFrame({"group": groups, "value": column}), ["group", "value"])
        if np.gcd.reduce(np.bincount(finer)) > 1:
            settings, groups, peers = [*settings, name], finer, _peers(finer)
        elif surprise[name] > _BY_CHANCE:
            # Too even to be a result: a factor that is crossed with the others.
            return []
    scenarios, replicates = groups.max() + 1, np.bincount(groups).max()
    numbered = any(frame.get_column(seed).n_unique() == replicates for seed in seeds)
    # A few crossed settings would repeat beside continuous factors too, but a sparse set would not.
    sparse = _FEWEST_SCENARIOS <= scenarios <= math.prod(len(counts[n]) for n in settings) // 4
    return settings if numbered or sparse else []


def _led(frame: pl.DataFrame, counts: dict[str, IntArray]) -> list[str]:
    """Where runs are missing: a column of many values that all but fixes the other settings."""
    for name in sorted(counts, key=lambda name: -len(counts[name]))[:8]:
        values = len(counts[name])
        settings = [n for n in counts if frame.n_unique(list({name, n})) <= 1.1 * values]
        crossed = any(c.max() < 1.3 * c.min() for n, c in counts.items() if n not in settings)
        if values >= _FEWEST_SCENARIOS and len(settings) >= max(3, len(counts) / 2) and not crossed:
            return settings
    return []


def constant_within(frame: pl.DataFrame, names: Sequence[str], groups: IntArray) -> list[str]:
    """The columns in which the rows of each group agree."""
    peers = _peers(groups)
    return [name for name in names if not _differs(frame.get_column(name), peers)]
