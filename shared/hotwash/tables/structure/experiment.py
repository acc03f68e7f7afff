"""Whether a table holds a designed experiment, and if so, its settings and its results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from hotwash.schemas.arrays import IntArray
from hotwash.tables.replicates import constant_within, group_codes, replicate_groups
from hotwash.tables.structure import vocabulary as words
from hotwash.tables.structure.margins import Column, margin
from hotwash.tables.structure.settings import ANCHOR, WIDE, Hints, Split, Weighing
from hotwash.tables.structure.vocabulary import is_named

# Columns are weighed on a sample of this many cells, and of no fewer runs than this.
MOST_CELLS = 300_000
FEWEST_SAMPLED = 1000
# A wider table is weighed only if some of this many of its columns look planned.
PROBED_COLUMNS = 60
# Fewer runs than this show no design.
FEWEST_RUNS = 8
# The evidence, in nats, with which a column or two columns show that somebody planned them.
PLANNED_ALONE = 4.0
PLANNED_TOGETHER = 10.0
# What it counts for, in nats, that a column differs between a scenario's runs, or agrees.
DIFFERS = -12.0
AGREES = 1.5
# With more results than this for each, a few columns are independent and uniform by chance.
MOST_RESULTS_PER_DRAW = 4
# A column with this rank correlation with a target would be selected, be it a setting or not.
GOES_WITH_THE_TARGET = 0.3
# A design is regular if this share of its runs have the usual number of replicates. Some get lost.
REGULAR = 0.7


@dataclass(frozen=True)
class Bookkeeping:
    """What the columns that are neither settings nor results say of the table."""

    seeded: bool = False
    simulated: bool = False
    """Whether they are those of a program that runs experiments."""


@dataclass(frozen=True)
class Experiment:
    settings: list[str]
    results: list[str]
    certain: bool
    """False where the settings are merely independent draws, as observed columns may be."""
    doubtful: list[str]
    """Settings that may as well be results, and that go with a target, so that it matters."""


def find_experiment(frame: pl.DataFrame, hints: Hints, books: Bookkeeping) -> Experiment | None:
    """`frame` has one row for each run, and only the columns that may be settings."""
    if len(frame) < FEWEST_RUNS or not frame.width:
        return None
    sample, hints = _sample(frame, hints)
    if not hints.declared and not books.simulated and not _worth_weighing(sample):
        return None
    weighing = Weighing(sample, hints)
    replicated = _weigh_replicates(weighing, books)
    if not (weighing.anchors or replicated or books.simulated) and frame.width > PROBED_COLUMNS:
        return None
    split = weighing.best_split()
    noise = _noise(frame, weighing, split, books)
    settings = [name for name in frame.columns if name in split.settings and name not in noise]
    settings += [name for name in hints.targets if _is_planned_target(weighing, name, settings)]
    if not settings:
        return None
    results = [name for name in frame.columns if name not in settings]
    certain = bool(hints.declared) or books.simulated or replicated
    certain = (
        certain
        or _is_planned(weighing, settings, books)
        or _is_replicated(frame, weighing, settings)
    )
    if not certain and not _is_sampled(weighing, split, settings, results):
        return None
    doubtful = _doubtful(weighing, settings) if certain and not split.side_by_side else []
    return Experiment(settings, results, certain, doubtful)


def _doubtful(weighing: Weighing, settings: list[str]) -> list[str]:
    targets = [name for name in weighing.hints.targets if name in weighing.columns]
    if weighing.hints.declared or len(settings) > WIDE or not targets:
        return []
    responses = np.hstack([weighing.terms(name)[:, :1] for name in targets])

    def is_doubtful(name: str) -> bool:
        column, terms = weighing.columns[name], weighing.terms(name)
        if weighing.margins[name].planned >= PLANNED_ALONE or is_named(name, words.PLAN):
            return False
        if np.abs(terms.T @ responses).max() < GOES_WITH_THE_TARGET * len(terms):
            return False
        found = weighing.dependence(name, frozenset(settings) - {name})
        is_lever = (
            any(
                weighing.columns[other].levels == column.levels
                and weighing.columns[other].determines(column)
                for other in found.on
            )
            and not column.is_continuous
        )
        return found.evidence > 1 and found.direct and not is_lever

    return [name for name in settings if name not in targets and is_doubtful(name)]


def _sample(frame: pl.DataFrame, hints: Hints) -> tuple[pl.DataFrame, Hints]:
    """Whole scenarios where they are known, so that their replicates stay in sight."""
    wanted = max(FEWEST_SAMPLED, MOST_CELLS // max(frame.width, 15))
    if len(frame) <= wanted:
        return frame, hints
    rng = np.random.default_rng(0)
    scenario = hints.scenario
    if scenario is not None and scenario.max() > wanted / 10:
        rows = np.flatnonzero(rng.random(scenario.max() + 1)[scenario] < wanted / len(frame))
    else:
        rows = np.sort(rng.choice(len(frame), wanted, replace=False))
    return frame[rows], replace(hints, scenario=None if scenario is None else scenario[rows])


def _worth_weighing(frame: pl.DataFrame) -> bool:
    if frame.width <= PROBED_COLUMNS:
        return True
    probed = frame.head(FEWEST_SAMPLED).get_columns()[:: frame.width // PROBED_COLUMNS]
    varying = [column for column in map(Column.of, probed) if column.levels > 1]
    return any(margin(column, np.arange(len(column.codes))).evidence > ANCHOR for column in varying)


def _weigh_replicates(weighing: Weighing, books: Bookkeeping) -> bool:
    """Count it against each column that differs within a scenario. True if there are scenarios."""
    columns = weighing.columns
    for key in weighing.keys:
        is_scenario = key.name not in columns
        shared = [name for name in columns if key.determines(columns[name], 0.1)]
        has_target = not set(shared).isdisjoint(weighing.hints.targets)
        if not is_scenario and (has_target or len(shared) < 3 or _replicates(key.counts) < 2):
            continue
        differing = [name for name in columns if name not in shared]
        crossed = [name for name in differing if _is_crossed(columns[name], key)]
        if not shared and not crossed:
            continue
        for name in columns:
            if name in shared or name in crossed:
                weighing.hint(name, AGREES)
            elif not weighing.repeats_by_design(name):
                weighing.hint(name, DIFFERS)
        return is_scenario or books.seeded or bool(crossed)
    return False


def _is_crossed(column: Column, scenario: Column) -> bool:
    """Whether each scenario meets each of the column's levels as often as any other does."""
    cells = column.levels * scenario.levels
    if cells * REGULAR > len(column.codes):
        return False
    table = np.bincount(scenario.codes * column.levels + column.codes, minlength=cells)
    table = table.reshape(scenario.levels, column.levels)
    usual = np.median(table, axis=0)
    return bool(usual.min() > 0 and (table == usual).mean() >= REGULAR)


def _replicates(sizes: IntArray) -> int:
    """The usual size of a group, or 0 if too few runs are in groups of one size."""
    runs = np.bincount(sizes, sizes)
    usual = int(runs.argmax())
    # A group that lost a run still counts, unless little of it is left.
    nearly = runs[max(2, usual - 1 - usual // 10) : usual].sum() if usual > 3 else 0
    is_regular = runs[usual] >= runs.sum() / 2 and runs[usual] + nearly >= REGULAR * runs.sum()
    return usual if is_regular else 0


def _noise(frame: pl.DataFrame, weighing: Weighing, split: Split, books: Bookkeeping) -> list[str]:
    """Columns that nothing predicts, but which differ between a regular design's replicates."""
    firm = [
        name
        for name in split.settings
        if name in weighing.hints.declared
        or weighing.margins[name].planned > 1.5
        or (name in weighing.anchors and not weighing.columns[name].is_continuous)
        or weighing.repeats_by_design(name)
    ]
    doubtful = [name for name in split.settings if name not in firm]
    if not firm or not doubtful or (len(firm) < 3 and not books.seeded):
        return []
    points = group_codes(frame, firm)
    noise = []
    for name in sorted(doubtful, key=lambda name: weighing.columns[name].levels):
        replicates = _replicates(np.bincount(points))
        if replicates < 2:
            return []
        if constant_within(frame, [name], points):
            continue
        finer = group_codes(pl.DataFrame({"point": points, "of": frame[name]}), ["point", "of"])
        levels = weighing.columns[name].levels
        if levels <= replicates and _replicates(np.bincount(finer)) * levels == replicates:
            points = finer
            continue
        count = points.max() + 1
        if 3 <= levels <= replicates + 2 and finer.max() + 1 == len(frame):
            # Chance would give some replicates the same level.
            return noise
        evidence = weighing.margins[name].evidence
        splits_many = finer.max() + 1 >= 1.25 * count
        if splits_many and (
            evidence < 0 or (count >= FEWEST_RUNS and (books.seeded or evidence < ANCHOR))
        ):
            noise.append(name)
    return noise


def _is_planned_target(weighing: Weighing, name: str, settings: Sequence[str]) -> bool:
    """Whether the user asks about a setting, as in telling the plan from its results."""
    if name not in weighing.columns or name in settings:
        return False
    if weighing.margins[name].planned < PLANNED_ALONE:
        return False
    column = weighing.columns[name]
    if not column.is_continuous and any(
        weighing.columns[s].determines(column)
        for s in settings
        if weighing.columns[s].levels == column.levels
    ):
        return is_named(name, words.PLAN)
    return not weighing.dependence(name, frozenset(settings)).on


def _is_planned(weighing: Weighing, settings: list[str], books: Bookkeeping) -> bool:
    planned = [
        weighing.margins[name].planned
        for name in settings
        if weighing.margins[name].planned > 1.5
        and not is_named(name, words.CALENDAR)
        and (weighing.columns[name].is_continuous or weighing.columns[name].is_even)
    ]
    swept = [
        name
        for name in settings
        if weighing.columns[name].is_typed and weighing.columns[name].levels > 2
    ]
    if len(swept) >= max(2, 0.6 * len(settings)):
        return True
    if books.seeded and sum(planned) >= PLANNED_ALONE:
        return True
    return len(planned) >= max(2, len(settings) / 3) and sum(planned) >= PLANNED_TOGETHER


def _is_replicated(frame: pl.DataFrame, weighing: Weighing, settings: list[str]) -> bool:
    """Whether each of many combinations of a few independent columns was run equally often."""
    if len(settings) < 3 or not any(weighing.repeats_by_design(name) for name in settings):
        return False
    points = replicate_groups(
        frame, [name for name in settings if not is_named(name, words.CALENDAR)]
    )
    return (
        points is not None and points.max() >= FEWEST_RUNS and _replicates(np.bincount(points)) > 1
    )


def _is_sampled(weighing: Weighing, split: Split, settings: list[str], results: list[str]) -> bool:
    """Whether it is a Monte Carlo study: independent draws, and results that follow from them."""
    drawn = [
        name
        for name in settings
        if weighing.columns[name].values is not None
        and weighing.columns[name].levels > 4
        and not is_named(name, words.CALENDAR)
    ]
    uniform = [name for name in drawn if weighing.margins[name].evidence > 0.5]
    irregular = [name for name in drawn if weighing.margins[name].evidence < -2]
    if len(uniform) < 2 and not (len(drawn) >= 3 and split.side_by_side):
        return False
    if len(irregular) > len(settings) / 2 or len(results) > MOST_RESULTS_PER_DRAW * len(drawn):
        return False
    causes = [weighing.dependence(name, frozenset(settings)).on for name in results]
    # A track's speed follows from its type alone, and is no result of it.
    of_draws = [on for on in causes if not on.isdisjoint(drawn)]
    of_categories = [on for on in causes if on and on.isdisjoint(drawn)]
    if len(uniform) < 2:
        return len(of_draws) == len(results) and all(len(on) > 1 for on in causes)
    return len(of_draws) > len(of_categories) or not of_categories
