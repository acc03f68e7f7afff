"""The default: an ordered rule list that minimises errors plus a penalty for each condition.

1. Each column becomes at most 255 bins: `bins.py`.
2. A beam search finds the best rule for a class: `search.py`, with `conditions.py`.
3. A local search inserts, refits and removes rules: `growth.py`, on the bitsets of `ordered.py`,
   at the price for a condition that `penalty.py` sets.
4. Rules that chance could explain go, and rare classes get theirs: `pruning.py`, `rare.py`.
5. Cut points are found again on the exact values, and rounded: `cuts.py`.
"""

import numpy as np

from hotwash.analyses.rulebase.default.bins import Bins
from hotwash.analyses.rulebase.default.cuts import refine_cuts
from hotwash.analyses.rulebase.default.growth import LocalSearch, RuleList
from hotwash.analyses.rulebase.default.ordered import classes_of
from hotwash.analyses.rulebase.default.pruning import prune
from hotwash.analyses.rulebase.default.rare import add_rare_rules
from hotwash.analyses.rulebase.examples import Examples, Learned
from hotwash.schemas.rulebase import ClassifyParams, Rule

_MAX_CELLS = 2_000_000
"""The search's time grows with the cells that it reads, so a wide table gives it fewer rows."""
_MAX_ROWS = 100_000
"""Time grows with the rows even in a narrow table, and step 5 reads all of them anyway."""
_MIN_ROWS = 5_000
"""However wide the table, fewer rows would support only a few rules."""
_LOW_ERROR_RATE = 0.1
"""Below it, boundaries may be sharp enough for finer bins to repay another search."""


def learn(examples: Examples, params: ClassifyParams) -> Learned:
    """The rules for `examples`, within the caps of `params`. A large table is sampled."""
    rows = min(_MAX_ROWS, max(_MIN_ROWS, _MAX_CELLS // len(examples.features)))
    sample = examples.sample(rows, params.seed)
    search, best = _best_list(sample, params)
    best = prune(search, best)
    rules = _as_rules(search, best)

    # The rules for rare classes go in front. Each is paired with its class's boost.
    extended = add_rare_rules(search, best)
    added = extended.entries[: len(extended.entries) - len(best.entries)]
    boosts = [entry.boost for entry in added]
    rare = list(zip(_as_rules(search, extended), boosts, strict=False))
    if len(rules) + len(rare) > params.max_rules:
        # Each class's first rule comes before any class's second, so search again with less room.
        served = {rule.label for rule in rules}
        firsts = {rule.label: (rule, boost) for rule, boost in rare if rule.label not in served}
        rare = list(firsts.values())[: params.max_rules - len(served)]
        if (room := params.max_rules - len(rare)) < len(rules):
            search, best = _best_list(sample, params.model_copy(update={"max_rules": room}))
            rules = _as_rules(search, prune(search, best))
    boosts = [boost for _, boost in rare] + [1.0] * len(rules)
    rules = [rule for rule, _ in rare] + rules
    return Learned(refine_cuts(examples, rules, boosts))


def _best_list(examples: Examples, params: ClassifyParams) -> tuple[LocalSearch, RuleList]:
    """The best of up to three local searches, and the search that found it."""
    classes = classes_of(examples)
    attempts: list[tuple[LocalSearch, RuleList]] = []

    def best_after_trying(search: LocalSearch, default: int) -> tuple[LocalSearch, RuleList]:
        attempts.append((search, search.improve(RuleList(classes, (), default))))
        penalty = min(search.penalty_for(rules) for _, rules in attempts)
        return min(attempts, key=lambda attempt: attempt[1].loss(penalty))

    # One class may be far simpler to describe than the other, so both get a turn as the default.
    coarse = LocalSearch(examples, Bins(examples), params)
    for default in np.argsort(-classes.weights * examples.counts, kind="stable")[:2].tolist():
        search, best = best_after_trying(coarse, default)
    # A sharp boundary that falls inside a bin attracts rules that only patch it up.
    if best.outcome.errors() < _LOW_ERROR_RATE * len(examples):
        used = [condition for rule in _as_rules(search, best) for condition in rule.conditions]
        finer = Bins(examples, focus=used)
        if finer.sizes.sum() > coarse.bins.sizes.sum():
            return best_after_trying(LocalSearch(examples, finer, params), best.default)
    return search, best


def _as_rules(search: LocalSearch, rules: RuleList) -> list[Rule]:
    """The list in the columns' own values, ending with its default."""
    labels = search.examples.classes
    spelled = []
    for entry in rules.entries:
        conditions = [
            search.bins.condition(condition["column"], condition["mask"] > 0)
            for condition in entry.conjunction
        ]
        spelled.append(Rule(conditions=conditions, label=labels[entry.label]))
    return [*spelled, Rule(conditions=[], label=labels[rules.default])]
