"""From frequent itemsets to rules: confidence, then lift, then the tests."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import combinations, product

import numpy as np

from hotwash.analyses.mining.apriori import Explosion
from hotwash.analyses.mining.levels import Level
from hotwash.analyses.mining.significance import Counts, RuleTest, Sides
from hotwash.schemas.arrays import Array, FloatArray, IntArray
from hotwash.schemas.mining import RuleCounts, Thresholds

Without = Callable[[int, IntArray], tuple[IntArray, IntArray]]
"""For some rules, less one condition: the rows with both sides, and those with the antecedent."""

_BATCH = 16_384
"""Itemsets that are tried together. Their arrays stay in the processor's cache."""


@dataclass(frozen=True)
class Rules:
    """Rules side by side. A side that is shorter than the longest is padded with -1."""

    antecedents: IntArray
    consequents: IntArray
    both: IntArray
    """The rows with both sides."""
    covered: IntArray
    """The rows with the antecedent."""
    base: IntArray
    """The rows with the consequent."""
    tests: FloatArray
    """The number of tests that its p-value is corrected for."""

    def __len__(self) -> int:
        return len(self.both)

    def __getitem__(self, which: IntArray) -> "Rules":
        return Rules(*(getattr(self, part.name).take(which, axis=0) for part in fields(self)))

    @classmethod
    def joined(cls, batches: Sequence["Rules"]) -> "Rules":
        def stacked(name: str) -> Array:
            parts = [getattr(batch, name) for batch in batches]
            return np.concatenate(parts) if parts else np.empty(0, np.int64)

        sides = [_padded([getattr(b, part.name) for b in batches]) for part in fields(cls)[:2]]
        return cls(sides[0], sides[1], *(stacked(part.name) for part in fields(cls)[2:]))

    def table(self, rows: int) -> tuple[Counts, Sides]:
        return (self.both, self.covered, self.base, rows), (self.antecedents, self.consequents)

    def leverage(self, rows: int) -> FloatArray:
        """The share of rows with both sides, beyond what independence would give."""
        return (self.both - self.covered * self.base / rows) / rows

    def strength(self, rows: int) -> FloatArray:
        """The correlation between the two sides."""
        one, other = self.covered / rows, self.base / rows
        spread = np.sqrt(one * (1 - one) * other * (1 - other))
        return self.leverage(rows) / np.maximum(spread, 1e-300)


def confidence(both: IntArray, covered: IntArray) -> FloatArray:
    """n(X ∪ Y) / n(X)."""
    return both / covered


def lift(both: IntArray, covered: IntArray, base: IntArray, rows: int) -> FloatArray:
    """Confidence over the consequent's support. At 1 the two sides are independent."""
    return both * rows / (covered * base)


@dataclass
class Sieve:
    """Takes candidate rules, keeps those that pass, and counts the fate of the others."""

    limits: Thresholds
    test: RuleTest
    most_rules: int
    counts: RuleCounts = field(default_factory=RuleCounts)
    kept: list[Rules] = field(default_factory=list)

    def add_itemsets(self, level: Level) -> None:
        """Try each way of parting these itemsets into an antecedent and a consequent."""
        if level.length < 2:
            return
        splits = list(self._splits(level.length))
        tests = self.test.possible_itemsets(level.length) * len(splits)
        for right, start in product(splits, range(0, len(level), _BATCH)):
            self._add_split(level, np.arange(start, min(start + _BATCH, len(level))), right, tests)

    def _add_split(self, level: Level, which: IntArray, right: list[int], tests: float) -> None:
        left = [place for place in range(level.length) if place not in right]
        shorter, positions = _subsets(level, which, right)
        both, covered = level.counts[which], shorter.counts[positions]
        if len(right) == 1:
            base = self.test.items.counts.take(level.itemsets[:, right[0]][which])
        else:
            ends, at = _subsets(level, which, left)
            base = ends.counts[at]
        passed = self._above_thresholds(both, covered, base)
        which, positions = which[passed], positions[passed]
        itemsets = level.itemsets.take(which, axis=0)
        table = both[passed], covered[passed], base[passed]
        rules = Rules(itemsets[:, left], itemsets[:, right], *table, self._tests(tests, passed))

        def without(place: int, live: IntArray) -> tuple[IntArray, IntArray]:
            assert shorter.shorter is not None
            return (
                shorter.counts[level.without[left[place]][which[live]]],
                shorter.shorter.counts[shorter.without[place][positions[live]]],
            )

        self._keep(rules, without)

    def add_antecedents(self, level: Level, consequent: int) -> None:
        """Try these itemsets, counted within one consequent, as its antecedents."""
        items, shorter = self.test.items, level.shorter
        assert shorter is not None
        tests = sum(
            self.test.possible_itemsets(level.length, column)
            for column in items.columns[items.fixed]
        )
        base = np.full(len(level), items.counts[consequent])
        passed = self._above_thresholds(level.counts, level.overall, base)
        table = level.counts[passed], level.overall[passed], base[passed]
        ends = np.full((len(passed), 1), consequent, dtype=np.int32)
        rules = Rules(level.itemsets[passed], ends, *table, self._tests(tests, passed))

        def without(place: int, live: IntArray) -> tuple[IntArray, IntArray]:
            positions = level.without[place][passed[live]]
            return shorter.counts[positions], shorter.overall[positions]

        self._keep(rules, without)

    def _splits(self, length: int) -> Iterator[list[int]]:
        """The consequent's positions. A tested rule has one, since several only restate it."""
        for size in range(1, length if self.limits.alpha is None else 2):
            yield from map(list, combinations(range(length), size))

    def _above_thresholds(self, both: IntArray, covered: IntArray, base: IntArray) -> IntArray:
        rows, limits = self.test.items.rows, self.limits
        lifts: FloatArray
        if limits.alpha is None:
            # Other libraries divide supports, and this rounds at a threshold exactly as they do.
            sure = (both / rows) / (covered / rows)
            confident = np.flatnonzero(sure >= limits.confidence)
            lifts = sure[confident] / (base[confident] / rows)
        else:
            confident = np.flatnonzero(confidence(both, covered) >= limits.confidence)
            lifts = lift(both[confident], covered[confident], base[confident], rows)
        passed = confident[lifts >= limits.lift]
        self.counts.candidates += len(confident)
        self.counts.rejected_by_lift += len(confident) - len(passed)
        return passed

    def _tests(self, possible_rules: float, passed: IntArray) -> FloatArray:
        """Each length gets an equal share of alpha, so that long rules don't swamp short ones."""
        return np.full(len(passed), possible_rules * (self.limits.max_items - 1))

    def _keep(self, rules: Rules, without: Without) -> None:
        if self.limits.alpha is not None and len(rules):
            level = self.limits.alpha / rules.tests[0]
            live = np.flatnonzero(self.test.passes(*rules.table(self.test.items.rows), level))
            productive = self._productive(rules, live, without, level)
            self.counts.rejected_by_test += len(rules) - len(live)
            self.counts.rejected_as_restating += len(live) - len(productive)
            rules = rules[productive]
        self.counts.found += len(rules)
        if self.counts.found > self.most_rules:
            raise Explosion(
                f"The search outgrows its cap of {self.most_rules:,} rules; raise min_support, "
                "min_confidence or min_lift, or lower max_items."
            )
        self.kept.append(rules)

    def _productive(self, rules: Rules, live: IntArray, without: Without, level: float) -> IntArray:
        """Those of `live` in which each condition matters among the rows that meet the others."""
        conditions = rules.antecedents.shape[1]
        for place in range(conditions if conditions > 1 else 0):
            if len(live):
                table = rules.both[live], rules.covered[live], *without(place, live)
                sides = (
                    rules.antecedents[:, place][live, None],
                    rules.consequents.take(live, axis=0),
                )
                live = live[self.test.passes(table, sides, level)]
        return live


def _subsets(level: Level, which: IntArray, removed: list[int]) -> tuple[Level, IntArray]:
    """Where these itemsets are, without the items at those places."""
    for place in reversed(removed):
        assert level.shorter is not None
        level, which = level.shorter, level.without[place][which]
    return level, which


def _padded(sides: list[IntArray]) -> IntArray:
    width = max((side.shape[1] for side in sides if len(side)), default=1)
    padded = np.full((sum(map(len, sides)), width), -1, dtype=np.int32)
    start = 0
    for side in filter(len, sides):
        padded[start : start + len(side), : side.shape[1]] = side
        start += len(side)
    return padded
