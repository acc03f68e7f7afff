"""The split of the columns into settings and results that has the most evidence.

Columns join the settings one at a time. Two orders are tried: the likeliest settings first, and the
table's own, since most programs write the settings side by side.
"""

import math
from dataclasses import dataclass

import numpy as np

from hotwash.tables.structure.levels import MOST_TYPED
from hotwash.tables.structure.weighing import DECLARED, WIDE, Weighing

# In nats: the most that it counts for that the settings stand side by side, and what is added
# where they come first in a known program's layout, or come last, as few programs have them.
MAX_SIDE_BY_SIDE = 7.0
IN_A_KNOWN_LAYOUT = 10.0
RESULTS_FIRST = -1.5
# The table's order is given up once its evidence has fallen this far below its best.
HOPELESS = 25.0
# The last few settings to join are tried in another order.
MOST_RETRIED = 12
# Balanced columns are taken as equally promising, so that those with fewer levels come first.
BALANCED_PROMISE = 8.0
# The most that a column's correlations with the others put off its turn.
MAX_CROWDING = 3.0


@dataclass(frozen=True)
class Split:
    settings: list[str]
    evidence: float
    side_by_side: bool = False


def best_split(weighing: Weighing, any_order: bool = True) -> Split:
    splits = [_in_table_order(weighing, False), _in_table_order(weighing, True)]
    if any_order:
        splits.append(_likeliest_first(weighing))
    return max(splits, key=lambda split: split.evidence)


def _in_table_order(weighing: Weighing, backwards: bool) -> Split:
    """The best split in which the settings come first, or last."""
    hints, width = weighing.hints, len(weighing.names)
    # Of the 2^n ways to split n columns only 2n keep the settings together, and most tables do.
    total = min(MAX_SIDE_BY_SIDE, 1.5 + width * math.log(2) - math.log(2 * width))
    total += RESULTS_FIRST if backwards else IN_A_KNOWN_LAYOUT * hints.known_layout
    names = weighing.names[::-1] if backwards else weighing.names
    best = Split([], -math.inf)
    for count, name in enumerate(names, 1):
        if name in hints.targets or total < best.evidence - HOPELESS:
            break
        total += weighing.evidence(name, names[: count - 1])
        evidence = total + hints.dividers.get(width - count if backwards else count, 0.0)
        if evidence > best.evidence and set(hints.declared) <= {*names[:count], *hints.targets}:
            best = Split(names[:count], evidence, side_by_side=True)
    return best


def _likeliest_first(weighing: Weighing) -> Split:
    order = _by_promise(weighing)
    best = _in_turn(weighing, order)
    if len(order) > WIDE:
        return best
    # A result that comes before its settings counts against them, so it is tried after them.
    for name in best.settings[::-1][:MOST_RETRIED]:
        if _is_blamed(weighing, name, order, best):
            later = [other for other in order if other != name] + [name]
            retried = _in_turn(weighing, later)
            if retried.evidence > best.evidence:
                order, best = later, retried
    return best


def _by_promise(weighing: Weighing) -> list[str]:
    squares = weighing.correlations**2
    np.fill_diagonal(squares, 0)
    # Only correlations of three standard errors count. A result has the most of them.
    crowding = np.minimum(
        MAX_CROWDING, 2 * (squares * (squares > 9 / weighing.tested_runs)).sum(axis=0)
    )
    places = {}
    for name, crowded in zip(weighing.names, crowding, strict=True):
        column, margin = weighing.columns[name], weighing.margins[name]
        promise = margin.evidence
        if column.levels <= MOST_TYPED and margin.dealt > 1.5:
            promise = BALANCED_PROMISE + 2 * column.is_typed
        promise += weighing.hinted[name] + DECLARED * (name in weighing.hints.declared)
        places[name] = (crowded - promise, column.levels, name)
    return sorted(set(places) - set(weighing.hints.targets), key=places.__getitem__)


def _in_turn(weighing: Weighing, order: list[str]) -> Split:
    settings: list[str] = []
    total = 0.0
    for name in order:
        evidence = weighing.evidence(name, settings)
        if evidence > 0:
            settings.append(name)
            total += evidence
    return Split(settings, total)


def _is_blamed(weighing: Weighing, name: str, order: list[str], split: Split) -> bool:
    """Whether a later column was found to depend on this one."""
    for place in range(order.index(name) + 1, len(order)):
        earlier = frozenset(order[:place]) & frozenset(split.settings)
        if name in weighing.dependence(order[place], earlier).on:
            return True
    return False
