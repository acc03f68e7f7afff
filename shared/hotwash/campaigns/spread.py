"""A run as an expert sees it: each value against the spread of all runs."""

import re
from typing import cast

import numpy as np
import polars as pl

from hotwash.analyses.labeling.series import RunSeries
from hotwash.campaigns.pool import CampaignPool
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.campaigns import Run, Spread
from hotwash.schemas.columns import Role
from hotwash.tables.table import column_type

_MOST_CELLS, _FEWEST_RUNS = 400_000, 2000
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_ORDER: list[Role | None] = ["outcome", "factor", None, "step", "entity", "scenario", "seed", "id"]
_WEB_ADDRESS = re.compile(r"https?://\S+", re.IGNORECASE)


class Spreads:
    """A large pool's spreads come from a random sample of it. Its extremes are exact."""

    def __init__(self, pool: CampaignPool) -> None:
        self._index, self._replay = pool.index, pool.settings.replay_column
        frame, roles = pool.index.frame, pool.selection.roles
        shown = [name for name in frame.columns if roles.get(name) != "ignore"]
        size = min(frame.height, max(_FEWEST_RUNS, _MOST_CELLS // frame.width))
        sample = frame.select(shown).sample(size, seed=0)
        self._columns = [
            _Column(frame.get_column(name), sample.get_column(name), roles.get(name), pool)
            for name in shown
        ]
        self._columns.sort(key=lambda column: _ORDER.index(column.spread.role))
        self._series = RunSeries(pool.index, shown).with_bands()

    def run(self, row: int) -> Run:
        index, values = self._index, self._index.values(row)
        if self._replay in values and values[self._replay] is None:
            links = index.table.frame[self._replay].gather(index.places(row)).drop_nulls()
            values[self._replay] = links.last()
        link = str(values.get(self._replay or ""))
        shown = {column.spread.name: values[column.spread.name] for column in self._columns}
        if self._replay in values:
            shown[self._replay] = values[self._replay]
        return Run(
            row=index.run_row(row),
            values=shown,
            summary=index.selection.summary,
            series=self._series.of(row),
            columns=[column.place(shown[column.spread.name]) for column in self._columns],
            replay=link if self._replay and _WEB_ADDRESS.fullmatch(link) else None,
        )


class _Column:
    def __init__(
        self, whole: pl.Series, sample: pl.Series, role: Role | None, pool: CampaignPool
    ) -> None:
        name, table = whole.name, pool.table
        kind = table.types.get(name) or column_type(sample)
        self.spread = Spread(
            name=name, type=kind, role=role, unit=table.units.get(name), share=None
        )
        self._blank = whole.null_count() / len(whole)
        self._sorted: FloatArray = np.empty(0)
        self._shares: dict[object, float] = {}
        if role in ("id", "seed", "scenario"):
            return
        if kind == "category":
            self._shares = dict(sample.rename("").value_counts(normalize=True).iter_rows())
        elif kind == "number" and whole.count():
            present = sample if sample.count() else whole
            self._sorted = np.sort(present.drop_nulls().cast(pl.Float64).to_numpy())
            inner = np.quantile(self._sorted, _QUANTILES, method="nearest").tolist()
            low, high = (cast(float, extreme) for extreme in (whole.min(), whole.max()))
            self.spread.quantiles = [float(low), *inner, float(high)]

    def place(self, value: object) -> Spread:
        share = None
        if value is None:
            share = self._blank
        elif self._shares:
            share = self._shares.get(value, 0.0)
        elif len(self._sorted) and isinstance(value, int | float):
            below, through = (self._sorted.searchsorted(float(value), s) for s in ("left", "right"))
            share = float(below + through) / (2 * len(self._sorted))
        return self.spread.model_copy(update={"share": share})
