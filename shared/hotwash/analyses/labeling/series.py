"""How a run's results moved over time, against the other runs."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from hotwash.analyses.labeling.run_index import RunIndex
from hotwash.schemas.arrays import FloatArray, IntArray
from hotwash.schemas.labeling import Band, Series
from hotwash.tables.structure.per_run import per_moment

# A small chart shows no more points than this.
MOST_POINTS = 200
# A run with very many results shares this many points among them, so that a click stays quick.
POINTS_PER_RUN = 10_000
# With fewer points than this, a result's shape is lost.
FEWEST_POINTS = 20
# A band is smooth, so it needs fewer points than a run does.
BAND_STEPS = 40
# The bands come from a sample of runs. These limits keep it to about a tenth of a second.
BAND_RUNS = 200
BAND_CELLS = 2_000_000
# Fewer runs than this make no band, as at steps that only the longest reach.
FEWEST_BAND_RUNS = 5
# The band holds the middle 90% of the runs, about their median.
BAND_QUANTILES = (0.05, 0.5, 0.95)
# A categorical result is drawn as one level for each category, which only works for a few.
MOST_CATEGORIES = 12


class RunSeries:
    """The series to chart for a run.

    Args:
        index: Which rows are which run.
        names: The columns to consider. Those that are results and change within a run are charted.
    """

    def __init__(self, index: RunIndex, names: Sequence[str]) -> None:
        self._index = index
        self._step = index.merged.step if index.merged else None
        self._categories: dict[str, list[str]] = {}
        self._names = self._chartable(names) if self._step else []
        self._points = int(
            np.clip(POINTS_PER_RUN // max(len(self._names), 1), FEWEST_POINTS, MOST_POINTS)
        )
        self._band_steps: FloatArray = np.empty(0)
        self._bands: FloatArray = np.empty((len(BAND_QUANTILES), 0, len(self._names)))

    def with_bands(self) -> "RunSeries":
        """Work out where the other runs lie, for every later series to carry."""
        if self._names:
            self._band_steps, self._bands = self._quantiles(self._sample())
        return self

    def of(self, row: int) -> list[Series]:
        """Each result's series in the run of this `row`."""
        if not self._names:
            return []
        _, steps, matrix = self._moments(self._index.places(row))
        return [
            self._series(column, steps, matrix[:, column]) for column in range(len(self._names))
        ]

    def _chartable(self, names: Sequence[str]) -> list[str]:
        structure = self._index.selection.structure
        results = [name for name in names if structure.roles.get(name) in (None, "outcome")]
        chartable = []
        for name in structure.changing(results):
            column = structure.frame[name]
            if column.dtype == pl.String and column.n_unique() <= MOST_CATEGORIES:
                self._categories[name] = column.drop_nulls().unique(maintain_order=True).to_list()
            if column.dtype.is_numeric() or column.dtype == pl.Boolean or name in self._categories:
                chartable.append(name)
        return chartable

    def _moments(self, places: IntArray) -> tuple[IntArray, FloatArray, FloatArray]:
        """For each step of these rows' runs: the run, the step and the results. A blank is NaN."""
        assert self._index.merged is not None
        assert self._step is not None
        runs = self._index.merged.among(places)
        frame = self._index.table.frame.select(self._step, *self._names)[places]
        moments, rows = per_moment(frame, runs)
        of_moment = runs.of_row[rows]
        time = moments[self._step]
        steps = _seconds(time, of_moment) if time.dtype.is_temporal() else time.to_numpy()
        numbers = [
            moments[name].cast(pl.Enum(self._categories[name])).to_physical()
            if name in self._categories
            else moments[name]
            for name in self._names
        ]
        matrix = pl.DataFrame(numbers).cast(pl.Float64).to_numpy()
        timed = np.isfinite(steps)
        return of_moment[timed], steps[timed].astype(np.float64), matrix[timed]

    def _series(self, column: int, steps: FloatArray, values: FloatArray) -> Series:
        assert self._step is not None
        name = self._names[column]
        shown = extremes(values, self._points)
        is_clock = self._index.table.frame[self._step].dtype.is_temporal()
        return Series(
            name=name,
            step=f"{self._step}, in seconds from the start" if is_clock else self._step,
            steps=steps[shown].tolist(),
            values=[value if np.isfinite(value) else None for value in values[shown].tolist()],
            categories=self._categories.get(name),
            band=None if name in self._categories or not len(steps) else self._band(column, steps),
        )

    def _band(self, column: int, steps: FloatArray) -> Band | None:
        quantiles = self._bands[:, :, column]
        at = self._band_steps
        shown = (steps[0] <= at) & (at <= steps[-1]) & np.isfinite(quantiles).all(axis=0)
        if shown.sum() < 2:
            return None
        low, median, high = quantiles[:, shown].tolist()
        return Band(steps=at[shown].tolist(), low=low, median=median, high=high)

    def _sample(self) -> IntArray:
        """The places of the rows of some of the selected runs."""
        selection = self._index.selection
        cells_per_run = len(selection.kept) * len(self._names) / len(selection.rows)
        count = int(np.clip(BAND_CELLS // cells_per_run, 2 * FEWEST_BAND_RUNS, BAND_RUNS))
        rows = np.random.default_rng(0).permutation(selection.rows)[:count]
        return np.concatenate([self._index.places(row) for row in rows])

    def _quantiles(self, places: IntArray) -> tuple[FloatArray, FloatArray]:
        """Some steps, and `[quantile, step, result]` over the runs that are under way at each."""
        of_moment, steps, matrix = self._moments(places)
        grid = np.unique(np.quantile(steps, np.linspace(0, 1, BAND_STEPS), method="nearest"))
        starts = np.searchsorted(of_moment, np.arange(of_moment[-1] + 2))
        held = np.full((len(starts) - 1, len(grid), len(self._names)), np.nan)
        for run in np.flatnonzero(np.diff(starts)):
            own = steps[starts[run] : starts[run + 1]]
            under_way = (own[0] <= grid) & (grid <= own[-1])
            latest = starts[run] + np.searchsorted(own, grid[under_way], side="right") - 1
            held[run, under_way] = matrix[latest]
        # A sort puts blanks last, and is many times as fast as `np.nanquantile`.
        counts = np.count_nonzero(~np.isnan(held), axis=0)
        ranks = np.rint(np.multiply.outer(BAND_QUANTILES, counts - 1)).astype(np.int64)
        quantiles = np.take_along_axis(np.sort(held, axis=0), ranks, axis=0)
        return grid, np.where(counts >= FEWEST_BAND_RUNS, quantiles, np.nan)


def extremes(values: FloatArray, most: int) -> IntArray:
    """The places of at `most` so many `values`: the ends, and each stretch's lowest and highest.

    Even spacing would hide a brief peak, which may be just what an expert judges by.
    """
    count = len(values)
    if count <= most:
        return np.arange(count)
    width = math.ceil(count / (most // 2 - 1))
    stretches = np.pad(values, (0, -count % width), constant_values=np.nan).reshape(-1, width)
    blank = np.isnan(stretches)
    starts = np.arange(0, count, width)
    lowest = starts + np.where(blank, np.inf, stretches).argmin(axis=1)
    highest = starts + np.where(blank, -np.inf, stretches).argmax(axis=1)
    return np.unique([0, *lowest, *highest, count - 1])


def _seconds(time: pl.Series, runs: IntArray) -> FloatArray:
    """Each time, as seconds since the first of its run."""
    moments = pl.DataFrame({"time": time, "run": runs})
    since = pl.col("time") - pl.col("time").min().over("run")
    return moments.select(since.dt.total_microseconds() / 1e6).to_series().to_numpy()
