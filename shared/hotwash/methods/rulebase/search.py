"""The conjunction of conditions that gains most, found by a beam search and then polished.

Each row has a gain: positive if the rule would put it right, negative if the rule would make it
wrong. A conjunction is worth the gains of the rows it covers, less a penalty for each condition.
One pass over a conjunction's rows sums their gains into bins, and every cut point and set of words
of every column is then judged from the bins alone. Rows with no gain are never read.
"""

from typing import NamedTuple

import numpy as np

from hotwash.jit import compiled
from hotwash.methods.rulebase.bins import BLANK, UNNAMED
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray

EXTRA_WORD = 0.5
"""What each word after the first, or an `or blank`, costs beside a condition's 1."""
_EXACT = -1.0
_TINY = 1e-9


class Problem(NamedTuple):
    codes: Array
    sizes: IntArray
    is_category: BoolArray
    gains: FloatArray
    penalty: float
    most_conditions: int


class Conjunction(NamedTuple):
    """For each condition: its column, the bins that meet it, and its cost."""

    columns: IntArray
    masks: BoolArray
    costs: FloatArray


@compiled
def beam_search(problem: Problem, width: int) -> Conjunction:
    """Grow the `width` most promising conjunctions, and keep the best that any could end as."""
    rows = np.flatnonzero(problem.gains)
    best = Conjunction(np.zeros(0, np.int64), np.zeros((0, 256), np.bool_), np.zeros(0))
    best_worth, beam = -np.inf, [(best, rows)]
    good, bad = _totals(problem.gains, rows)
    if good == 0:
        return best
    base = min(good / (good + bad), 0.5)
    count = len(problem.sizes)
    for _ in range(problem.most_conditions):
        promise, costs = np.empty((len(beam), count)), np.empty((len(beam), count))
        masks = np.zeros((len(beam), count, 256), np.bool_)
        for node, (grown, rows) in enumerate(beam):
            sums, spent = _bin_sums(problem, rows), problem.penalty * grown.costs.sum()
            worth, ended = _best_ending(problem, sums, grown)
            if worth > best_worth + _TINY:
                best_worth, best = worth, ended
            for column in range(count):
                score, cost = _best_condition(problem, sums, column, base, masks[node, column])
                promise[node, column], costs[node, column] = score - spent, cost
        children, last = beam[:0], np.inf
        for index in np.argsort(-promise.ravel(), kind="mergesort")[: 3 * width]:
            node, column = divmod(index, count)
            # An equal score is nearly always the same conditions in another order.
            if len(children) == width or not last - _TINY > promise[node, column] > -np.inf:
                continue
            last, (grown, rows) = promise[node, column], beam[node]
            child = _extended(grown, column, masks[node, column], costs[node, column])
            inside = _meeting(problem.codes, rows, column, masks[node, column])
            good, bad = _totals(problem.gains, inside)
            at_most = good - problem.penalty * (child.costs.sum() + 1)
            if len(inside) < len(rows) and bad > 0 and at_most > best_worth:
                children.append((child, inside))
        beam = children
    return polish(problem, best)


@compiled
def polish(problem: Problem, best: Conjunction) -> Conjunction:
    """Drop, replace or add one condition at a time, until none of those helps."""
    active = np.flatnonzero(problem.gains)
    best_worth = _worth(problem, covered(problem.codes, active, best), best)
    place = unchanged = 0
    while unchanged <= len(best.columns):
        # Past the last condition nothing is dropped, so one is added.
        place = place % (len(best.columns) + 1)
        kept = np.flatnonzero(np.arange(len(best.columns)) != place)
        rest = Conjunction(best.columns[kept], best.masks[kept], best.costs[kept])
        place, unchanged = place + 1, unchanged + 1
        if len(kept) == problem.most_conditions:
            continue
        rows = covered(problem.codes, active, rest)
        worth, other = _best_ending(problem, _bin_sums(problem, rows), rest)
        if len(kept) and _worth(problem, rows, rest) >= worth:
            worth, other = _worth(problem, rows, rest), rest
        if worth > best_worth + _TINY:
            best_worth, best, place, unchanged = worth, other, 0, 0
    return best


@compiled
def covered(codes: Array, rows: IntArray, conjunction: Conjunction) -> IntArray:
    """Those of `rows` that meet every condition."""
    for index, column in enumerate(conjunction.columns):
        rows = _meeting(codes, rows, column, conjunction.masks[index])
    return rows


@compiled
def _meeting(codes: Array, rows: IntArray, column: int, mask: BoolArray) -> IntArray:
    """Writing every row and advancing only on a match leaves no branch to mispredict."""
    inside, count = np.empty(len(rows) + 1, np.int64), 0
    for row in rows:
        inside[count] = row
        count += mask[codes[np.uint64(row), column]]
    return inside[:count]


@compiled
def _totals(gains: FloatArray, rows: IntArray) -> tuple[float, float]:
    good = bad = 0.0
    for row in rows:
        good += max(gains[row], 0.0)
        bad -= min(gains[row], 0.0)
    return good, bad


@compiled
def _worth(problem: Problem, rows: IntArray, conjunction: Conjunction) -> float:
    good, bad = _totals(problem.gains, rows)
    return (
        good - bad - problem.penalty * conjunction.costs.sum()
        if conjunction.costs.size
        else -np.inf
    )


@compiled
def _extended(start: Conjunction, column: int, mask: BoolArray, cost: float) -> Conjunction:
    size = len(start.columns)
    longer = Conjunction(
        np.full(size + 1, column), np.empty((size + 1, 256), np.bool_), np.full(size + 1, cost)
    )
    for index in range(size + 1):
        source = start.masks[index] if index < size else mask
        for code in range(256):
            longer.masks[index, code] = source[code]
        if index < size:
            longer.columns[index], longer.costs[index] = start.columns[index], start.costs[index]
    return longer


@compiled
def _bin_sums(problem: Problem, rows: IntArray) -> FloatArray:
    """The good gains and the bad ones, by column and bin."""
    codes = problem.codes
    sums = np.zeros((2, codes.shape[1], problem.sizes.max()))
    for row in rows:
        gain = problem.gains[row]
        side, size, at = np.uint64(gain < 0), abs(gain), np.uint64(row)
        for column in range(codes.shape[1]):
            sums[side, column, codes[at, column]] += size
    return sums


@compiled
def _best_ending(
    problem: Problem, sums: FloatArray, start: Conjunction
) -> tuple[float, Conjunction]:
    """`start` with the one more condition that makes it worth most, and that worth."""
    best_score, best_column, mask = -np.inf, 0, np.zeros(256, np.bool_)
    for column in range(len(problem.sizes)):
        score, _ = _best_condition(problem, sums, column, _EXACT, mask)
        if score > best_score + _TINY:
            best_score, best_column = score, column
    score, cost = _best_condition(problem, sums, best_column, _EXACT, mask)
    return score - problem.penalty * start.costs.sum(), _extended(start, best_column, mask, cost)


@compiled(inline="always")
def _score(good: float, bad: float, base: float) -> float:
    """The net gain or, given the `base` share of good gains, a guess at what refining could reach.

    The net gain alone would lead the beam to a few pure rows at a column's end.
    """
    if base == _EXACT:
        return good - bad
    excess = max(good - bad * (base / (1 - base)), 0.0)
    return excess * excess / (good + bad + _TINY)


@compiled(inline="always")
def _best_condition(
    problem: Problem, sums: FloatArray, column: int, base: float, mask: BoolArray
) -> tuple[float, float]:
    """A column's best score after its penalty, and its cost. Its bins are written to `mask`."""
    size = problem.sizes[column]
    good, bad = sums[0, column, :size], sums[1, column, :size]
    if problem.is_category[column]:
        return _best_words(good, bad, problem.penalty, base, mask)
    return _best_cut(good, bad, problem.penalty, base, mask)


@compiled(error_model="numpy")
def _best_cut(
    good: FloatArray, bad: FloatArray, penalty: float, base: float, mask: BoolArray
) -> tuple[float, float]:
    all_good, all_bad, top = good[1:].sum(), bad[1:].sum(), len(good) - 1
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
            if max(low, high) - penalty * cost > best_score + _TINY:
                best_score = max(low, high) - penalty * cost
                best = (cut, low >= high, blank == 1, cost)
    cut, is_low, with_blank, cost = best
    for code in range(top + 1):
        mask[code] = (code <= cut) == is_low
    mask[BLANK] = with_blank
    return best_score, cost


@compiled(error_model="numpy")
def _best_words(
    good: FloatArray, bad: FloatArray, penalty: float, base: float, mask: BoolArray
) -> tuple[float, float]:
    """Name the most helpful words in an `in`, or the most harmful in a `not in`."""
    slope = 1.0 if base == _EXACT else good.sum() / (bad.sum() + _TINY)
    order = np.empty(len(good) - 2, np.uint8)
    # Most categories have a few words, which an insertion sort orders sooner than a library call.
    for word in range(2, len(good)):
        rank, merit = word - 2, good[word] - slope * bad[word]
        while rank and good[order[rank - 1]] - slope * bad[order[rank - 1]] < merit:
            order[rank], rank = order[rank - 1], rank - 1
        order[rank] = word
    best_score, best = -np.inf, (0, True, False, 1.0)
    for negated in range(2):
        for blank in range(2 if good[BLANK] > 0 else 1):
            in_good = negated * good[1:].sum() + blank * good[BLANK]
            in_bad = negated * bad[1:].sum() + blank * bad[BLANK]
            for named in range(len(order) + 1):
                if named:
                    word = order[-named if negated else named - 1]
                    in_good += (1 - 2 * negated) * good[word]
                    in_bad += (1 - 2 * negated) * bad[word]
                elif negated == blank:
                    continue
                cost = 1 + EXTRA_WORD * max(named + blank - 1, 0)
                score = _score(in_good, in_bad, base) - penalty * cost
                if score > best_score + _TINY:
                    best_score, best = score, (named, negated == 1, blank == 1, cost)
    named, is_negated, with_blank, cost = best
    for rank in range(len(order)):
        mask[order[rank]] = rank < (len(order) - named if is_negated else named)
    mask[BLANK], mask[UNNAMED] = with_blank, is_negated
    return best_score, cost
