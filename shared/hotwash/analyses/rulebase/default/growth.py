"""Local search over rule lists: insert the rules that help most, then refit or remove others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hotwash.analyses.rulebase.default.bins import Bins
from hotwash.analyses.rulebase.default.ordered import Classes, Outcome
from hotwash.analyses.rulebase.default.penalty import condition_penalty
from hotwash.analyses.rulebase.default.search import BeamSearch, Conjunction
from hotwash.analyses.rulebase.examples import Examples
from hotwash.learning.packing import pack
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.rulebase import ClassifyParams

_MIN_SHARE_OF_BEST = 0.3
"""A round inserts the rules that gain this share of its best one. Inserting several saves rounds,
but a weak rule is better sought again once the strong ones are in."""
_MIN_IMPROVEMENT = 1e-6
"""In rows. Less is rounding, on which the search could go round for ever."""


class Entry(NamedTuple):
    """One rule of a list."""

    conjunction: Conjunction
    label: int
    """The position of its class."""
    cover: Array
    """The bitset of the rows that meet its conditions."""
    cost: float
    """Its length, in conditions."""
    boost: float = 1.0
    """How much more its class counted when it was found."""


@dataclass(frozen=True)
class RuleList:
    """An ordered list of rules over binned columns. A change makes a new list."""

    classes: Classes
    """The true classes, on which it is judged."""
    entries: tuple[Entry, ...]
    default: int
    """The class of the rows that no entry covers."""

    @cached_property
    def outcome(self) -> Outcome:
        """Which rows the list gets right."""
        covers = [entry.cover for entry in self.entries]
        labels = [entry.label for entry in self.entries]
        return Outcome(self.classes, covers, labels, self.default)

    def loss(self, penalty: float) -> float:
        """What the search minimises: the weighted errors, plus `penalty` for each condition."""
        return self.outcome.errors() + penalty * sum(entry.cost for entry in self.entries)

    def inserted(self, position: int, entry: Entry) -> "RuleList":
        """The list with `entry` at `position`."""
        entries = (*self.entries[:position], entry, *self.entries[position:])
        return RuleList(self.classes, entries, self.default)

    def without(self, position: int) -> "RuleList":
        """The list less its entry at `position`."""
        entries = self.entries[:position] + self.entries[position + 1 :]
        return RuleList(self.classes, entries, self.default)

    def with_best_default(self) -> "RuleList":
        """The list, ending in the heaviest class among the rows that no entry covers."""
        return replace(self, default=self.outcome.best_default())


class LocalSearch:
    """Improves rule lists on one table.

    Args:
        examples: The rows to learn from.
        bins: Their columns, binned.
        params: The caps on rules and conditions, and the factor on the penalty.
    """

    def __init__(self, examples: Examples, bins: Bins, params: ClassifyParams) -> None:
        self.examples = examples
        self.bins = bins
        self.params = params
        self.penalty = np.inf
        """The current price of a condition, in rows."""
        self._beam = BeamSearch(bins.codes, bins.sizes, bins.is_category, params.max_conditions)

    def improve(self, rules: RuleList) -> RuleList:
        """Change `rules` until two rounds running don't help. The penalty falls as errors do."""
        self.penalty = np.inf
        failures = 0
        while failures < 2:
            self.penalty = min(self.penalty, self.penalty_for(rules))
            # New rules are sought at both ends, and in between when that finds nothing.
            size = len(rules.entries)
            positions = {size // 3, 2 * size // 3} - {0, size} if failures else {0, size}
            changed = self._extend(rules, sorted(positions))
            if changed is not rules or not failures:
                changed = self._refit(self._trim(changed))
            if changed.loss(self.penalty) < rules.loss(self.penalty) - _MIN_IMPROVEMENT:
                rules = changed
                failures = 0
            else:
                failures += 1
        return rules

    def penalty_for(self, rules: RuleList) -> float:
        """The price of a condition, given the errors that `rules` still make."""
        penalty = condition_penalty(self.examples, rules.outcome.wrong(), self.bins.choices)
        return self.params.simplicity * penalty

    def find(self, gains: FloatArray, label: int) -> Entry | None:
        """The best rule for the class `label`, or None if none of the rows' `gains` is positive."""
        conjunction = self._beam.best(gains, self.penalty)
        return self._entry(conjunction, label) if len(conjunction) else None

    def _extend(self, rules: RuleList, positions: list[int]) -> RuleList:
        """Seek a rule for each class at each position, and insert the better ones."""
        found = [
            entry
            for label in range(len(self.examples.classes))
            for position in positions
            if (entry := self.find(rules.outcome.gains(position, label), label))
        ]
        values = np.array([self._place(rules, entry)[1] for entry in found])
        for index in np.argsort(-values, kind="stable"):
            position, value = self._place(rules, found[index])
            if value > max(_MIN_IMPROVEMENT, _MIN_SHARE_OF_BEST * values.max()):
                rules = rules.inserted(position, found[index])
        return rules

    def _trim(self, rules: RuleList) -> RuleList:
        """Keep within the cap by removing the rules that are missed least."""
        while len(rules.entries) >= self.params.max_rules:
            shorter = (rules.without(p).with_best_default() for p in range(len(rules.entries)))
            rules = min(shorter, key=lambda other: other.loss(self.penalty))
        return rules

    def _refit(self, rules: RuleList) -> RuleList:
        """Take each rule out, improve it, and put it back where it helps most, if it still pays."""
        for entry in rules.entries:
            position = next(p for p, other in enumerate(rules.entries) if other is entry)
            rest = rules.without(position)
            gains = rest.outcome.gains(position, entry.label)
            improved = self._beam.best(gains, self.penalty, start=entry.conjunction)
            if improved.tobytes() != entry.conjunction.tobytes():
                entry = self._entry(improved, entry.label)
            position, value = self._place(rest, entry)
            rules = rest.inserted(position, entry) if value > _MIN_IMPROVEMENT else rest
        # A last rule that takes nearly every row left is better as the default.
        endings = [rules.without(len(rules.entries) - 1), rules] if rules.entries else [rules]
        lists = [ending.with_best_default() for ending in endings]
        return min(lists, key=lambda other: other.loss(self.penalty))

    def _place(self, rules: RuleList, entry: Entry) -> tuple[int, float]:
        """The best position for a rule, and what it gains there after its penalty."""
        position, gain = rules.outcome.best_position(entry.cover, entry.label)
        return position, gain - self.penalty * entry.cost

    def _entry(self, conjunction: Conjunction, label: int) -> Entry:
        cover = pack(self._beam.cover(conjunction))
        return Entry(conjunction, label, cover, float(conjunction["cost"].sum()))
