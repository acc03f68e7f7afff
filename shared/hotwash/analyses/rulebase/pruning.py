"""Rules that luck could explain.

Where classes are nearly even, luck alone removes many errors, but it tells next to nothing about
the class. So a rule must also tell more than it takes to state it.
"""

import math

import numpy as np

from hotwash.analyses.rulebase.growth import Grower, RuleList
from hotwash.analyses.rulebase.penalty import rows_per_independent_row
from hotwash.learning.packing import unpack

_NATS_BY_LUCK = 0.9
"""What the best of many conditions tells by luck, for each nat that it takes to choose one."""
_NATS_PER_CLASS = 1.5


def prune(grower: Grower, rules: RuleList) -> RuleList:
    rows, outcome = len(grower.examples), rules.outcome
    scale = grower.params.simplicity * rows_per_independent_row(grower.examples, outcome.wrong())
    per_condition = _NATS_BY_LUCK * math.log(grower.bins.choices)
    # Each class beyond two that is still in doubt gives luck one more way to look like a pattern.
    per_rule = _NATS_PER_CLASS * max(math.exp(outcome.surprise() / rows) - 2, 0)
    size = -1
    while size != len(rules.entries):
        size = len(rules.entries)
        for position in reversed(range(size)):
            price = scale * (per_rule + per_condition * rules.entries[position].cost)
            if not _tells_enough(rules, position, price):
                rules = rules.without(position)
    return rules.with_best_default()


def _tells_enough(rules: RuleList, position: int, price: float) -> bool:
    entry, rest = rules.entries[position], rules.without(position).outcome
    gains = rest.gains(position, entry.label)[unpack(entry.cover, len(rules.classes.truth))]
    if np.count_nonzero(gains > 0) < 2:
        return False
    # Its rows may fall to a rule that sets them apart as well, but mislabels them.
    sign_test = max(float(gains.sum()), 0) ** 2 / np.abs(gains).sum() / 2
    return max(rest.surprise() - rules.outcome.surprise(), sign_test) > price
