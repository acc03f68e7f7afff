"""The evidence that a column is one more setting, given some that are.

Settings are spread evenly and tell nothing about each other, while a result can be predicted from
them. So the evidence is that of the column's own values (`margins`), less that of its dependence on
the settings (`dependence`). It is in nats, and `python -m benchmarks.structure` set the weights.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import combinations

import numpy as np
import polars as pl

from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.tables.structure import vocabulary as words
from hotwash.tables.structure.copies import copies_of
from hotwash.tables.structure.dependence import Dependence, dependence, design_effect, terms_of
from hotwash.tables.structure.levels import FEWEST_DRAWS, Column
from hotwash.tables.structure.margins import MAX_UNIFORM, Margin, margin
from hotwash.tables.structure.vocabulary import is_named

# A column that nothing predicts is more often a setting than a result that is all noise.
PRIOR = 2.0
DECLARED = 25.0
# The most that dependence counts for. Settings are sometimes tied to one other, seldom to several.
MAX_ON_ONE = 8.0
MAX_ON_SEVERAL = 13.0
# What it counts for to be exactly uncorrelated with one more setting, and at most.
CROSSED = 1.0
MAX_CROSSED = 3.0
# What it counts for that a column shows no plan where others do.
UNPLANNED = -4.5
# With more levels than this, a column would show a plan if there were one.
MANY_LEVELS = 12
# A column that changes just when a setting does: a plan's lever, a second column of chosen levels,
# the same setting in other units, and a result of that setting alone.
LEVER = 2.5
SAME_IN_OTHER_UNITS = 0.5
OF_ONE_SETTING = -4.0
# What it counts for that a column is a measurement cut into a few bands.
CUT = -8.0
# With this much evidence of its own, a column looks like a setting before any other is known.
ANCHOR = 2.0
# With this much evidence of a plan, a column was plainly set.
PLANNED_ALONE = 4.0
# Rounding makes a few of a scenario's draws look like one: this share of what chance would.
MERGED_BY_ROUNDING = 0.1
# Dependence is tested on this many runs, where it is as plain as on more.
MOST_RUNS = 1000
# A uniform column is tested only if some correlation is this many standard errors.
WORTH_TESTING = 4.0
# In a wider table, columns that are plainly uniform are not tested against each other.
WIDE = 40


@dataclass(frozen=True)
class Hints:
    """What is known of the columns before their values are weighed."""

    targets: Sequence[str] = ()
    declared: Sequence[str] = ()
    """Settings beyond doubt."""
    evidence: dict[str, float] = field(default_factory=dict)
    scenario: IntArray | None = None
    seeded: bool = False
    """Whether a column holds a seed or numbers the replicates."""
    has_results: bool = False
    """Whether the table has results besides the columns that are weighed."""
    simulated: bool = False
    """Whether the ids are those of a program that runs experiments."""
    known_layout: bool = False
    """Whether they also stand where that program puts them."""
    dividers: dict[int, float] = field(default_factory=dict)
    """For each place between the columns at which ids stand, what a split there counts for."""


class Weighing:
    """The evidence on the columns of a table that has one row for each run."""

    def __init__(self, frame: pl.DataFrame, hints: Hints) -> None:
        self.hints = hints
        self.columns = {column.name: Column.of(column) for column in frame}
        self.names = list(self.columns)
        self._places = {name: place for place, name in enumerate(self.names)}
        self.keys = _keys(list(self.columns.values()), hints.scenario)
        self._draws = {name: self._draws_of(column) for name, column in self.columns.items()}
        self.margins = {name: self._margin(name) for name in self.names}
        self.hinted = dict.fromkeys(self.names, 0.0) | hints.evidence
        self._rows = np.sort(np.random.default_rng(0).permutation(len(frame))[:MOST_RUNS])
        self.terms = cache(self._terms)
        self.dependence = cache(self._dependence)
        self.anchors = [
            name
            for name in self.names
            if name in hints.declared
            or (self.margins[name].evidence >= ANCHOR and name not in hints.targets)
        ]
        self._doubt_the_unplanned()
        self._doubt_the_cuts(frame)

    def evidence(self, name: str, settings: Sequence[str]) -> float:
        if name in self.hints.declared:
            return DECLARED
        column = self.columns[name]
        own = self.margins[name].evidence
        is_uniform = own >= MAX_UNIFORM - 1
        if len(self.names) > WIDE and is_uniform:
            return PRIOR + self.hinted[name] + own
        closeness = self._closeness(name, settings)
        stands_alone = closeness.max(initial=0) < WORTH_TESTING / np.sqrt(len(self._rows))
        if stands_alone and own > ANCHOR and column.levels > column.runs / 2:
            return PRIOR + self.hinted[name] + own
        for other in settings[-WIDE:]:
            if (tied := self._tied(column, self.columns[other])) is not None:
                return self.hinted[name] + tied

        found = self.dependence(name, frozenset(settings))
        crossings = self._crossings(name, settings)
        # With no noise a result is crossed with the inert settings too, but the rest explain it.
        is_nearly_crossed = crossings > 1 and found.explained < 0.3
        if is_nearly_crossed or self._is_built_into_the_design(column, found):
            found = Dependence()
        on_several = len(found.on) > 1 and not column.is_typed and not is_uniform
        if found.explained > 0.8 and len(found.on) > 1 and self._correlation(found.on) < 0.15:
            # A function of a design's columns can be spread as evenly as they are.
            own = min(own, MAX_UNIFORM)
            on_several = True
        if crossings and not found.on:
            own += min(MAX_CROSSED, CROSSED * (crossings - 1))
        is_odd_one = not crossings and not column.is_typed and column.levels <= MANY_LEVELS
        if is_odd_one and self._is_factorial(settings):
            own -= MAX_CROSSED
        against = min(found.evidence, MAX_ON_SEVERAL if on_several else MAX_ON_ONE)
        return PRIOR + self.hinted[name] + own - against

    def repeats_by_design(self, name: str) -> bool:
        """Whether its values repeat as no measurement's would."""
        column = self.columns[name]
        if column.is_continuous:
            return bool(np.median(column.counts) > 1)
        return column.is_typed and column.is_even

    @cached_property
    def correlations(self) -> FloatArray:
        """The size of each two columns' rank correlation, in the order of `names`."""
        leading = self.leading_terms(self.names)
        return np.abs(leading.T @ leading) / len(leading)

    @property
    def tested_runs(self) -> int:
        return len(self._rows)

    def leading_terms(self, names: Collection[str]) -> FloatArray:
        """One standardised column for each name."""
        return np.column_stack([self.terms(name)[:, 0] for name in names])

    def _doubt_the_unplanned(self) -> None:
        """Where a plan set several columns, it very likely set all that were set."""
        names = [name for name in self.names if name not in self.hints.targets]
        planned = [
            name
            for name in names
            if self.margins[name].planned > ANCHOR + 0.5 or self.repeats_by_design(name)
        ]
        if len(planned) < (2 if len(names) <= 6 else 3):
            return
        is_dealt = sum(self.margins[name].dealt > 1 for name in planned) > len(planned) / 2
        for name in set(names) - set(planned):
            column = self.columns[name]
            # In a Saltelli design, whole numbers are drawn once for several runs, as the rest are.
            is_redrawn = any(column.levels <= key.levels for key in self.keys)
            if self.margins[name].planned >= ANCHOR or (is_redrawn and self._draws[name] is None):
                continue
            if column.levels > MANY_LEVELS:
                self.hinted[name] += UNPLANNED
            elif is_dealt and not column.is_typed:
                nearly_even = column.counts.min() > 0.8 * column.counts.max()
                self.hinted[name] += UNPLANNED / 2 if nearly_even else UNPLANNED

    def _doubt_the_cuts(self, frame: pl.DataFrame) -> None:
        """A flag or a band that is cut from a measurement follows from it, and did not cause it."""
        if len(self.names) > WIDE:
            return
        measured = [n for n, column in self.columns.items() if column.is_continuous]
        for name, column in self.columns.items():
            is_coarse = column.levels < FEWEST_DRAWS and not column.is_typed
            if measured and is_coarse and not self._crossings(name, self.anchors):
                closeness = np.abs(self.terms(name).T @ self.leading_terms(measured)).max(axis=0)
                nearest = measured[closeness.argmax()]
                if closeness.max() > len(self._rows) / 2 and copies_of(frame, nearest, [name]):
                    self.hinted[name] += CUT

    def _tied(self, column: Column, setting: Column) -> float | None:
        """The evidence for a column that changes just when a setting does, and has none its own."""
        if column.levels > setting.levels:
            return None
        if setting.is_continuous or column.is_continuous or setting.levels > setting.runs / 2:
            if self.correlations[self._places[column.name], self._places[setting.name]] < 0.9999:
                return None
            if column.is_typed:
                return PRIOR
            is_same = column.name in self.anchors and _is_linear(column, setting)
            return SAME_IN_OTHER_UNITS if is_same else OF_ONE_SETTING
        if not setting.determines(column):
            return None
        if is_named(setting.name, words.PLAN) or is_named(column.name, words.PLAN):
            return LEVER
        # With a level for each scenario, a setting fixes all the others.
        if any(key.levels <= setting.levels and key.determines(setting) for key in self.keys):
            return None
        if column.is_typed:
            return PRIOR
        if _is_linear(column, setting):
            return SAME_IN_OTHER_UNITS
        is_chosen = setting.is_typed or setting.grid is not None or setting.values is None
        # Levers that were drawn apart come in different orders, and a result mostly in the same.
        in_order = setting.values is None or self._correlation([column.name, setting.name]) > 0.95
        return OF_ONE_SETTING / 2 if is_chosen and in_order else LEVER / 2

    def _is_built_into_the_design(self, column: Column, found: Dependence) -> bool:
        """Whether a dependence is of a kind that designs have among their settings."""
        if not found.on or column.levels > MANY_LEVELS:
            return False
        # A fraction's generators, and a quasi-random sequence's digits, are products of others.
        if column.is_even and not found.direct and (column.levels == 2 or found.explained < 0.5):
            return True
        # Where one setting is changed at a time, each is at its baseline while another is not.
        alone = not any((column.changed & self.columns[name].changed).any() for name in found.on)
        return alone and bool(column.changed.mean() < 0.4)

    def _correlation(self, names: Collection[str]) -> float:
        """The mean size of their rank correlations."""
        places = [self._places[name] for name in names]
        return float(np.mean([self.correlations[pair] for pair in combinations(places, 2)]))

    def _closeness(self, name: str, others: Sequence[str]) -> FloatArray:
        return self.correlations[self._places[name], [self._places[other] for other in others]]

    def _crossings(self, name: str, settings: Sequence[str]) -> int:
        """With how many of the settings a column is exactly uncorrelated, as in a factorial."""
        return int((self._closeness(name, settings) < 1e-9).sum())

    def _is_factorial(self, settings: Sequence[str]) -> bool:
        first = settings[:4]
        return len(first) > 1 and self._correlation(first) < 1e-9

    def _dependence(self, name: str, settings: frozenset[str]) -> Dependence:
        column = self.columns[name]
        predictors = {other: self.terms(other) for other in self.names if other in settings}
        draws = self._draws[name]
        if draws is None:
            draws = self._points([name, *predictors])
        draws = np.unique(draws[self._rows], return_inverse=True)[1]
        response = self.terms(name)[:, : None if column.values is None else 1]
        if not column.is_continuous:
            anchors = [terms for other, terms in predictors.items() if other in self.anchors]
            inflation = design_effect(anchors[:WIDE]) * (draws.max() + 1) / len(draws)
            found = dependence(response, predictors, draws, max(1.0, inflation))
            # Levels that all occur a multiple of some number of times were drawn that much less.
            served = np.gcd.reduce(column.counts) * (draws.max() + 1) / len(draws)
            if (
                found.on
                and found.explained < 0.9
                and np.ptp(column.counts)
                and served > max(2, inflation)
            ):
                return dependence(response, predictors, draws, served)
            return found

        # With no noise, a result of a few crossed settings has too few values to show it.
        stepped = {n: terms for n, terms in predictors.items() if not self.columns[n].is_continuous}
        if self.repeats_by_design(name) and len(stepped) > 1:
            found = dependence(response, stepped, np.arange(len(draws)))
            if len(found.on) > 1 and found.explained > 0.7 and self._correlation(found.on) < 0.05:
                return found
        return dependence(response, predictors, draws)

    def _points(self, names: list[str]) -> IntArray:
        """A hash that is equal for runs that agree in all of these columns."""
        weights = np.random.default_rng(0).integers(1, 2**62, len(names))
        return np.column_stack([self.columns[name].codes for name in names]) @ weights

    def _terms(self, name: str) -> FloatArray:
        return terms_of(self.columns[name], self._rows)

    def _draws_of(self, column: Column) -> IntArray | None:
        """Each run's draw of the column, if it was drawn once for several runs or is continuous."""
        if column.is_continuous:
            return column.codes
        fixing = (key for key in self.keys if key.determines(column, MERGED_BY_ROUNDING))
        return next((key.codes for key in fixing), None)

    def _margin(self, name: str) -> Margin:
        column, draws = self.columns[name], self._draws[name]
        if draws is None or column.is_continuous:
            return margin(column)
        return margin(column, np.unique(draws, return_index=True)[1])


def _keys(columns: list[Column], scenario: IntArray | None) -> list[Column]:
    """The scenario, and columns whose values each serve a few runs as its do, coarsest first."""
    by_levels: dict[int, Column] = {}
    for column in columns:
        usual = column.runs / column.levels
        is_spread = column.counts.max() <= min(column.runs / 8, 3 * usual)
        if column.is_continuous and usual >= 1.5 and is_spread:
            by_levels.setdefault(column.levels, column)
    named = [] if scenario is None else [Column.of(pl.Series(scenario))]
    return named + [by_levels[levels] for levels in sorted(by_levels)][:8]


def _is_linear(column: Column, other: Column) -> bool:
    if column.values is None or other.values is None or column.has_blanks or other.has_blanks:
        return False
    first = column.values[column.codes] / np.abs(column.values).max()
    second = other.values[other.codes] / np.abs(other.values).max()
    return bool(abs(np.corrcoef(first, second)[0, 1]) > 0.99999)
