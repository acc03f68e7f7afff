"""What replicates show: their settings agree, so a column in which they differ is a result."""

import numpy as np
import polars as pl

from hotwash.schemas.arrays import IntArray
from hotwash.tables.replicates import constant_within, group_codes
from hotwash.tables.structure.levels import Column
from hotwash.tables.structure.margins import multiple
from hotwash.tables.structure.weighing import ANCHOR, MERGED_BY_ROUNDING, Weighing

# What it counts for, in nats, that a column differs between a scenario's runs, or agrees.
DIFFERS = -12.0
AGREES = 1.5
# A design is regular if this share of its runs have the usual number of replicates. Some get lost.
REGULAR = 0.7
# A share of a column's variance that is most of it.
MOSTLY = 0.7
# With no seed to show a design, fewer columns than this that repeat together may just be related.
FEWEST_SHARED = 3
# Among fewer scenarios than this, a column that is evenly spread may be one more setting.
FEWEST_SCENARIOS = 8


def weigh_scenarios(weighing: Weighing) -> bool:
    """Add what the scenarios show to each column's evidence. True if they show a design."""
    columns = weighing.columns
    for key in weighing.keys:
        is_named = key.name not in columns
        shared = {name for name in columns if key.determines(columns[name], MERGED_BY_ROUNDING)}
        # A result with no noise repeats too, but then it fixes the target.
        is_setting = len(shared) >= FEWEST_SHARED and shared.isdisjoint(weighing.hints.targets)
        if not is_named and not (
            is_setting and (weighing.hints.seeded or usual_size(key.counts) > 1)
        ):
            continue
        crossed = {name for name in columns.keys() - shared if _is_crossed(columns[name], key)}
        if not shared and not crossed:
            continue
        for name in columns:
            if name in shared or name in crossed:
                weighing.hinted[name] += AGREES
            elif not weighing.repeats_by_design(name):
                weighing.hinted[name] += DIFFERS
        return is_named or weighing.hints.seeded or bool(crossed)
    return False


def noise_among(settings: list[str], frame: pl.DataFrame, weighing: Weighing) -> list[str]:
    """Columns that nothing predicts, but which differ between a regular design's replicates."""
    seeded = weighing.hints.seeded
    firm = [name for name in settings if _is_firm(name, weighing)]
    doubtful = [name for name in settings if name not in firm]
    if not doubtful or len(firm) < (1 if seeded else FEWEST_SHARED):
        return []
    points = group_codes(frame, firm)
    noise: list[str] = []
    for name in sorted(doubtful, key=lambda name: weighing.columns[name].levels):
        replicates = usual_size(np.bincount(points))
        if replicates < 2:
            return []
        if constant_within(frame, [name], points):
            continue
        finer = group_codes(pl.DataFrame({"point": points, "of": frame[name]}), ["point", "of"])
        levels = weighing.columns[name].levels
        if usual_size(np.bincount(finer)) * levels == replicates:
            points = finer
            continue
        if 3 <= levels <= replicates + 2 and finer.max() + 1 == len(frame):
            # Chance would give some replicates the same level.
            return noise
        evidence = weighing.margins[name].evidence
        scenarios = points.max() + 1
        is_plain = evidence < 0 or (scenarios >= FEWEST_SCENARIOS and (seeded or evidence < ANCHOR))
        # A setting that is changed alone parts only the baseline's runs.
        parted = np.bincount(points[np.unique(finer, return_index=True)[1]]) > 1
        if is_plain and parted.sum() >= max(2, scenarios / 5):
            noise.append(name)
    return noise


def holds_entities(weighing: Weighing, settings: list[str]) -> bool:
    """Whether rows that repeat the settings are sightings of one thing, and no replicates.

    What a scenario's results have in common comes from its settings. A track's range is its own.
    """
    others = [n for n in weighing.names if n not in settings and n not in weighing.hints.targets]
    for key in weighing.keys[:1]:
        differing = [name for name in others if not key.determines(weighing.columns[name])]
        own = [
            name
            for name in differing
            if _share_between(weighing.columns[name], key) > MOSTLY
            and weighing.dependence(name, frozenset(settings)).explained < 1 - MOSTLY
        ]
        return len(own) > len(differing) / 2
    return False


def _share_between(column: Column, groups: Column) -> float:
    """The share of the variance of a column's ranks that is not within the groups."""
    ranks = column.ranks
    residuals = ranks - (np.bincount(groups.codes, ranks) / groups.counts)[groups.codes]
    return float(1 - residuals @ residuals / (column.runs - groups.levels) / ranks.var())


def usual_size(sizes: IntArray) -> int:
    """The usual size of a group, or 0 if too few runs are in groups of one size."""
    runs = np.bincount(sizes, sizes)
    usual = int(runs.argmax())
    # A group that lost a run, or a tenth of its runs, still counts, unless little of it is left.
    nearly = runs[max(2, usual - 1 - usual // 10) : usual].sum() if usual > 3 else 0
    is_regular = runs[usual] >= runs.sum() / 2 and runs[usual] + nearly >= REGULAR * runs.sum()
    return usual if is_regular else 0


def _is_firm(name: str, weighing: Weighing) -> bool:
    is_even = name in weighing.anchors and not weighing.columns[name].is_continuous
    is_planned = weighing.margins[name].planned > 1.5 or weighing.repeats_by_design(name)
    is_replicated = multiple(weighing.columns[name].counts) > 1
    return is_even or is_planned or is_replicated or name in weighing.hints.declared


def _is_crossed(column: Column, scenario: Column) -> bool:
    """Whether each scenario meets each of the column's levels as often as any other does."""
    cells = column.levels * scenario.levels
    if cells * REGULAR > column.runs:
        return False
    counts = np.bincount(scenario.codes * column.levels + column.codes, minlength=cells)
    table = counts.reshape(scenario.levels, column.levels)
    usual = np.median(table, axis=0)
    return bool(usual.min() > 0 and (table == usual).mean() >= REGULAR)
