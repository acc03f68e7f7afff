"""The default: an ordered rule list that minimises errors plus a penalty for each condition."""

import numpy as np

from hotwash.analyses.rulebase.bins import Bins
from hotwash.analyses.rulebase.cuts import settle_cuts
from hotwash.analyses.rulebase.examples import Examples, Learned
from hotwash.analyses.rulebase.growth import Grower, RuleList
from hotwash.analyses.rulebase.ordered import classes_of
from hotwash.analyses.rulebase.pruning import prune
from hotwash.analyses.rulebase.rare import add_rare_rules
from hotwash.schemas.rulebase import ClassifyParams, Rule

_MOST_ROWS, _FEWEST_ROWS = 100_000, 5_000
_MOST_CELLS = 2_000_000
_SHARP = 0.1
"""Below this error rate, boundaries may be sharp."""


def learn(examples: Examples, params: ClassifyParams) -> Learned:
    """Search a sample of a large table, and set the cut points on all of it."""
    rows = min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // len(examples.features)))
    sample = examples.sample(rows, params.seed)
    grower, best = _search(sample, params)
    best = prune(grower, best)
    rules, extended = _rules(grower, best), add_rare_rules(grower, best)
    added = len(extended.entries) - len(best.entries)
    boosts = [entry.boost for entry in extended.entries]
    rare = list(zip(_rules(grower, extended), boosts[:added], strict=False))
    if len(rules) + added > params.max_rules:
        # Each class's first rule comes before any class's second, so search again with less room.
        served = {rule.label for rule in rules}
        firsts = {rule.label: (rule, boost) for rule, boost in rare if rule.label not in served}
        rare = list(firsts.values())[: params.max_rules - len(served)]
        if (room := params.max_rules - len(rare)) < len(rules):
            tighter = params.model_copy(update={"max_rules": room})
            grower, best = _search(sample, tighter)
            rules = _rules(grower, prune(grower, best))
    boosts = [boost for _, boost in rare] + [1.0] * len(rules)
    rules = [rule for rule, _ in rare] + rules
    return Learned(settle_cuts(examples, rules, boosts))


def _search(examples: Examples, params: ClassifyParams) -> tuple[Grower, RuleList]:
    classes = classes_of(examples)
    tries: list[tuple[Grower, RuleList]] = []

    def best_after_trying(grower: Grower, default: int) -> tuple[Grower, RuleList]:
        tries.append((grower, grower.grow(RuleList(classes, (), default))))
        penalty = min(grower.penalty_for(rules) for _, rules in tries)
        return min(tries, key=lambda pair: pair[1].loss(penalty))

    # One class may be far simpler to describe than the other, so both get a turn as the default.
    coarse = Grower(examples, Bins(examples), params)
    for default in np.argsort(-classes.weights * examples.counts, kind="stable")[:2].tolist():
        grower, best = best_after_trying(coarse, default)
    # A sharp boundary that falls inside a bin attracts rules that only patch it up.
    if best.outcome.errors() < _SHARP * len(examples):
        finer = Bins(examples, [c for rule in _rules(grower, best) for c in rule.conditions])
        if finer.sizes.sum() > coarse.bins.sizes.sum():
            return best_after_trying(Grower(examples, finer, params), best.default)
    return grower, best


def _rules(grower: Grower, rules: RuleList) -> list[Rule]:
    labels, condition = grower.examples.classes, grower.bins.condition
    ordered = [
        Rule(
            conditions=[
                *map(condition, entry.conjunction["column"], entry.conjunction["mask"] > 0)
            ],
            label=labels[entry.label],
        )
        for entry in rules.entries
    ]
    return [*ordered, Rule(conditions=[], label=labels[rules.default])]
