"""Local search over rule lists: insert the rules that help most, then refit or remove others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hotwash.analyses.rulebase.bins import Bins
from hotwash.analyses.rulebase.examples import Examples
from hotwash.analyses.rulebase.ordered import Classes, Outcome
from hotwash.analyses.rulebase.penalty import condition_penalty
from hotwash.analyses.rulebase.search import Conjunction, Searcher
from hotwash.learning.packing import pack
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.rulebase import ClassifyParams

_STILL_WORTH = 0.3
"""A round inserts the rules that are worth this share of its best one. The rest can wait."""
_TINY = 1e-6


class Entry(NamedTuple):
    conjunction: Conjunction
    label: int
    cover: Array
    cost: float
    boost: float = 1.0
    """How much more its class counted when it was found."""


@dataclass(frozen=True)
class RuleList:
    classes: Classes
    entries: tuple[Entry, ...]
    default: int

    @cached_property
    def outcome(self) -> Outcome:
        covers, labels = [e.cover for e in self.entries], [e.label for e in self.entries]
        return Outcome(self.classes, covers, labels, self.default)

    def loss(self, penalty: float) -> float:
        return self.outcome.errors() + penalty * sum(entry.cost for entry in self.entries)

    def inserted(self, position: int, entry: Entry) -> "RuleList":
        entries = (*self.entries[:position], entry, *self.entries[position:])
        return RuleList(self.classes, entries, self.default)

    def without(self, position: int) -> "RuleList":
        entries = self.entries[:position] + self.entries[position + 1 :]
        return RuleList(self.classes, entries, self.default)

    def with_best_default(self) -> "RuleList":
        return replace(self, default=self.outcome.best_default())


class Grower:
    """The search on one set of examples. `penalty` is the price of a condition, in rows."""

    def __init__(self, examples: Examples, bins: Bins, params: ClassifyParams) -> None:
        self.examples, self.bins, self.params = examples, bins, params
        self.penalty = np.inf
        self._searcher = Searcher(bins.codes, bins.sizes, bins.is_category, params.max_conditions)

    def grow(self, rules: RuleList) -> RuleList:
        """Improve the list until nothing helps. The penalty falls as the errors do."""
        self.penalty, stalls = np.inf, 0
        while stalls < 2:
            self.penalty = min(self.penalty, self.penalty_for(rules))
            # New rules are sought at both ends, and in between when that finds nothing.
            size = len(rules.entries)
            positions = {size // 3, 2 * size // 3} - {0, size} if stalls else {0, size}
            grown = self._extend(rules, sorted(positions))
            if grown is not rules or not stalls:
                grown = self._refit(self._trim(grown))
            better = grown.loss(self.penalty) < rules.loss(self.penalty) - _TINY
            rules, stalls = (grown, 0) if better else (rules, stalls + 1)
        return rules

    def penalty_for(self, rules: RuleList) -> float:
        penalty = condition_penalty(self.examples, rules.outcome.wrong(), self.bins.choices)
        return self.params.simplicity * penalty

    def find(self, gains: FloatArray, label: int) -> Entry | None:
        """The best rule for these gains, or None when no row would gain."""
        conjunction = self._searcher.best(gains, self.penalty)
        return self._entry(conjunction, label) if len(conjunction) else None

    def _extend(self, rules: RuleList, positions: list[int]) -> RuleList:
        found = [
            entry
            for label in range(len(self.examples.classes))
            for position in positions
            if (entry := self.find(rules.outcome.gains(position, label), label))
        ]
        worths = np.array([self._place(rules, entry)[1] for entry in found])
        for index in np.argsort(-worths, kind="stable"):
            position, worth = self._place(rules, found[index])
            if worth > max(_TINY, _STILL_WORTH * worths.max()):
                rules = rules.inserted(position, found[index])
        return rules

    def _trim(self, rules: RuleList) -> RuleList:
        """Keep within the cap by removing the rules that are missed least."""
        while len(rules.entries) >= self.params.max_rules:
            shorter = (rules.without(p).with_best_default() for p in range(len(rules.entries)))
            rules = min(shorter, key=lambda other: other.loss(self.penalty))
        return rules

    def _refit(self, rules: RuleList) -> RuleList:
        """Take each rule out, polish it, and put it back where it helps most, if it still pays."""
        for entry in rules.entries:
            position = next(p for p, other in enumerate(rules.entries) if other is entry)
            rest = rules.without(position)
            gains = rest.outcome.gains(position, entry.label)
            polished = self._searcher.best(gains, self.penalty, entry.conjunction)
            if polished.tobytes() != entry.conjunction.tobytes():
                entry = self._entry(polished, entry.label)
            position, worth = self._place(rest, entry)
            rules = rest.inserted(position, entry) if worth > _TINY else rest
        # A last rule that takes nearly every row left is better as the default.
        endings = [rules.without(len(rules.entries) - 1), rules] if rules.entries else [rules]
        return min((e.with_best_default() for e in endings), key=lambda e: e.loss(self.penalty))

    def _place(self, rules: RuleList, entry: Entry) -> tuple[int, float]:
        """The best position for a rule, and what it is worth there after its penalty."""
        position, gain = rules.outcome.best_position(entry.cover, entry.label)
        return position, gain - self.penalty * entry.cost

    def _entry(self, conjunction: Conjunction, label: int) -> Entry:
        cover = pack(self._searcher.cover(conjunction))
        return Entry(conjunction, label, cover, float(conjunction["cost"].sum()))
