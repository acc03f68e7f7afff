"""From frequent itemsets to rules: confidence, then lift (the paper's step 2), then our tests."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from itertools import combinations, product

import numpy as np

from hotwash.analyses.mining.apriori import SearchTooLarge
from hotwash.analyses.mining.levels import Level
from hotwash.analyses.mining.significance import Contingency, RuleTest
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray
from hotwash.schemas.mining import RuleCounts, Thresholds

_Generalisation = Callable[[int, IntArray], tuple[IntArray, IntArray]]
"""Given a condition's place and some rules' positions, the counts of those rules without that
condition: the rows with both sides, and the rows with the antecedent."""

_BATCH = 16_384
"""Itemsets that are tried together. Their arrays stay in the processor's cache."""


@dataclass(frozen=True)
class Rules:
    """Rules as parallel arrays. A side that is shorter than the longest is padded with -1."""

    antecedents: IntArray
    """The items on the left, one rule to a row."""
    consequents: IntArray
    """The items on the right."""
    both: IntArray
    """The rows with both sides."""
    antecedent_rows: IntArray
    consequent_rows: IntArray
    tests: FloatArray
    """The number of tests that each p-value is corrected for."""

    def __len__(self) -> int:
        return len(self.both)

    def __getitem__(self, which: IntArray) -> "Rules":
        return Rules(*(getattr(self, part.name).take(which, axis=0) for part in fields(self)))

    @classmethod
    def joined(cls, batches: Sequence["Rules"]) -> "Rules":
        """The rules of all `batches`, in order."""

        def stacked(parts: list[Array]) -> Array:
            return np.concatenate(parts) if parts else np.empty(0, np.int64)

        return cls(
            antecedents=_padded([batch.antecedents for batch in batches]),
            consequents=_padded([batch.consequents for batch in batches]),
            both=stacked([batch.both for batch in batches]),
            antecedent_rows=stacked([batch.antecedent_rows for batch in batches]),
            consequent_rows=stacked([batch.consequent_rows for batch in batches]),
            tests=stacked([batch.tests for batch in batches]),
        )

    def contingency(self, rows: int) -> Contingency:
        """The rules' 2 x 2 tables, among all `rows`."""
        return Contingency(
            self.both,
            self.antecedent_rows,
            self.consequent_rows,
            rows,
            self.antecedents,
            self.consequents,
        )

    def leverage(self, rows: int) -> FloatArray:
        """The share of all `rows` with both sides, beyond what independence would give."""
        return (self.both - self.antecedent_rows * self.consequent_rows / rows) / rows

    def correlation(self, rows: int) -> FloatArray:
        """The phi coefficient of the two sides, among all `rows`. It is 0 if one is constant."""
        left = self.antecedent_rows / rows
        right = self.consequent_rows / rows
        spread = np.sqrt(left * (1 - left) * right * (1 - right))
        return self.leverage(rows) / np.maximum(spread, 1e-300)


def confidence(both: IntArray, antecedent_rows: IntArray) -> FloatArray:
    """n(X ∪ Y) / n(X), where `both` is n(X ∪ Y) and `antecedent_rows` is n(X)."""
    return both / antecedent_rows


def lift(
    both: IntArray, antecedent_rows: IntArray, consequent_rows: IntArray, rows: int
) -> FloatArray:
    """Confidence over the consequent's support, `consequent_rows / rows`. Independence gives 1."""
    return both * rows / (antecedent_rows * consequent_rows)


@dataclass
class RuleFilter:
    """Takes candidate rules, keeps those that pass, and counts why the others fail."""

    thresholds: Thresholds
    """What a rule must reach. With no `alpha`, rules are not tested."""
    test: RuleTest
    """The test, which also holds the items."""
    max_rules: int
    """Keeping more raises `SearchTooLarge`."""
    is_setting: BoolArray
    """For each item, whether the experiment set it. A rule of such items alone is left out."""
    counts: RuleCounts = field(default_factory=RuleCounts)
    kept: list[Rules] = field(default_factory=list)

    def add_itemsets(self, level: Level) -> None:
        """Try each way of parting the itemsets of `level` into an antecedent and a consequent."""
        if level.length < 2:
            return
        splits = list(self._consequent_places(level.length))
        possible_rules = self.test.possible_itemsets(level.length) * len(splits)
        for right, start in product(splits, range(0, len(level), _BATCH)):
            which = np.arange(start, min(start + _BATCH, len(level)))
            self._add_split(level, which, right, possible_rules)

    def _add_split(
        self, level: Level, which: IntArray, right: list[int], possible_rules: float
    ) -> None:
        """Try the itemsets at `which`, with their items at the places `right` as consequents."""
        left = [place for place in range(level.length) if place not in right]
        left_level, left_positions = _subsets(level, which, removed=right)
        both = level.counts[which]
        antecedent_rows = left_level.counts[left_positions]
        if len(right) == 1:
            consequent_rows = self.test.items.counts.take(level.itemsets[:, right[0]][which])
        else:
            right_level, right_positions = _subsets(level, which, removed=left)
            consequent_rows = right_level.counts[right_positions]
        passed = self._above_thresholds(both, antecedent_rows, consequent_rows)
        which = which[passed]
        left_positions = left_positions[passed]
        itemsets = level.itemsets.take(which, axis=0)
        rules = Rules(
            antecedents=itemsets[:, left],
            consequents=itemsets[:, right],
            both=both[passed],
            antecedent_rows=antecedent_rows[passed],
            consequent_rows=consequent_rows[passed],
            tests=np.full(len(passed), self._bonferroni(possible_rules)),
        )

        def generalisation(place: int, chosen: IntArray) -> tuple[IntArray, IntArray]:
            # A tested rule has one consequent, so `left_level` is `level.shorter`.
            assert left_level.shorter is not None
            return (
                left_level.counts[level.without[left[place]][which[chosen]]],
                left_level.shorter.counts[left_level.without[place][left_positions[chosen]]],
            )

        self._keep(rules, generalisation)

    def add_antecedents(self, level: Level, consequent: int) -> None:
        """Try the itemsets of `level`, counted within the item `consequent`, as its antecedents."""
        items = self.test.items
        possible_rules = sum(
            self.test.possible_itemsets(level.length, without_column=column)
            for column in items.columns[items.fixed]
        )
        consequent_rows = np.full(len(level), items.counts[consequent])
        passed = self._above_thresholds(level.counts, level.overall, consequent_rows)
        rules = Rules(
            antecedents=level.itemsets[passed],
            consequents=np.full((len(passed), 1), consequent, dtype=np.int32),
            both=level.counts[passed],
            antecedent_rows=level.overall[passed],
            consequent_rows=consequent_rows[passed],
            tests=np.full(len(passed), self._bonferroni(possible_rules)),
        )

        def generalisation(place: int, chosen: IntArray) -> tuple[IntArray, IntArray]:
            assert level.shorter is not None
            positions = level.without[place][passed[chosen]]
            return level.shorter.counts[positions], level.shorter.overall[positions]

        self._keep(rules, generalisation)

    def _consequent_places(self, length: int) -> Iterator[list[int]]:
        """A tested rule has one item on its right, since several only restate shorter rules."""
        longest = length - 1 if self.thresholds.alpha is None else 1
        for size in range(1, longest + 1):
            yield from map(list, combinations(range(length), size))

    def _above_thresholds(
        self, both: IntArray, antecedent_rows: IntArray, consequent_rows: IntArray
    ) -> IntArray:
        """The positions of the rules with enough confidence and lift."""
        rows = self.test.items.rows
        thresholds = self.thresholds
        lifts: FloatArray
        if thresholds.alpha is None:
            # mlxtend divides supports, and this rounds at a threshold exactly as it does.
            confidences = (both / rows) / (antecedent_rows / rows)
            confident = np.flatnonzero(confidences >= thresholds.confidence)
            lifts = confidences[confident] / (consequent_rows[confident] / rows)
        else:
            confident = np.flatnonzero(confidence(both, antecedent_rows) >= thresholds.confidence)
            lifts = lift(
                both[confident], antecedent_rows[confident], consequent_rows[confident], rows
            )
        passed = confident[lifts >= thresholds.lift]
        self.counts.candidates += len(confident)
        self.counts.rejected_by_lift += len(confident) - len(passed)
        return passed

    def _bonferroni(self, possible_rules: float) -> float:
        """Each length gets an equal share of alpha, so that long rules don't swamp short ones."""
        return possible_rules * (self.thresholds.max_items - 1)

    def _keep(self, rules: Rules, generalisation: _Generalisation) -> None:
        if self.thresholds.alpha is not None and len(rules):
            alpha = self.thresholds.alpha / rules.tests[0]
            tables = rules.contingency(self.test.items.rows)
            significant = np.flatnonzero(self.test.passes(tables, alpha))
            productive = self._productive(rules, significant, generalisation, alpha)
            self.counts.rejected_by_test += len(rules) - len(significant)
            self.counts.rejected_as_restating += len(significant) - len(productive)
            rules = rules[productive]
        if self.is_setting.any():
            members = np.column_stack([rules.antecedents, rules.consequents])
            beyond_design = np.flatnonzero(~self.is_setting[members].all(axis=1))
            self.counts.rejected_as_design += len(rules) - len(beyond_design)
            rules = rules[beyond_design]
        self.counts.found += len(rules)
        if self.counts.found > self.max_rules:
            raise SearchTooLarge(
                f"The search outgrows its cap of {self.max_rules:,} rules; raise min_support, "
                "min_confidence or min_lift, or lower max_items."
            )
        self.kept.append(rules)

    def _productive(
        self, rules: Rules, chosen: IntArray, generalisation: _Generalisation, alpha: float
    ) -> IntArray:
        """Those of `chosen` in which each condition matters among the rows that meet the others."""
        conditions = rules.antecedents.shape[1]
        if conditions == 1:
            return chosen
        for place in range(conditions):
            if not len(chosen):
                break
            consequent_rows, rows = generalisation(place, chosen)
            tables = Contingency(
                both=rules.both[chosen],
                antecedent_rows=rules.antecedent_rows[chosen],
                consequent_rows=consequent_rows,
                rows=rows,
                antecedents=rules.antecedents[:, place][chosen, None],
                consequents=rules.consequents.take(chosen, axis=0),
            )
            chosen = chosen[self.test.passes(tables, alpha)]
        return chosen


def _subsets(level: Level, which: IntArray, removed: list[int]) -> tuple[Level, IntArray]:
    """Where the itemsets at `which` are, once the items at the places `removed` are gone."""
    for place in reversed(removed):
        assert level.shorter is not None
        which = level.without[place][which]
        level = level.shorter
    return level, which


def _padded(sides: list[IntArray]) -> IntArray:
    width = max((side.shape[1] for side in sides if len(side)), default=1)
    padded = np.full((sum(map(len, sides)), width), -1, dtype=np.int32)
    start = 0
    for side in filter(len, sides):
        padded[start : start + len(side), : side.shape[1]] = side
        start += len(side)
    return padded
