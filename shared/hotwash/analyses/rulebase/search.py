"""The conjunction of conditions that gains most, found by a beam search and then polished.

Each row has a gain: positive if the rule would put it right, negative if the rule would make it
wrong. A conjunction is worth the gains of the rows it covers, less a penalty for each condition.
One pass over a conjunction's rows sums their gains into bins, and every cut point and set of words
of every column is then judged from the bins alone. Rows with no gain are never read.
The kernels allocate nothing and call none of NumPy's functions, so they compile quickly.
"""

from typing import Any, NamedTuple

import numpy as np

from hotwash.analyses.rulebase.conditions import CONDITION, EXACT, TINY, best_condition
from hotwash.jit import compiled
from hotwash.learning.kernels import inner_kernel
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray

Conjunction = Array
"""Records of `CONDITION`."""

_BEAM = 8


class Problem(NamedTuple):
    codes: Array
    sizes: IntArray
    is_category: BoolArray
    gains: FloatArray
    penalty: float


class _Work(NamedTuple):
    """The beam's two generations take turns in the two halves of `beam`, `rows` and `counts`."""

    beam: Array
    rows: Array
    counts: IntArray
    active: Array
    sums: FloatArray
    options: Array
    promise: FloatArray
    order: Array


class Searcher:
    """Searches one table's bins, for conjunctions of up to `longest` conditions."""

    def __init__(self, codes: Array, sizes: IntArray, is_category: BoolArray, longest: int) -> None:
        self._bins, self._longest = (codes, sizes, is_category), longest
        rows, columns = codes.shape
        self._work = _Work(
            beam=np.zeros((2 * _BEAM, longest), CONDITION),
            rows=np.empty((2 * _BEAM, rows + 1), np.uint32),
            counts=np.zeros(2 * _BEAM, np.int64),
            active=np.empty(rows + 1, np.uint32),
            sums=np.empty((2, columns, sizes.max())),
            options=np.zeros(_BEAM * columns, CONDITION),
            promise=np.empty(_BEAM * columns),
            order=np.empty(256, np.uint8),
        )

    def best(
        self, gains: FloatArray, penalty: float, start: Conjunction | None = None
    ) -> Conjunction:
        """The best that the beam finds, or else `start`, polished. Empty if no row would gain."""
        found, size = np.zeros(self._longest, CONDITION), 0
        if start is not None:
            found[: len(start)], size = start, len(start)
        return found[
            : _search(Problem(*self._bins, gains, float(penalty)), self._work, found, size)
        ]

    def cover(self, conjunction: Conjunction) -> BoolArray:
        """Whether each row meets every condition."""
        codes = self._bins[0]
        return np.all([mask.take(codes[:, column]) for column, _, mask in conjunction.tolist()], 0)


@compiled(error_model="numpy")
def _search(problem: Problem, work: _Work, best: Conjunction, size: int) -> int:
    """Improve the first `size` conditions of `best`, or find some. It returns their number."""
    count = 0
    for row in range(len(problem.gains)):
        work.active[count] = row
        count += problem.gains[row] != 0
    active = work.active[:count]
    if not size:
        size = _beam_search(problem, work, active, best)
    return _polish(problem, work, active, best, size) if size else 0


@inner_kernel
def _beam_search(problem: Problem, work: _Work, active: Array, best: Conjunction) -> int:
    """Grow the most promising conjunctions, and keep the best that any could end as."""
    good, bad = _totals(problem.gains, active)
    if good == 0:
        return 0
    base, columns = min(good / (good + bad), 0.5), len(problem.sizes)
    best_worth, size, nodes = -np.inf, 0, 1
    for depth in range(len(best)):
        first, next_first = depth % 2 * _BEAM, (depth + 1) % 2 * _BEAM
        for node in range(nodes):
            grown = work.beam[first + node]
            rows = work.rows[first + node, : work.counts[first + node]] if depth else active
            spent = problem.penalty * _cost(grown[:depth])
            worth = _best_ending(problem, work, rows, grown[depth]) - spent
            if worth > best_worth + TINY:
                best_worth, size = worth, _copy(grown[: depth + 1], best)
            for column in range(columns if depth + 1 < len(best) else 0):
                option = node * columns + column
                score = best_condition(problem, work, column, base, work.options[option])
                work.promise[option] = score - spent
        promise, last, nodes = work.promise[: nodes * columns], np.inf, 0
        for _ in range(3 * _BEAM if depth + 1 < len(best) else 0):
            option = _highest(promise)
            score, promise[option] = promise[option], -np.inf
            # An equal score is nearly always the same conditions in another order.
            if nodes == _BEAM or not last - TINY > score > -np.inf:
                continue
            last, parent, slot = score, first + option // columns, next_first + nodes
            rows = work.rows[parent, : work.counts[parent]] if depth else active
            child = work.beam[slot, : depth + 1]
            child[_copy(work.beam[parent, :depth], child)] = work.options[option]
            inside = _covered(problem.codes, rows, child[depth:], work.rows[slot])
            good, bad = _totals(problem.gains, inside)
            at_most = good - problem.penalty * (_cost(child) + 1)
            work.counts[slot] = len(inside)
            nodes += len(inside) < len(rows) and bad > 0 and at_most > best_worth
    return size


@inner_kernel
def _polish(problem: Problem, work: _Work, active: Array, best: Conjunction, size: int) -> int:
    """Drop, replace or add one condition at a time, until none of those helps."""
    trial, room = work.beam[0], work.rows[0]
    best_worth = _worth(problem, _covered(problem.codes, active, best[:size], room), best[:size])
    place = unchanged = 0
    while unchanged <= size:
        # Past the last condition nothing is dropped, so one is added.
        place = place % (size + 1)
        kept = _copy(best[:place], trial) + _copy(best[place + 1 : size], trial[place:])
        place, unchanged = place + 1, unchanged + 1
        if kept == len(best):
            continue
        rest = trial[:kept]
        rows = _covered(problem.codes, active, rest, room)
        worth = _best_ending(problem, work, rows, trial[kept]) - problem.penalty * _cost(rest)
        shorter = _worth(problem, rows, rest) if kept else -np.inf
        if max(worth, shorter) > best_worth + TINY:
            size = _copy(trial[: kept + (worth > shorter)], best)
            best_worth, place, unchanged = max(worth, shorter), 0, 0
    return size


@inner_kernel
def _best_ending(problem: Problem, work: _Work, rows: Array, found: Any) -> float:
    """The score of the condition that is worth most on these rows, which is written to `found`.

    It leaves the good gains and the bad ones in `work.sums`, by column and bin.
    """
    codes, sums, columns = problem.codes, work.sums, len(problem.sizes)
    for column in range(columns):
        for code in range(problem.sizes[column]):
            sums[0, column, code] = sums[1, column, code] = 0.0
    for row in rows:
        gain = problem.gains[row]
        side, size = np.uint64(gain < 0), abs(gain)
        for column in range(columns):
            sums[side, column, codes[row, column]] += size
    best_score = -np.inf
    best_column: Any = np.int64(0)  # A literal would compile `best_condition` twice.
    for column in range(columns):
        score = best_condition(problem, work, column, EXACT, found)
        if score > best_score + TINY:
            best_score, best_column = score, column
    return best_condition(problem, work, best_column, EXACT, found)


@inner_kernel
def _covered(codes: Array, rows: Array, conjunction: Conjunction, room: Array) -> Array:
    """Those of `rows` that meet every condition.

    Writing every row and advancing only on a match leaves no branch to mispredict.
    """
    for index in range(len(conjunction)):
        column, mask = np.uint64(conjunction[index].column), conjunction[index].mask
        count = np.uint64(0)
        for row in rows:
            room[count] = row
            count += np.uint64(mask[codes[row, column]])
        rows = room[: np.int64(count)]
    return rows


@inner_kernel
def _totals(gains: FloatArray, rows: Array) -> tuple[float, float]:
    good = bad = 0.0
    for row in rows:
        good += max(gains[row], 0.0)
        bad -= min(gains[row], 0.0)
    return good, bad


@inner_kernel
def _worth(problem: Problem, rows: Array, conjunction: Conjunction) -> float:
    good, bad = _totals(problem.gains, rows)
    return good - bad - problem.penalty * _cost(conjunction)


@inner_kernel
def _cost(conjunction: Conjunction) -> float:
    cost = 0.0
    for index in range(len(conjunction)):
        cost += conjunction[index].cost
    return cost


@inner_kernel
def _copy(source: Conjunction, target: Conjunction) -> int:
    for index in range(len(source)):
        target[index] = source[index]
    return len(source)


@inner_kernel
def _highest(values: FloatArray) -> int:
    best = 0
    for index in range(len(values)):
        if values[index] > values[best]:
            best = index
    return best
