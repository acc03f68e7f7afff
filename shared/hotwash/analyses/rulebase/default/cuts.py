"""Final cut points: found again on the exact values of every row, and rounded."""

import numpy as np

from hotwash.analyses.rulebase.default.ordered import Outcome, classes_of
from hotwash.analyses.rulebase.examples import Examples
from hotwash.analyses.rulebase.rounding import cut_between
from hotwash.learning.packing import pack
from hotwash.schemas.arrays import BoolArray, FloatArray
from hotwash.schemas.rulebase import Condition, Rule

_PRICE_OF_ROUNDING = 0.0005
"""The share of a rule's gain that a rounder cut may give up: less than a printed accuracy shows."""


def refine_cuts(examples: Examples, rules: list[Rule], boosts: list[float]) -> list[Rule]:
    """The same rules, each cut moved to a round number amid those that fit about as well.

    Args:
        examples: All the rows, and not only those that the search read.
        rules: The list, which ends with its default.
        boosts: For each rule, how much more its own class counts.
    """
    classes = classes_of(examples)
    rules = list(rules)
    columns = {feature.name: index for index, feature in enumerate(examples.features)}
    labels = [examples.classes.index(rule.label) for rule in rules[:-1]]
    default = examples.classes.index(rules[-1].label)

    def meets(condition: Condition) -> BoolArray:
        column = columns[condition.column]
        return _meets(condition, examples.matrix[:, column], examples.features[column].words)

    covers = [pack(np.all([*map(meets, rule.conditions)], axis=0)) for rule in rules[:-1]]
    for position, label in enumerate(labels):
        # A rule's gains are measured against the list without it.
        covers[position][:] = 0
        gains = Outcome(classes, covers, labels, default).gains(position, label)
        gains[gains > 0] *= boosts[position]
        conditions = list(rules[position].conditions)
        met = [meets(condition) for condition in conditions]
        for index, condition in enumerate(conditions):
            if isinstance(condition.value, float):
                values = examples.matrix[:, columns[condition.column]]
                others = met[:index] + met[index + 1 :]
                affected = np.all([gains != 0, ~np.isnan(values), *others], axis=0)
                cut = _best_cut(values[affected], gains[affected], keeps_low=condition.op == "<=")
                if cut is None:
                    next_value = float(values[values > condition.value].min())
                    cut = cut_between(condition.value, next_value)
                conditions[index] = condition.model_copy(update={"value": cut})
                met[index] = meets(conditions[index])
        covers[position] = pack(np.all(met, axis=0))
        conditions.sort(key=lambda condition: (condition.column, condition.op == "<="))
        rules[position] = Rule(conditions=conditions, label=rules[position].label)
    return rules


def _meets(condition: Condition, values: FloatArray, categories: list[str]) -> BoolArray:
    blank = np.isnan(values)
    if condition.words:
        named = np.isin(values, [categories.index(word) for word in condition.words])
        met = named if condition.op == "in" else ~(named | blank)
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
    gain_below = np.bincount(ranks, gains).cumsum()[:-1]
    cut_gains = gain_below if keeps_low else -gain_below
    best = int(cut_gains.argmax())
    is_covered = (ranks <= best) == keeps_low
    sizes = np.abs(gains)
    noise = sizes[is_covered != (gains > 0)].sum() / sizes.sum()
    # The best threshold's lead over the true one grows as the cube root of the rows.
    slack = 0.5 * noise * len(values) ** (1 / 3) * sizes.mean()
    slack += _PRICE_OF_ROUNDING * gains[gains > 0].sum()
    is_close = cut_gains >= cut_gains[best] - slack - 1e-9
    first, last = np.flatnonzero(is_close)[[0, -1]]
    cut = cut_between(distinct[first], distinct[last + 1])
    if is_close[np.searchsorted(distinct, cut, side="right") - 1]:
        return cut
    return cut_between(distinct[best], distinct[best + 1])
