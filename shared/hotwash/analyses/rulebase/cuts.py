"""Final cut points: found again on the exact values of every row, and rounded."""

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.analyses.rulebase.ordered import Outcome, classes_of
from hotwash.analyses.rulebase.rounding import cut_between
from hotwash.learning.packing import pack
from hotwash.schemas.arrays import BoolArray, FloatArray
from hotwash.schemas.rulebase import Condition, Rule

_PRICE_OF_ROUNDING = 0.0005
"""The share of the rows that a rule puts right which a rounder cut may give up."""


def settle_cuts(examples: Examples, rules: list[Rule], boosts: list[float]) -> list[Rule]:
    """The same rules, each cut moved to a round number amid those that fit about as well.

    `boosts` is how much more each rule's own class counts.
    """
    classes, rules = classes_of(examples), list(rules)
    columns = {feature.name: index for index, feature in enumerate(examples.features)}
    labels = [examples.classes.index(rule.label) for rule in rules[:-1]]
    default = examples.classes.index(rules[-1].label)

    def meets(condition: Condition) -> BoolArray:
        column = columns[condition.column]
        return _meets(condition, examples.matrix[:, column], examples.features[column].words)

    covers = [pack(np.all([*map(meets, rule.conditions)], axis=0)) for rule in rules[:-1]]
    for position, label in enumerate(labels):
        covers[position][:] = 0
        gains = Outcome(classes, covers, labels, default).gains(position, label)
        gains[gains > 0] *= boosts[position]
        conditions = list(rules[position].conditions)
        met = [meets(condition) for condition in conditions]
        for index, condition in enumerate(conditions):
            if isinstance(condition.value, float):
                values = examples.matrix[:, columns[condition.column]]
                rows = np.all([gains != 0, ~np.isnan(values), *met[:index], *met[index + 1 :]], 0)
                cut = _best_cut(values[rows], gains[rows], condition.op == "<=")
                if cut is None:
                    above = float(values[values > condition.value].min())
                    cut = cut_between(condition.value, above)
                conditions[index] = condition.model_copy(update={"value": cut})
                met[index] = meets(conditions[index])
        covers[position] = pack(np.all(met, axis=0))
        conditions.sort(key=lambda condition: (condition.column, condition.op == "<="))
        rules[position] = Rule(conditions=conditions, label=rules[position].label)
    return rules


def _meets(condition: Condition, values: FloatArray, words: list[str]) -> BoolArray:
    blank = np.isnan(values)
    if condition.words:
        inside = np.isin(values, [words.index(word) for word in condition.words])
        met = inside if condition.op == "in" else ~(inside | blank)
    elif isinstance(condition.value, float):
        met = values <= condition.value if condition.op == "<=" else values > condition.value
    else:
        return blank if condition.op == "blank" else ~blank
    return met | blank if condition.or_blank else met


def _best_cut(values: FloatArray, gains: FloatArray, keeps_low: bool) -> float | None:
    """Noise puts the very best cut anywhere among those near it in gain, so take their middle."""
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return None
    below = np.bincount(ranks, gains).cumsum()[:-1]
    worth = below if keeps_low else -below
    best = int(worth.argmax())
    wrong_side = np.abs(gains)[((ranks <= best) == keeps_low) != (gains > 0)]
    noise = wrong_side.sum() / np.abs(gains).sum()
    slack = 0.5 * noise * len(values) ** (1 / 3) * np.abs(gains).mean()
    slack += _PRICE_OF_ROUNDING * gains[gains > 0].sum()
    close = worth >= worth[best] - slack - 1e-9
    first, last = np.flatnonzero(close)[[0, -1]]
    cut = cut_between(distinct[first], distinct[last + 1])
    if close[np.searchsorted(distinct, cut, side="right") - 1]:
        return cut
    return cut_between(distinct[best], distinct[best + 1])
