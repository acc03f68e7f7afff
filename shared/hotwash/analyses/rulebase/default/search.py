"""The conjunction of conditions that gains most, by a beam search and then hill climbing.

Each row has a gain: positive if the rule would put it right, negative if the rule would make it
wrong. A conjunction's value is the gains of the rows it covers, less a penalty for each condition.

It is fast because one pass over a conjunction's rows fills a histogram for every column, from which
`conditions.py` judges every next condition. Rows with no gain are never read.

    codes[row, column]               one byte a cell, so a row's bins share a cache line
    histograms[sign, column, bin]    the sums of the positive gains, and of the negative ones
    beam[slot, depth]                a conjunction's conditions, and
    rows[slot, :counts[slot]]        the rows that it covers

The beam's parents and children take turns in the two halves of the slots. The kernels allocate
nothing and call none of NumPy's functions, so they compile quickly.
"""

from typing import Any, NamedTuple

import numpy as np

from hotwash.analyses.rulebase.default.conditions import (
    CONDITION,
    NET_GAIN,
    TOLERANCE,
    best_condition,
)
from hotwash.jit import compiled
from hotwash.learning.kernels import inner_kernel
from hotwash.schemas.arrays import Array, BoolArray, FloatArray, IntArray

Conjunction = Array
"""Records of `CONDITION`."""

_BEAM_WIDTH = 8
"""Time grows in proportion. A wider beam finds more rules whose first condition looks poor."""
_TRIES_PER_SLOT = 3
"""Some refinements are repeats or dead ends, so more are tried than the beam can hold."""


class RuleTask(NamedTuple):
    """What one rule is sought in. The first three fields are those of `bins.Bins`."""

    codes: Array
    sizes: IntArray
    is_category: BoolArray
    gains: FloatArray
    """What each row gains if the rule covers it."""
    penalty: float
    """The price of one condition."""


class _Workspace(NamedTuple):
    """The arrays that the kernels work in. The module's docstring draws the first four."""

    beam: Array
    rows: Array
    counts: IntArray
    histograms: FloatArray
    active: Array
    """The rows whose gain is not zero."""
    refinements: Array
    """The best next condition for each conjunction of the beam and each column."""
    scores: FloatArray
    """Each refinement's heuristic score."""
    order: Array
    """Room to sort one column's categories."""


class BeamSearch:
    """Searches one table for conjunctions, reusing its arrays from one search to the next.

    Args:
        codes: Each cell's bin, of shape (rows, columns).
        sizes: Each column's number of bins.
        is_category: Whether each column's bins are categories, and not ranges.
        max_conditions: The most conditions in a conjunction.
    """

    def __init__(
        self, codes: Array, sizes: IntArray, is_category: BoolArray, max_conditions: int
    ) -> None:
        self._codes = codes
        self._sizes = sizes
        self._is_category = is_category
        self._max_conditions = max_conditions
        rows, columns = codes.shape
        # A list of rows has one spare place, because `_covered` writes before it tests.
        self._workspace = _Workspace(
            beam=np.zeros((2 * _BEAM_WIDTH, max_conditions), CONDITION),
            rows=np.empty((2 * _BEAM_WIDTH, rows + 1), np.uint32),
            counts=np.zeros(2 * _BEAM_WIDTH, np.int64),
            histograms=np.empty((2, columns, sizes.max())),
            active=np.empty(rows + 1, np.uint32),
            refinements=np.zeros(_BEAM_WIDTH * columns, CONDITION),
            scores=np.empty(_BEAM_WIDTH * columns),
            order=np.empty(256, np.uint8),
        )

    def best(
        self, gains: FloatArray, penalty: float, start: Conjunction | None = None
    ) -> Conjunction:
        """The best conjunction that is found. It is empty if no row would gain.

        Args:
            gains: What each row gains if it is covered.
            penalty: The price of one condition.
            start: A conjunction to improve, in place of the beam search.
        """
        found = np.zeros(self._max_conditions, CONDITION)
        size = 0
        if start is not None:
            size = len(start)
            found[:size] = start
        task = RuleTask(self._codes, self._sizes, self._is_category, gains, float(penalty))
        return found[: _search(task, self._workspace, found, size)]

    def cover(self, conjunction: Conjunction) -> BoolArray:
        """Whether each row meets every condition of `conjunction`."""
        met = [mask.take(self._codes[:, column]) for column, _, mask in conjunction.tolist()]
        return np.all(met, axis=0)


@compiled(error_model="numpy")
def _search(task: RuleTask, workspace: _Workspace, best: Conjunction, size: int) -> int:
    """Improve the first `size` conditions of `best`, or find some. It returns their number."""
    count = 0
    for row in range(len(task.gains)):
        workspace.active[count] = row
        count += task.gains[row] != 0
    active = workspace.active[:count]
    if not size:
        size = _beam_search(task, workspace, active, best)
    return _hill_climb(task, workspace, active, best, size) if size else 0


@inner_kernel
def _beam_search(task: RuleTask, workspace: _Workspace, active: Array, best: Conjunction) -> int:
    """Refine the most promising conjunctions, and keep the best that any could end as."""
    positive, negative = _totals(task.gains, active)
    if positive == 0:
        return 0
    prior = min(positive / (positive + negative), 0.5)
    columns = len(task.sizes)
    best_value = -np.inf
    size = 0
    width = 1
    for depth in range(len(best)):
        first_parent = depth % 2 * _BEAM_WIDTH
        first_child = (depth + 1) % 2 * _BEAM_WIDTH
        can_grow = depth + 1 < len(best)

        # End each conjunction with its best last condition, and score its refinements.
        for node in range(width):
            parent = first_parent + node
            conjunction = workspace.beam[parent]
            rows = workspace.rows[parent, : workspace.counts[parent]] if depth else active
            paid = task.penalty * _cost(conjunction[:depth])
            value = _best_last_condition(task, workspace, rows, conjunction[depth]) - paid
            if value > best_value + TOLERANCE:
                best_value = value
                size = _copy(conjunction[: depth + 1], best)
            for column in range(columns if can_grow else 0):
                index = node * columns + column
                score = best_condition(task, workspace, column, prior, workspace.refinements[index])
                workspace.scores[index] = score - paid
        if not can_grow:
            break

        # The best refinements become the next beam.
        scores = workspace.scores[: width * columns]
        previous_score = np.inf
        width = 0
        for _ in range(_TRIES_PER_SLOT * _BEAM_WIDTH):
            index = _argmax(scores)
            score = scores[index]
            scores[index] = -np.inf
            # An equal score is nearly always the same conditions in another order.
            if width == _BEAM_WIDTH or not previous_score - TOLERANCE > score > -np.inf:
                continue
            previous_score = score
            parent = first_parent + index // columns
            slot = first_child + width
            rows = workspace.rows[parent, : workspace.counts[parent]] if depth else active
            child = workspace.beam[slot, : depth + 1]
            _copy(workspace.beam[parent, :depth], child)
            child[depth] = workspace.refinements[index]
            inside = _covered(task.codes, rows, child[depth:], workspace.rows[slot])
            workspace.counts[slot] = len(inside)
            positive, negative = _totals(task.gains, inside)
            upper_bound = positive - task.penalty * (_cost(child) + 1)
            if len(inside) < len(rows) and negative > 0 and upper_bound > best_value:
                width += 1
    return size


@inner_kernel
def _hill_climb(
    task: RuleTask, workspace: _Workspace, active: Array, best: Conjunction, size: int
) -> int:
    """Drop, replace or add one condition at a time, until none of those helps."""
    trial = workspace.beam[0]
    buffer = workspace.rows[0]
    best_value = _value(task, _covered(task.codes, active, best[:size], buffer), best[:size])
    # The condition to take out. Past the last one nothing is taken out, so one is added.
    place = 0
    while place <= size:
        kept = _copy(best[:place], trial) + _copy(best[place + 1 : size], trial[place:])
        place += 1
        if kept == len(best):
            continue
        rest = trial[:kept]
        rows = _covered(task.codes, active, rest, buffer)
        paid = task.penalty * _cost(rest)
        with_new = _best_last_condition(task, workspace, rows, trial[kept]) - paid
        without = _value(task, rows, rest) if kept else -np.inf
        if max(with_new, without) > best_value + TOLERANCE:
            best_value = max(with_new, without)
            size = _copy(trial[: kept + (with_new > without)], best)
            place = 0
    return size


@inner_kernel
def _best_last_condition(task: RuleTask, workspace: _Workspace, rows: Array, found: Any) -> float:
    """The value of the condition that gains most on these rows, which is written to `found`.

    It leaves the rows' histograms in the workspace.
    """
    codes = task.codes
    histograms = workspace.histograms
    columns = len(task.sizes)
    for column in range(columns):
        for code in range(task.sizes[column]):
            histograms[0, column, code] = 0.0
            histograms[1, column, code] = 0.0
    for row in rows:
        gain = task.gains[row]
        # An unsigned index spares Numba's check for a negative one.
        sign = np.uint64(gain < 0)
        magnitude = abs(gain)
        for column in range(columns):
            histograms[sign, column, codes[row, column]] += magnitude
    best_score = -np.inf
    best_column: Any = np.int64(0)  # A literal would compile `best_condition` twice.
    for column in range(columns):
        score = best_condition(task, workspace, column, NET_GAIN, found)
        if score > best_score + TOLERANCE:
            best_score = score
            best_column = column
    return best_condition(task, workspace, best_column, NET_GAIN, found)


@inner_kernel
def _covered(codes: Array, rows: Array, conjunction: Conjunction, buffer: Array) -> Array:
    """Those of `rows` that meet every condition, written to `buffer`.

    Writing every row and advancing only on a match leaves no branch to mispredict.
    """
    for index in range(len(conjunction)):
        column = np.uint64(conjunction[index].column)
        mask = conjunction[index].mask
        count = np.uint64(0)
        for row in rows:
            buffer[count] = row
            count += np.uint64(mask[codes[row, column]])
        rows = buffer[: np.int64(count)]
    return rows


@inner_kernel
def _totals(gains: FloatArray, rows: Array) -> tuple[float, float]:
    """The sizes of these rows' positive gains, and of their negative ones."""
    positive = 0.0
    negative = 0.0
    for row in rows:
        positive += max(gains[row], 0.0)
        negative -= min(gains[row], 0.0)
    return positive, negative


@inner_kernel
def _value(task: RuleTask, rows: Array, conjunction: Conjunction) -> float:
    positive, negative = _totals(task.gains, rows)
    return positive - negative - task.penalty * _cost(conjunction)


@inner_kernel
def _cost(conjunction: Conjunction) -> float:
    cost = 0.0
    for index in range(len(conjunction)):
        cost += conjunction[index].cost
    return cost


@inner_kernel
def _copy(source: Conjunction, target: Conjunction) -> int:
    """Copy `source` to the start of `target`, and return its length."""
    for index in range(len(source)):
        target[index] = source[index]
    return len(source)


@inner_kernel
def _argmax(values: FloatArray) -> int:
    best = 0
    for index in range(len(values)):
        if values[index] > values[best]:
            best = index
    return best
