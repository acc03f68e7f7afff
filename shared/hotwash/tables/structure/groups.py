"""Runs that are not independent of each other, so that a fold or a test must keep them together."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.tables.replicates import first_rows, group_codes, replicate_groups
from hotwash.tables.structure.levels import FEWEST_DRAWS, LARGEST, Column

# A group of more than this share of the rows means that links have run together by chance.
LARGEST_GROUP = 0.3
# Stretches are a table's habit once this share of its rows repeat the value before.
SHARED = 0.6
# Near copies are looked for around this many rows, among this many cells.
PROBES = 64
MOST_CELLS = 200_000
# A row has at most this many near copies, and they are this many times nearer than the next row.
MOST_COPIES = 32
NEARER = 10
# Near copies are a table's habit, and not chance, once this share of its rows has one.
OFTEN = 0.1


def blocks(
    frame: pl.DataFrame, settings: Sequence[str], points: IntArray | None
) -> IntArray | None:
    """Runs that share draws of the settings: a Saltelli block, or one scenario under each plan.

    `points` numbers the combinations of the settings, unless each row has its own.
    """
    distinct = frame.select(name for name in settings if frame.schema[name].is_float())
    if not distinct.width:
        return None
    if points is None:
        points = np.arange(len(frame))
    else:
        distinct = distinct[first_rows(points)]
    drawn = [column.name for column in distinct if _is_redrawn(column)]
    if not drawn:
        return None
    singly = [group_codes(distinct, [name]) for name in drawn[:MOST_COPIES]]
    neighbours = list(zip(singly, singly[1:] + singly[:1], strict=True))
    paired = [first * len(distinct) + second for first, second in neighbours]
    if len(drawn) > 1 and not _beyond_chance(neighbours, paired):
        return None
    # An unscrambled sequence, or rounding, uses a value again in a later block. So one value in
    # common links only neighbouring runs, unless that leaves runs out, as it does in another order.
    follows = np.any([np.diff(codes) == 0 for codes in singly], axis=0)
    found = _connected([*paired, np.cumsum(np.append(True, ~follows))])
    if np.mean(np.bincount(found) == 1) > OFTEN and _is_grouping(loose := _connected(singly)):
        found = loose
    return found[points] if _is_grouping(found) else None


def stretches(frame: pl.DataFrame, names: Sequence[str]) -> IntArray | None:
    """Stretches of rows that share a measurement to its last digit, as a track's rows its size."""
    for name in names:
        head = frame[name].head(1000)
        if head.dtype.is_float() and (head == head.shift()).sum() > SHARED * len(head):
            column = Column.of(frame[name])
            changes = np.diff(column.codes, prepend=column.codes[0]) != 0
            if column.is_continuous and changes.sum() < (1 + OFTEN) * column.levels:
                return np.cumsum(changes) if _is_grouping(column.codes) else None
    return None


def repeats(frame: pl.DataFrame, inputs: Sequence[str]) -> IntArray | None:
    """Rows whose inputs are equal or nearly so, where that is no accident of few possible rows."""
    if not inputs:
        return None
    near = _near_copies(frame.select(inputs))
    if near is not None:
        return near
    sample = frame.select(inputs).gather_every(len(frame) // 2000 + 1)
    equal = replicate_groups(frame, inputs) if _is_finely_measured(sample) else None
    if equal is None:
        return None
    # Rows with nothing in them, such as failed runs, repeat nothing.
    blank = frame.select(pl.all_horizontal(pl.col(inputs).is_null())).to_series().to_numpy()
    if blank.any():
        apart = pl.DataFrame({"row": np.where(blank, -1 - np.arange(len(frame)), equal)})
        equal = replicate_groups(apart, ["row"])
        if equal is None:
            return None
    sizes = np.bincount(equal)
    chance = math.prod(_chance_of_a_tie(column) for column in sample)
    # Where new rows will repeat these too, a test on rows that it has seen is a fair one.
    is_rare = chance * len(frame) < OFTEN and sizes.max() <= LARGEST_GROUP * len(frame)
    return equal if is_rare else None


def joined(*groupings: IntArray | None) -> IntArray | None:
    """The finest groups that split none of these."""
    given = [groups for groups in groupings if groups is not None]
    if len(given) < 2:
        return given[0] if given else None
    coarse, *finer = given
    if all((coarse[first_rows(groups)][groups] == coarse).all() for groups in finer):
        return coarse
    both = _connected(given)
    return both if _is_grouping(both) else given[0]


def _is_redrawn(column: pl.Series) -> bool:
    """Whether it has many values, each of which serves several points."""
    # Looking for a few values again spares counting all those of a long sample.
    probes = column.gather_every(len(column) // 3 + 1)
    if all((column == value).sum() < 2 for value in probes.drop_nulls()):
        return False
    if not FEWEST_DRAWS <= column.n_unique() <= 0.6 * len(column):
        return False
    levels = Column.of(column)
    is_drawn = levels.repeats_regularly and not levels.is_typed
    return is_drawn and bool(levels.counts.max() <= LARGEST_GROUP * len(column) / 2)


def _beyond_chance(neighbours: list[tuple[IntArray, IntArray]], paired: Sequence[IntArray]) -> bool:
    def tie(codes: IntArray) -> float:
        counts = np.unique(codes, return_counts=True)[1]
        return float((counts * (counts - 1)).sum() / len(codes) ** 2)

    expected = sum(tie(first) * tie(second) for first, second in neighbours)
    return sum(map(tie, paired)) > 2 * expected + 0.15 * len(paired) / len(paired[0])


def _is_grouping(groups: IntArray) -> bool:
    sizes = np.bincount(groups)
    return bool(1 < sizes.max() <= LARGEST_GROUP * len(groups))


def _connected(labelings: list[IntArray]) -> IntArray:
    """The groups of rows that are linked, through any chain, by a label in common."""
    # SciPy takes a while to import, and most tables never get here.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = len(labelings[0])
    firsts = []
    for labels in labelings:
        _, first, label = np.unique(labels, return_index=True, return_inverse=True)
        firsts.append(first[label])
    ends = np.tile(np.arange(rows), len(firsts)), np.concatenate(firsts)
    links = coo_array((np.ones(len(ends[0]), dtype=bool), ends), shape=(rows, rows))
    return connected_components(links, directed=False)[1].astype(np.int64)


def _chance_of_a_tie(column: pl.Series) -> float:
    return float(((column.unique_counts().to_numpy() / len(column)) ** 2).sum())


def _is_finely_measured(frame: pl.DataFrame) -> bool:
    """Categories that go together repeat far more often than their own shares would have it."""
    return any(column.n_unique() >= FEWEST_DRAWS for column in frame)


def _near_copies(frame: pl.DataFrame) -> IntArray | None:
    measured = [
        column.name for column in frame if column.dtype.is_float() and column.head(100).count()
    ][:MOST_COPIES]
    if len(measured) < 2 or len(frame) <= 2 * FEWEST_DRAWS:
        return None
    head = frame.head(MOST_CELLS // len(measured)).select(measured).to_numpy()
    # Each of these columns has a value in its first hundred rows.
    first = head[:1000].clip(-LARGEST, LARGEST)
    low, middle, high = np.nanquantile(first, [0.05, 0.5, 0.95], axis=0)
    spread = np.where(high > low, high - low, np.inf)

    def scaled(values: FloatArray) -> FloatArray:
        # An outlier's size would drown the small distances in rounding.
        within = (values.clip(-LARGEST, LARGEST) - middle).clip(-1e3 * spread, 1e3 * spread)
        return np.nan_to_num(within / spread)

    radius = _copy_radius(scaled(head))
    if radius is None:
        return None
    from scipy.spatial import KDTree

    places = scaled(frame.select(measured).to_numpy())
    within = KDTree(places).query(places, MOST_COPIES, distance_upper_bound=radius)[1]
    earliest = within.min(axis=1)
    near = earliest[earliest]
    rest = [name for name in frame.columns if not frame.schema[name].is_float()]
    keys = pl.DataFrame({"near": near} | {f"_{name}": frame[name] for name in rest})
    return replicate_groups(keys, keys.columns)


def _copy_radius(places: FloatArray) -> float | None:
    """A distance that parts rows' near copies from their nearest true neighbours, if one does."""
    probes = places[:: len(places) // PROBES + 1]
    norms = np.einsum("ij,ij->i", places, places)
    squares = (probes**2).sum(axis=1)[:, None] + norms - 2 * probes @ places.T
    most = min(MOST_COPIES, len(places) // 4)
    nearest = np.sort(np.partition(squares, most + 1, axis=1)[:, : most + 2], axis=1)[:, 1:]
    # Below this, the rounding of the sums above hides a distance.
    floor = 1e-6
    distances = np.sqrt(nearest.clip(floor**2))
    jumps = distances[:, 1:] / distances[:, :-1]
    jumps[distances[:, :-1] <= floor] = 0
    at = jumps.argmax(axis=1)
    has_copies = np.flatnonzero(jumps.max(axis=1) > NEARER)
    if len(has_copies) < max(4, OFTEN * len(probes)):
        return None
    inner = np.median(distances[has_copies, at[has_copies]])
    outer = np.median(distances[has_copies, at[has_copies] + 1])
    # Along one line, a neighbour is often ten times nearer than the next by chance.
    usual = np.median(distances[:, 0]) / np.median(distances[:, -1])
    if len(has_copies) < len(probes) / 3 and outer < 3 * np.median(distances[:, 0]) * usual**0.5:
        return None
    return float(np.sqrt(inner * outer))
