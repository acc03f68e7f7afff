"""A column's best condition, judged from the gains of the rows in each of its bins."""

from typing import Any

import numpy as np

from hotwash.analyses.rulebase.bins import BLANK, UNNAMED
from hotwash.learning.kernels import inner_kernel
from hotwash.schemas.arrays import Array, FloatArray

CONDITION = np.dtype([("column", np.int64), ("cost", np.float64), ("mask", np.uint8, 256)])
"""`mask` is 1 for each bin that meets it."""
EXTRA_WORD = 0.5
"""What each word after the first, or an `or blank`, costs beside a condition's 1."""
EXACT = -1.0
TINY = 1e-9


@inner_kernel
def best_condition(problem: Any, work: Any, column: int, base: float, found: Any) -> float:
    """A column's best score after its penalty. The condition is written to `found`."""
    size, penalty = problem.sizes[column], problem.penalty
    good, bad = work.sums[0, column, :size], work.sums[1, column, :size]
    found.column = column
    if problem.is_category[column]:
        score, found.cost = _best_words(good, bad, penalty, base, found.mask, work.order)
    else:
        score, found.cost = _best_cut(good, bad, penalty, base, found.mask)
    return score


@inner_kernel
def _score(good: float, bad: float, base: float) -> float:
    """The net gain or, given the `base` share of good gains, a guess at what refining could reach.

    The net gain alone would lead the beam to a few pure rows at a column's end.
    """
    if base == EXACT:
        return good - bad
    excess = max(good - bad * (base / (1 - base)), 0.0)
    return excess * excess / (good + bad + TINY)


@inner_kernel
def _filled(sums: FloatArray) -> float:
    total = 0.0
    for code in range(1, len(sums)):
        total += sums[code]
    return total


@inner_kernel
def _best_cut(
    good: FloatArray, bad: FloatArray, penalty: float, base: float, mask: Array
) -> tuple[float, float]:
    all_good, all_bad, top = _filled(good), _filled(bad), len(good) - 1
    best_score, best = -np.inf, (top, True, False, 1.0)
    for blank in range(2 if good[BLANK] > 0 else 1):
        blank_good, blank_bad = blank * good[BLANK], blank * bad[BLANK]
        low_good = low_bad = 0.0
        for cut in range(1, top + 1):
            low_good += good[cut]
            low_bad += bad[cut]
            # Above the top bin there are only blanks, which is the plain condition `is blank`.
            cost = 1 + EXTRA_WORD * (blank and cut < top)
            low = _score(low_good + blank_good, low_bad + blank_bad, base)
            high = _score(all_good - low_good + blank_good, all_bad - low_bad + blank_bad, base)
            if cut == top:
                low, high = (-np.inf, high) if blank else (low, -np.inf)
            if max(low, high) - penalty * cost > best_score + TINY:
                best_score = max(low, high) - penalty * cost
                best = (cut, low >= high, blank == 1, cost)
    cut, is_low, with_blank, cost = best
    for code in range(top + 1):
        mask[code] = (code <= cut) == is_low
    mask[BLANK] = with_blank
    return best_score, cost


@inner_kernel
def _best_words(
    good: FloatArray, bad: FloatArray, penalty: float, base: float, mask: Array, order: Array
) -> tuple[float, float]:
    """Name the most helpful words in an `in`, or the most harmful in a `not in`."""
    all_good, all_bad, words = _filled(good), _filled(bad), len(good) - 2
    slope = 1.0 if base == EXACT else (good[BLANK] + all_good) / (bad[BLANK] + all_bad + TINY)
    # Most categories have a few words, which an insertion sort orders sooner than a library call.
    for word in range(2, len(good)):
        rank, merit = word - 2, good[word] - slope * bad[word]
        while rank and good[order[rank - 1]] - slope * bad[order[rank - 1]] < merit:
            order[rank], rank = order[rank - 1], rank - 1
        order[rank] = word
    best_score, best = -np.inf, (0, True, False, 1.0)
    for negated in range(2):
        for blank in range(2 if good[BLANK] > 0 else 1):
            in_good = negated * all_good + blank * good[BLANK]
            in_bad = negated * all_bad + blank * bad[BLANK]
            for named in range(words + 1):
                if named:
                    word = order[words - named if negated else named - 1]
                    in_good += (1 - 2 * negated) * good[word]
                    in_bad += (1 - 2 * negated) * bad[word]
                elif negated == blank:
                    continue
                cost = 1 + EXTRA_WORD * max(named + blank - 1, 0)
                score = _score(in_good, in_bad, base) - penalty * cost
                if score > best_score + TINY:
                    best_score, best = score, (named, negated == 1, blank == 1, cost)
    named, is_negated, with_blank, cost = best
    for rank in range(words):
        mask[order[rank]] = rank < (words - named if is_negated else named)
    mask[BLANK], mask[UNNAMED] = with_blank, is_negated
    return best_score, cost
