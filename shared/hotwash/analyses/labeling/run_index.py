"""Which rows of a table are which run, where a run has a row for each step or entity."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hotwash.analyses.labeling.layout import lasting_per_run, summarised
from hotwash.analyses.labeling.pool import places_in
from hotwash.schemas.analysis import SelectionParams
from hotwash.schemas.arrays import IntArray
from hotwash.tables.selection import Selection
from hotwash.tables.structure.per_run import per_run
from hotwash.tables.table import Table


class RunIndex:
    """Any of a run's rows names the run, and the run goes by the row of its last step.

    That row moves as steps are added, so an answer stays with its run through the row that it was
    given on. Unless rows were `merged`, each row is a run of its own.

    A *row* is a number in the file or dataset, a *place* is an index into `table`, and a *position*
    is an index into the selected runs.

    Args:
        table: All the rows, before any filter.
        selection: The runs that were selected from them.
        params: What made the selection.
    """

    def __init__(self, table: Table, selection: Selection, params: SelectionParams) -> None:
        self.table = table
        self.selection = selection
        self.per_run = lasting_per_run(selection, params)
        self.all_rows = rows_of(table)
        self.frame = run_frame(selection)
        self.merged = selection.structure.runs if selection.summary else None

    def __contains__(self, row: int) -> bool:
        """Whether the table has this row, whatever the filter."""
        return self._place(row) >= 0

    def run_row(self, row: int) -> int:
        """The row by which this `row`'s run goes. One that the table lacks stays as it is."""
        return int(self.run_rows([row])[0]) if self.merged else row

    def run_rows(self, rows: Iterable[int]) -> IntArray:
        """`run_row` for each of `rows`."""
        wanted = rows if isinstance(rows, np.ndarray) else np.fromiter(rows, np.int64)
        if self.merged is None:
            return wanted
        places = places_in(self.all_rows, wanted)
        return np.where(places >= 0, self._last_rows[self.merged.of_row[places]], wanted)

    def positions(self, rows: Iterable[int]) -> IntArray:
        """For each of `rows`, the position of its run, or -1 if that is not selected."""
        return places_in(self.selection.rows, self.run_rows(rows))

    def places(self, row: int) -> IntArray:
        """The places of all of `row`'s run: those that pass the filter, if any of them does."""
        place = self._place(row)
        if self.merged is None:
            return np.array([place])
        order, starts = self._by_run
        run = self.merged.of_row[place]
        places = order[starts[run] : starts[run + 1]]
        passing = places[places_in(self.selection.kept, places) >= 0]
        return passing if len(passing) else places

    def cells(self, row: int) -> dict[str, Any]:
        """One `row`, as the table has it."""
        return self.table.frame.row(self._place(row), named=True)

    def values(self, row: int) -> dict[str, Any]:
        """The summary of a `row`'s run, even of one that the filter leaves out."""
        if self.merged is None:
            return self.cells(row)
        if (position := int(self.positions([row])[0])) >= 0:
            return self.frame.row(position, named=True)
        places = self.places(row)
        alone = summarised(Table(self.table.frame[places]), self.merged.among(places), self.per_run)
        return alone.frame.row(0, named=True)

    def last_known(self, name: str) -> pl.Series:
        """Each selected run's last value in column `name` that is not blank, such as a label."""
        if self.merged is None:
            return self.selection.table.column(name)
        runs = self.merged.among(self.selection.kept)
        frame = self.selection.source.select({name, runs.step or name})
        return per_run(frame, runs, {}, classes=[name])[0].get_column(name)

    def _place(self, row: int) -> int:
        return int(places_in(self.all_rows, np.array([row]))[0])

    @cached_property
    def _last_rows(self) -> IntArray:
        assert self.merged is not None
        order, starts = self._by_run
        last_rows = self.all_rows[order[starts[1:] - 1]].astype(np.int64)
        selected = self.selection.rows
        last_rows[self.merged.of_row[places_in(self.all_rows, selected)]] = selected
        return last_rows

    @cached_property
    def _by_run(self) -> tuple[IntArray, IntArray]:
        """The table's places in order of run, and where each run starts among them."""
        assert self.merged is not None
        of_row = self.merged.of_row
        return np.argsort(of_row, kind="stable"), np.append(0, np.cumsum(np.bincount(of_row)))


def run_frame(selection: Selection) -> pl.DataFrame:
    """The runs of a `selection`, without an entity's id, which says nothing of a whole run."""
    runs = selection.structure.runs
    return selection.frame.drop(runs.entities if runs and selection.summary else [])


def rows_of(table: Table) -> IntArray:
    """The number that each of a `table`'s rows has in its file or dataset."""
    return np.arange(table.frame.height) if table.positions is None else table.positions.to_numpy()
