"""Pruning by minimum description length.

Where classes are nearly even, chance alone removes many errors, but it tells next to nothing about
the class. So a rule must also shorten the code for the classes by more than it takes to state it.
"""

import math

import numpy as np

from hotwash.analyses.rulebase.default.growth import LocalSearch, RuleList
from hotwash.analyses.rulebase.default.penalty import design_effect
from hotwash.learning.packing import unpack

_NATS_BY_CHANCE = 0.9
"""What the best of many conditions saves by chance, for each nat that it takes to choose one. It
is under 1 because neighbouring cuts are nearly the same choice."""
_NATS_PER_CLASS = 1.5
"""Each class beyond two that is still in doubt gives chance one more way to look like a pattern."""


def prune(search: LocalSearch, rules: RuleList) -> RuleList:
    """`rules`, less those that don't pay for their length. `search` is what found them."""
    outcome = rules.outcome
    scale = search.params.simplicity * design_effect(search.examples, outcome.wrong())
    per_condition = _NATS_BY_CHANCE * math.log(search.bins.choices)
    perplexity = math.exp(outcome.code_length() / len(search.examples))
    per_rule = _NATS_PER_CLASS * max(perplexity - 2, 0)
    size = -1
    while size != len(rules.entries):
        size = len(rules.entries)
        for position in reversed(range(size)):
            price = scale * (per_rule + per_condition * rules.entries[position].cost)
            if not _pays(rules, position, price):
                rules = rules.without(position)
    return rules.with_best_default()


def _pays(rules: RuleList, position: int, price: float) -> bool:
    """Whether the rule at `position` puts at least two rows right, and saves `price` nats."""
    entry = rules.entries[position]
    rest = rules.without(position).outcome
    gains = rest.gains(position, entry.label)[unpack(entry.cover, len(rules.classes.truth))]
    if np.count_nonzero(gains > 0) < 2:
        return False
    saved = rest.code_length() - rules.outcome.code_length()
    # Without it, its rows may fall to a rule that sets them apart as well but mislabels them. The
    # code is then no longer, so a sign test of its gains also counts, as z² / 2 nats.
    sign_test = max(float(gains.sum()), 0) ** 2 / np.abs(gains).sum() / 2
    return max(saved, sign_test) > price
