"""The default: an ordered rule list that minimises errors plus a penalty for each condition."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hotwash.methods.analysis import Progress, stage
from hotwash.methods.bitsets import pack
from hotwash.methods.rulebase.bins import Bins
from hotwash.methods.rulebase.cuts import settle_cuts
from hotwash.methods.rulebase.examples import Examples, Learned
from hotwash.methods.rulebase.ordered import Classes, Outcome, classes_of
from hotwash.methods.rulebase.search import Conjunction, Problem, beam_search, covered, polish
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.rulebase import ClassifyParams, Rule

_MOST_ROWS = 50_000
T = {"width": 5, "floor": 0.9, "c": 0.15, "starts": 2, "mid": 1, "pw": 0.5, "n": 0.0}


class Entry(NamedTuple):
    conjunction: Conjunction
    label: int
    cover: Array
    cost: float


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
        return replace(self, entries=(*self.entries[:position], entry, *self.entries[position:]))

    def without(self, position: int) -> "RuleList":
        return replace(self, entries=self.entries[:position] + self.entries[position + 1 :])


class Search:
    def __init__(self, examples: Examples, params: ClassifyParams) -> None:
        self.examples, self.params, self.bins = examples, params, Bins(examples)
        self.rows = np.arange(len(examples))
        self.penalty = np.inf

    def problem(self, gains: FloatArray) -> Problem:
        bins, most = self.bins, self.params.max_conditions
        return Problem(bins.codes, bins.sizes, bins.is_category, gains, self.penalty, most)

    def entry(self, conjunction: Conjunction, label: int) -> Entry:
        flags = np.zeros(len(self.rows), dtype=np.bool_)
        flags[covered(self.bins.codes, self.rows, conjunction)] = True
        return Entry(conjunction, label, pack(flags), float(conjunction.costs.sum()))

    def penalty_for(self, rules: RuleList) -> float:
        errors = rules.outcome.errors()
        return self.params.simplicity * max(
            T["floor"], T["c"] * 10 * (errors / 100) ** T["pw"], T["n"] * len(self.rows) ** 0.5
        )

    def propose(self, rules: RuleList, label: int, position: int) -> tuple[float, Entry | None]:
        gains = rules.outcome.gains(position, label)
        conjunction = beam_search(self.problem(gains), T["width"])
        if not len(conjunction.columns):
            return -np.inf, None
        entry = self.entry(conjunction, label)
        return self.place(rules, entry)[1], entry

    def place(self, rules: RuleList, entry: Entry) -> tuple[int, float]:
        position, gain = rules.outcome.best_position(entry.cover, entry.label)
        return position, gain - self.penalty * entry.cost

    def refit(self, rules: RuleList) -> RuleList:
        for entry in rules.entries:
            position = next(p for p, other in enumerate(rules.entries) if other is entry)
            rest = rules.without(position)
            problem = self.problem(rest.outcome.gains(position, entry.label))
            entry = self.entry(polish(problem, entry.conjunction), entry.label)
            position, worth = self.place(rest, entry)
            rules = rest.inserted(position, entry) if worth > 1e-9 else rest
        return replace(rules, default=rules.outcome.best_default())

    def grow(self, rules: RuleList) -> RuleList:
        self.penalty = np.inf
        labels = np.flatnonzero(self.examples.counts).tolist()
        stalled = 0
        while stalled < 1 + T["mid"]:
            self.penalty = min(self.penalty, self.penalty_for(rules))
            before, size = rules.loss(self.penalty), len(rules.entries)
            positions = {size // 3, 2 * size // 3} - {0, size} if stalled else {0, size}
            found = [self.propose(rules, label, p) for label in labels for p in sorted(positions)]
            found.sort(key=lambda pair: -pair[0])
            for _, entry in found:
                if entry is not None:
                    position, worth = self.place(rules, entry)
                    if worth > max(1e-9, T.get("lazy", 0.3) * found[0][0]):
                        rules = rules.inserted(position, entry)
            rules = self.refit(rules)
            stalled = 0 if rules.loss(self.penalty) < before - 1e-6 else stalled + 1
        return rules


def learn(examples: Examples, params: ClassifyParams, progress: Progress) -> Learned:
    sample = examples.sample(_MOST_ROWS, params.seed)
    search, classes = Search(sample, params), classes_of(sample)
    commonest = np.argsort(-classes.weights * sample.counts, kind="stable")[: T["starts"]]
    lists = [search.grow(RuleList(classes, (), int(label))) for label in commonest]
    penalty = min(map(search.penalty_for, lists))
    best = min(lists, key=lambda rules: rules.loss(penalty))
    rules = [
        Rule(
            conditions=list(map(search.bins.condition, e.conjunction.columns, e.conjunction.masks)),
            label=examples.classes[e.label],
        )
        for e in best.entries
    ]
    rules.append(Rule(conditions=[], label=examples.classes[best.default]))
    return Learned(settle_cuts(examples, rules, stage(progress, 0.8, 1)))
