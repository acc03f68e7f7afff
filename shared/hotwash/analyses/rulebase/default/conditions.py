"""A column's best condition, judged from a histogram of the rows' gains.

`positive[bin]` sums the gains of the bin's rows that a rule would put right, and `negative[bin]`
the losses of those that it would make wrong. Running sums over the bins then score every cut and
every useful set of categories, without reading a row again.
"""

from typing import Any

import numpy as np

from hotwash.analyses.rulebase.default.bins import BLANK, OTHER
from hotwash.learning.kernels import inner_kernel
from hotwash.schemas.arrays import Array, FloatArray

CONDITION = np.dtype([("column", np.int64), ("cost", np.float64), ("mask", np.uint8, 256)])
"""`mask` is 1 for each bin that meets the condition. `cost` is its length: 1 for a plain one."""
EXTRA_TERM_COST = 0.5
"""Each category after the first, or an `or blank`, is less to read than a whole condition."""
NET_GAIN = -1.0
"""In place of a `prior`, this asks for the plain net gain as the score."""
TOLERANCE = 1e-9
"""Scores that differ by less are equal but for rounding, and the earlier one wins."""


@inner_kernel
def best_condition(task: Any, workspace: Any, column: int, prior: float, found: Any) -> float:
    """The score of a column's best condition, less its penalty.

    Args:
        task: The `search.RuleTask`.
        workspace: The search's arrays, whose `histograms` are already filled.
        column: The column's position.
        prior: The positive share of all rows' gains, or `NET_GAIN`. See `_score`.
        found: A `CONDITION` record, to which the condition is written.
    """
    positive = workspace.histograms[0, column, : task.sizes[column]]
    negative = workspace.histograms[1, column, : task.sizes[column]]
    found.column = column
    if task.is_category[column]:
        score, found.cost = _best_categories(
            positive, negative, task.penalty, prior, found.mask, workspace.order
        )
    else:
        score, found.cost = _best_cut(positive, negative, task.penalty, prior, found.mask)
    return score


@inner_kernel
def _score(positive: float, negative: float, prior: float) -> float:
    """The net gain or, given a `prior`, a heuristic for what further conditions could reach.

    The heuristic is a chi-squared statistic, up to a factor, for more positive gain than the prior
    predicts. The net gain alone would lead the beam to a few pure rows at a column's end.
    """
    if prior == NET_GAIN:
        return positive - negative
    excess = max(positive - negative * (prior / (1 - prior)), 0.0)
    return excess * excess / (positive + negative + TOLERANCE)


@inner_kernel
def _sum_without_blanks(histogram: FloatArray) -> float:
    total = 0.0
    for code in range(BLANK + 1, len(histogram)):
        total += histogram[code]
    return total


@inner_kernel
def _best_cut(
    positive: FloatArray, negative: FloatArray, penalty: float, prior: float, mask: Array
) -> tuple[float, float]:
    """The score and cost of the best `<=` or `>`, with or without blanks. It fills `mask`."""
    all_positive = _sum_without_blanks(positive)
    all_negative = _sum_without_blanks(negative)
    top = len(positive) - 1
    best_score = -np.inf
    best = (top, True, False, 1.0)
    # Blanks are worth taking in only if some of them would gain.
    for with_blank in range(2 if positive[BLANK] > 0 else 1):
        blank_positive = with_blank * positive[BLANK]
        blank_negative = with_blank * negative[BLANK]
        low_positive = 0.0
        low_negative = 0.0
        for cut in range(1, top + 1):
            low_positive += positive[cut]
            low_negative += negative[cut]
            high_positive = all_positive - low_positive
            high_negative = all_negative - low_negative
            low = _score(low_positive + blank_positive, low_negative + blank_negative, prior)
            high = _score(high_positive + blank_positive, high_negative + blank_negative, prior)
            # A cut above the top bin leaves only the plain conditions `is blank` and `not blank`.
            cost = 1 + EXTRA_TERM_COST * (with_blank and cut < top)
            if cut == top and with_blank:
                low = -np.inf
            elif cut == top:
                high = -np.inf
            score = max(low, high) - penalty * cost
            if score > best_score + TOLERANCE:
                best_score = score
                best = (cut, low >= high, with_blank == 1, cost)
    cut, takes_low, takes_blank, cost = best
    for code in range(top + 1):
        mask[code] = (code <= cut) == takes_low
    mask[BLANK] = takes_blank
    return best_score, cost


@inner_kernel
def _best_categories(
    positive: FloatArray,
    negative: FloatArray,
    penalty: float,
    prior: float,
    mask: Array,
    order: Array,
) -> tuple[float, float]:
    """As `_best_cut`: an `in` of the most helpful categories, or a `not in` of the most harmful."""
    all_positive = _sum_without_blanks(positive)
    all_negative = _sum_without_blanks(negative)
    categories = len(positive) - 2
    odds = (positive[BLANK] + all_positive) / (negative[BLANK] + all_negative + TOLERANCE)
    _sort_by_merit(positive, negative, 1.0 if prior == NET_GAIN else odds, order)
    best_score = -np.inf
    best = (0, True, False, 1.0)
    for negated in range(2):
        sign = -1 if negated else 1
        for with_blank in range(2 if positive[BLANK] > 0 else 1):
            inside_positive = negated * all_positive + with_blank * positive[BLANK]
            inside_negative = negated * all_negative + with_blank * negative[BLANK]
            for named in range(categories + 1):
                if named:
                    code = order[categories - named if negated else named - 1]
                    inside_positive += sign * positive[code]
                    inside_negative += sign * negative[code]
                elif negated == with_blank:
                    # This would be met by no row, or by every row.
                    continue
                cost = 1 + EXTRA_TERM_COST * max(named + with_blank - 1, 0)
                score = _score(inside_positive, inside_negative, prior) - penalty * cost
                if score > best_score + TOLERANCE:
                    best_score = score
                    best = (named, negated == 1, with_blank == 1, cost)
    named, is_negated, takes_blank, cost = best
    for rank in range(categories):
        mask[order[rank]] = rank < (categories - named if is_negated else named)
    mask[BLANK] = takes_blank
    mask[OTHER] = is_negated
    return best_score, cost


@inner_kernel
def _sort_by_merit(positive: FloatArray, negative: FloatArray, odds: float, order: Array) -> None:
    """Write the categories' bins to `order`, by falling `positive - odds * negative`.

    Most columns have a few categories, for which an insertion sort beats a library call.
    """
    for code in range(OTHER + 1, len(positive)):
        merit = positive[code] - odds * negative[code]
        rank = code - (OTHER + 1)
        while rank and positive[order[rank - 1]] - odds * negative[order[rank - 1]] < merit:
            order[rank] = order[rank - 1]
            rank -= 1
        order[rank] = code
