"""The default: an ordered rule list that minimises errors plus a penalty for each condition."""

import numpy as np

from hotwash.methods.analysis import Progress, stage
from hotwash.methods.rulebase.cuts import settle_cuts
from hotwash.methods.rulebase.examples import Examples, Learned
from hotwash.methods.rulebase.growth import Grower, RuleList
from hotwash.methods.rulebase.ordered import classes_of
from hotwash.methods.rulebase.rare import add_rare_rules
from hotwash.schemas.rulebase import ClassifyParams, Rule

_MOST_ROWS, _FEWEST_ROWS = 100_000, 5_000
_MOST_CELLS = 2_000_000


def learn(examples: Examples, params: ClassifyParams, progress: Progress) -> Learned:
    """Search a sample of a large table, and set the cut points on all of it."""
    rows = min(_MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // len(examples.features)))
    sample = examples.sample(rows, params.seed)
    grower, classes = Grower(sample, params), classes_of(sample)
    # One class may be far simpler to describe than the other, so both get a turn as the default.
    commonest = np.argsort(-classes.weights * sample.counts, kind="stable")[:2].tolist()
    lists = [
        grower.grow(RuleList(classes, (), label), stage(progress, 0.4 * turn, 0.4 * (turn + 1)))
        for turn, label in enumerate(commonest)
    ]
    grower.penalty = min(map(grower.penalty_for, lists))
    best = add_rare_rules(grower, min(lists, key=lambda rules: rules.loss(grower.penalty)))
    rules = [
        Rule(
            conditions=[*map(grower.bins.condition, e.conjunction.columns, e.conjunction.masks)],
            label=examples.classes[e.label],
        )
        for e in best.entries
    ]
    rules.append(Rule(conditions=[], label=examples.classes[best.default]))
    boosts = [entry.boost for entry in best.entries]
    return Learned(settle_cuts(examples, rules, boosts, stage(progress, 0.8, 1)))
