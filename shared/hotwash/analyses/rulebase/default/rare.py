"""Rules for rare classes, which a count of errors alone would give up on."""

import math

import numpy as np
from scipy.special import rel_entr

from hotwash.analyses.rulebase.default.growth import Entry, LocalSearch, RuleList
from hotwash.analyses.rulebase.default.penalty import design_effect
from hotwash.learning.packing import unpack
from hotwash.schemas.arrays import BoolArray

RARE_SHARE = 0.05
"""A class with at most this share of the weight is rare: ignoring it still scores 95%."""
_BOOSTS = (2.0, 4.0, 8.0)
"""The factors on a rare class's gains, tried in turn. At 8, one right row in nine pays."""
_MAX_ACCURACY_LOST = 0.01
"""The manual's promise: all these rules together cost at most one point of training accuracy."""


def add_rare_rules(search: LocalSearch, rules: RuleList) -> RuleList:
    """While `rules` miss most rows of a rare class, count those for more and `search` again.

    A new rule goes first in the list, and only if it is beyond chance. The cap on rules is the
    caller's to keep.
    """
    examples = search.examples
    class_totals = rules.classes.weights * examples.counts
    allowance = _MAX_ACCURACY_LOST * len(examples)
    for label in np.argsort(class_totals, kind="stable").tolist():
        if not 0 < class_totals[label] <= RARE_SHARE * len(examples):
            continue
        in_class = examples.truth == label
        for boost in _BOOSTS:
            while (wrong := rules.outcome.wrong())[in_class].mean() >= 0.5:
                gains = rules.outcome.gains(0, label)
                entry = search.find(np.where(gains > 0, boost * gains, gains), label)
                if entry is None:
                    break
                covered = unpack(entry.cover, len(examples))
                loss = -float(gains[covered].sum())
                bonus = (boost - 1) * gains[covered & in_class].sum()
                if loss > allowance or loss >= bonus:
                    break
                if not _beyond_chance(search, entry, covered, in_class, wrong):
                    break
                rules = rules.inserted(0, entry._replace(boost=boost))
                allowance -= max(loss, 0.0)
    return rules


def _beyond_chance(
    search: LocalSearch, entry: Entry, covered: BoolArray, in_class: BoolArray, wrong: BoolArray
) -> bool:
    """Whether the missed rows crowd into the rule more than into any such rule by chance.

    The Chernoff bound gives the chance for one rule, and there are `choices ** cost` rules.
    """
    missed = in_class & wrong
    # The class's rows that earlier rules have found are no evidence either way.
    relevant = ~in_class | wrong
    hits = np.count_nonzero(covered & missed)
    trials = np.count_nonzero(covered & relevant)
    expected = trials * np.count_nonzero(missed) / np.count_nonzero(relevant)
    if hits < 2 or hits <= expected:
        return False
    log_ratio = rel_entr([hits, trials - hits], [expected, trials - expected]).sum()
    log_ratio /= design_effect(search.examples, missed)
    return bool(log_ratio > 1 + entry.cost * math.log(search.bins.choices))
