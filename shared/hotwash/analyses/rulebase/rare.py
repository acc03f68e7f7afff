"""Rules for rare classes, which a count of errors alone would give up on."""

import math

import numpy as np

from hotwash.analyses.rulebase.growth import Entry, Grower, RuleList
from hotwash.analyses.rulebase.penalty import rows_per_independent_row
from hotwash.learning.packing import unpack
from hotwash.schemas.arrays import BoolArray

RARE_SHARE = 0.05
_BOOSTS = (2.0, 4.0, 8.0)
_ACCURACY_GIVEN_UP = 0.01


def add_rare_rules(grower: Grower, rules: RuleList) -> RuleList:
    """While most rows of a rare class are missed, count them for more and seek a rule for them.

    A rule goes first in the list. It is taken only if it is beyond chance, and all of them
    together may cost at most a point of accuracy. The cap on rules is the caller's to keep.
    """
    examples = grower.examples
    masses = rules.classes.weights * examples.counts
    allowance = _ACCURACY_GIVEN_UP * len(examples)
    for label in np.argsort(masses, kind="stable").tolist():
        if not 0 < masses[label] <= RARE_SHARE * len(examples):
            continue
        own = examples.truth == label
        for boost in _BOOSTS:
            while (wrong := rules.outcome.wrong())[own].mean() >= 0.5:
                gains = rules.outcome.gains(0, label)
                entry = grower.find(np.where(gains > 0, boost * gains, gains), label)
                if entry is None:
                    break
                inside = unpack(entry.cover, len(examples))
                cost = -float(gains[inside].sum())
                if cost > allowance or not _beyond_chance(grower, entry, inside, own, wrong):
                    break
                if (boost - 1) * gains[inside & own].sum() <= cost:
                    break
                rules = rules.inserted(0, entry._replace(boost=boost))
                allowance -= max(cost, 0.0)
    return rules


def _beyond_chance(
    grower: Grower, entry: Entry, inside: BoolArray, own: BoolArray, wrong: BoolArray
) -> bool:
    """Whether the missed rows crowd into the rule more than into any such rule by luck.

    The likelihood ratio bounds the chance for one rule, and there are `choices ** cost` rules.
    """
    missed, open_rows = own & wrong, ~own | wrong
    hits, taken = np.count_nonzero(inside & missed), np.count_nonzero(inside & open_rows)
    base = np.count_nonzero(missed) / np.count_nonzero(open_rows)
    if hits < 2 or hits <= base * taken:
        return False
    evidence = hits * math.log(hits / taken / base)
    if taken > hits:
        evidence += (taken - hits) * math.log((1 - hits / taken) / (1 - base))
    evidence /= rows_per_independent_row(grower.examples, missed)
    return bool(evidence > 1 + entry.cost * math.log(grower.bins.choices))
