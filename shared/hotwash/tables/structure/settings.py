"""Which columns an experiment set, and which its runs produced.

Settings are spread evenly and tell nothing about each other, while a result can be predicted from
them. Columns join the settings one at a time, each on the evidence of its own values (`margins`)
less that of its dependence on the earlier ones (`dependence`). Two orders are tried: the likeliest
settings first, and the table's own, since most programs write the settings side by side.

All evidence is in nats. `python -m benchmarks.structure` is what the weights were set by.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import polars as pl

from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.tables.structure import vocabulary as words
from hotwash.tables.structure.dependence import Dependence, dependence, design_effect, terms_of
from hotwash.tables.structure.margins import MAX_UNIFORM, Column, Margin, margin
from hotwash.tables.structure.vocabulary import is_named

# A column that nothing predicts is more often a setting than a result that is all noise.
PRIOR = 2.0
# The most that dependence counts for. Settings are sometimes tied to one other, seldom to several.
MAX_ON_ONE = 8.0
MAX_ON_SEVERAL = 13.0
# What it counts for that the settings stand side by side, and that ids part them from the results.
MAX_SIDE_BY_SIDE = 7.0
AT_A_DIVIDER = 4.0
# The same for settings that come first, where the ids stand as a known program writes them.
IN_A_KNOWN_LAYOUT = 10.0
# Fewer programs write their results first.
RESULTS_FIRST = -1.5
# What it counts for that a column is exactly uncorrelated with a setting, and with all of them.
CROSSED = 1.0
MAX_CROSSED = 3.0
# What it counts for that a column shows no plan where others do, and has levels enough to show one.
UNPLANNED = -4.5
MANY_LEVELS = 12
# Evidence with which a column counts as a setting before any other is looked at.
ANCHOR = 2.0
# The last few settings to join are tried in another order.
MOST_RETRIED = 12
# The table's order is given up once it has fallen this far below its best.
HOPELESS = 25.0
# Dependence is tested on this many runs, where it is as plain as on more.
MOST_RUNS = 1500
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
    known_layout: bool = False
    dividers: dict[int, float] = field(default_factory=dict)
    """For each place between the columns at which ids stand, what a split there counts for."""


@dataclass(frozen=True)
class Split:
    settings: list[str]
    evidence: dict[str, float]
    """For each column that was weighed, with the settings before it taken as known."""
    side_by_side: bool = False

    @property
    def total(self) -> float:
        return sum(self.evidence[name] for name in self.settings)


class Weighing:
    """The evidence on the columns of a table that has one row for each run."""

    def __init__(self, frame: pl.DataFrame, hints: Hints) -> None:
        self.hints = hints
        self._hinted = dict(hints.evidence)
        self.columns = {column.name: Column.of(column) for column in frame}
        self.names = list(self.columns)
        self.keys = self._find_keys()
        self._draws = {name: self._draws_of(column) for name, column in self.columns.items()}
        self.margins = {name: self._margin(name) for name in self.names}
        self._rows = np.arange(len(frame))
        if len(frame) > MOST_RUNS:
            self._rows = np.sort(np.random.default_rng(0).choice(len(frame), MOST_RUNS, False))
        self.terms = cache(self._terms)
        self.dependence = cache(self._dependence)
        self._doubt_the_unplanned()
        self.anchors = [
            name
            for name in self.names
            if name in hints.declared
            or (self.margins[name].evidence >= ANCHOR and name not in hints.targets)
        ]

    def hint(self, name: str, evidence: float) -> None:
        self._hinted[name] = self._hinted.get(name, 0.0) + evidence

    def repeats_by_design(self, name: str) -> bool:
        """Whether its values repeat as no measurement's would."""
        column = self.columns[name]
        repeats = column.is_continuous and np.median(column.counts) > 1
        return bool(repeats or (column.is_typed and column.is_even))

    def best_split(self) -> Split:
        free = self._likeliest_first()
        ordered = max(map(self._in_table_order, (False, True)), key=lambda found: found[0])
        # Of the 2^n ways to split n columns, 2n keep the settings side by side.
        count = len(self.names)
        bonus = min(MAX_SIDE_BY_SIDE, 1.5 + count * math.log(2) - math.log(2 * count))
        return ordered[1] if ordered[0] + bonus >= free.total else free

    def evidence(self, name: str, settings: Sequence[str]) -> float:
        """That a column is one more setting."""
        if name in self.hints.declared:
            return HOPELESS
        column, own = self.columns[name], self.margins[name].evidence
        hinted = PRIOR + self._hinted.get(name, 0.0)
        if len(self.names) > WIDE and own >= MAX_UNIFORM - 1:
            return hinted + own
        for other in settings:
            if (tied := self._tied(column, self.columns[other])) is not None:
                return tied + hinted - PRIOR
        found = self.dependence(name, frozenset(settings))
        if column.levels <= MANY_LEVELS and column.is_even and not found.direct:
            # A fraction's generators, and a quasi-random sequence's digits, are products of others.
            if column.levels == 2 or found.explained < 0.5:
                found = Dependence()
        several = len(found.on) > 1 and not column.is_typed and own < MAX_UNIFORM - 1
        if found.explained > 0.8 and len(found.on) > 1 and self._unrelated(found.on):
            # A function of a design's columns can be spread as evenly as they are.
            own, several = min(own, MAX_UNIFORM), True
        crossings = self._crossings(column, settings)
        if not found.on:
            own += min(MAX_CROSSED, CROSSED * (crossings - 1)) if crossings else 0.0
        if not crossings and not column.is_typed and self._is_factorial(settings):
            own -= MAX_CROSSED
        return hinted + own - min(found.evidence, MAX_ON_SEVERAL if several else MAX_ON_ONE)

    def _unrelated(self, names: frozenset[str], within: float = 0.15) -> bool:
        leading = np.column_stack([self.terms(name)[:, 0] for name in names])
        correlations = (leading.T @ leading / len(leading))[np.triu_indices(len(names), 1)]
        return bool(np.abs(correlations).mean() < within)

    def _is_factorial(self, settings: Sequence[str]) -> bool:
        first = settings[:4]
        return len(first) > 1 and all(
            self._crossings(self.columns[name], first) == len(first) - 1 for name in first
        )

    def _crossings(self, column: Column, settings: Sequence[str]) -> int:
        """With how many of the settings a column is exactly uncorrelated, as in a factorial."""
        own = self.terms(column.name)[:, 0]
        return sum(abs(own @ self.terms(name)[:, 0]) < 1e-6 for name in settings[:WIDE])

    def _doubt_the_unplanned(self) -> None:
        """Where a plan set several columns, it very likely set all that were set."""
        names = [name for name in self.names if name not in self.hints.targets]
        planned = [
            name
            for name in names
            if self.margins[name].planned > 2.5 or self.repeats_by_design(name)
        ]
        if len(planned) < 2 or (len(planned) == 2 and len(names) > 6):
            return
        dealt = sum(self.margins[name].dealt > 1 for name in planned) > len(planned) / 2
        for name in names:
            column = self.columns[name]
            # In a Saltelli design, whole numbers repeat as the other settings do.
            is_redrawn = self._draws[name] is None and any(
                column.levels <= key.levels for key in self.keys
            )
            if name not in planned and self.margins[name].planned < 2 and not is_redrawn:
                if column.levels > MANY_LEVELS:
                    self.hint(name, UNPLANNED)
                elif dealt and not column.is_typed:
                    self.hint(
                        name,
                        UNPLANNED / 2
                        if column.counts.min() > 0.8 * column.counts.max()
                        else UNPLANNED,
                    )

    def _likeliest_first(self) -> Split:
        crowding = self._crowding()

        def promise(name: str) -> tuple[float, int]:
            column = self.columns[name]
            own = self.margins[name].evidence + self._hinted.get(name, 0.0)
            if column.levels <= MANY_LEVELS * 2 and self.margins[name].dealt > 1.5:
                # A function of balanced columns is balanced too, and has more levels than they.
                own += 8 - self.margins[name].evidence + 2 * column.is_typed
            own += HOPELESS * (name in self.hints.declared)
            return -(own - crowding[name]), column.levels

        order = sorted((name for name in self.names if name not in self.hints.targets), key=promise)
        best = self._in_turn(order)
        # A result that comes before its settings counts against them, so it is tried after them.
        for name in best.settings[::-1][:MOST_RETRIED]:
            if self._is_blamed(name, order, best):
                later = [other for other in order if other != name] + [name]
                if (retried := self._in_turn(later)).total > best.total:
                    order, best = later, retried
        return best

    def _is_blamed(self, name: str, order: list[str], split: Split) -> bool:
        """Whether a later column was found to depend on this one."""
        if len(order) > WIDE:
            return False
        for place in range(order.index(name) + 1, len(order)):
            earlier = frozenset(order[:place]) & frozenset(split.settings)
            if name in self.dependence(order[place], earlier).on:
                return True
        return False

    def _in_turn(self, order: list[str]) -> Split:
        settings: list[str] = []
        evidence = {}
        for name in order:
            evidence[name] = self.evidence(name, settings)
            if evidence[name] > 0:
                settings.append(name)
        return Split(settings, evidence)

    def _in_table_order(self, backwards: bool) -> tuple[float, Split]:
        """The best split in which the settings come first, or last, and its evidence."""
        names = self.names[::-1] if backwards else self.names
        evidence: dict[str, float] = {}
        total, best, best_count = 0.0, -math.inf, 0
        for count, name in enumerate(names, 1):
            if name in self.hints.targets:
                break
            evidence[name] = self.evidence(name, names[: count - 1])
            total += evidence[name]
            place = len(names) - count if backwards else count
            if (score := total + self.hints.dividers.get(place, 0.0)) > best:
                best, best_count = score, count
            if total < best - HOPELESS:
                break
        best += RESULTS_FIRST if backwards else IN_A_KNOWN_LAYOUT * self.hints.known_layout
        return best, Split(names[:best_count], evidence, side_by_side=True)

    def _crowding(self) -> dict[str, float]:
        """How much each column has to do with the others. A result has most, so it comes later."""
        leading = np.column_stack([self.terms(name)[:, 0] for name in self.names])
        squares = (leading.T @ leading / len(leading)) ** 2
        np.fill_diagonal(squares, 0)
        squares[squares < 9 / len(leading)] = 0
        return dict(zip(self.names, np.minimum(3.0, 2 * squares.sum(axis=0)), strict=True))

    def _tied(self, column: Column, setting: Column) -> float | None:
        """The evidence for a column that changes just when a setting does, and so has none its own.

        It is a plan's lever, a second setting that was moved with the first, or a result of it.
        """
        if column.levels > setting.levels:
            return None
        if setting.levels > len(setting.codes) / 2 or setting.is_continuous or column.is_continuous:
            agreement = np.mean(self.terms(column.name)[:, 0] * self.terms(setting.name)[:, 0])
            if abs(agreement) < 0.9999:
                return None
            if column.is_typed:
                return 2.0
            is_uniform = self.margins[column.name].evidence > ANCHOR
            return 0.5 if is_uniform and self._is_linear(column, setting) else -4.0
        is_plan = is_named(setting.name, words.PLAN) or is_named(column.name, words.PLAN)
        is_scenario = any(
            key.levels <= setting.levels and key.determines(setting) for key in self.keys
        )
        if (is_scenario and not is_plan) or not setting.determines(column):
            return None
        if is_plan:
            return 2.5
        if column.is_typed:
            return 2.0
        return (
            -2.0 if setting.is_typed or setting.grid is not None or setting.values is None else 1.0
        )

    @staticmethod
    def _is_linear(column: Column, setting: Column) -> bool:
        if (
            column.values is None
            or setting.values is None
            or column.has_blanks
            or setting.has_blanks
        ):
            return False
        pair = column.values[column.codes], setting.values[setting.codes]
        return bool(abs(np.corrcoef(*pair)[0, 1]) > 0.99999)

    def _dependence(self, name: str, settings: frozenset[str]) -> Dependence:
        column = self.columns[name]
        others = [other for other in self.names if other in settings]
        draws = self._draws[name]
        if draws is None:
            draws = self._points([name, *others])
        draws = np.unique(draws[self._rows], return_inverse=True)[1]
        inflation = 1.0 if column.is_continuous else self._inflation(draws, others)
        response = self.terms(name)[:, : None if column.values is None else 1]
        found = dependence(
            response, {other: self.terms(other) for other in others}, draws, inflation
        )
        stepped = {
            other: self.terms(other) for other in others if not self.columns[other].is_continuous
        }
        if self.repeats_by_design(name) and column.is_continuous and len(stepped) > 1:
            # With no noise, a result of a few crossed settings has too few values to show it.
            by_run = dependence(response, stepped, np.arange(len(draws)))
            if len(by_run.on) > 1 and by_run.explained > 0.7 and self._unrelated(by_run.on, 0.05):
                return by_run
        return found

    def _inflation(self, draws: IntArray, settings: list[str]) -> float:
        anchors = [self.terms(other) for other in settings[:WIDE] if other in self.anchors]
        return max(1.0, design_effect(anchors) * (draws.max() + 1) / len(draws))

    def _points(self, names: list[str]) -> IntArray:
        """Runs that agree in all of these columns count as one."""
        weights = np.random.default_rng(0).integers(1, 2**62, len(names))
        return np.column_stack([self.columns[name].codes for name in names]) @ weights

    def _terms(self, name: str) -> FloatArray:
        return terms_of(self.columns[name])[self._rows]

    def _find_keys(self) -> list[Column]:
        """Columns whose values each serve a few runs, as a scenario's do. The coarsest is first."""
        keys = [column for column in self.columns.values() if column.is_continuous]
        by_levels: dict[int, Column] = {}
        for key in keys:
            runs = len(key.codes)
            if key.levels <= runs / 1.5 and key.counts.max() <= min(
                runs / 8, 3 * runs / key.levels
            ):
                by_levels.setdefault(key.levels, key)
        keys = [by_levels[levels] for levels in sorted(by_levels)][:8]
        if self.hints.scenario is not None:
            keys.insert(0, Column.of(pl.Series(self.hints.scenario)))
        return keys

    def _draws_of(self, column: Column) -> IntArray | None:
        """Each run's draw of the column, if it was drawn once for several runs or is continuous."""
        if column.is_continuous:
            return column.codes
        # Rounding makes a few of a key's draws look like one.
        return next((key.codes for key in self.keys if key.determines(column, 0.1)), None)

    def _margin(self, name: str) -> Margin:
        column, draws = self.columns[name], self._draws[name]
        if draws is None or column.is_continuous:
            return margin(column, np.arange(len(column.codes)))
        return margin(column, np.unique(draws, return_index=True)[1])
