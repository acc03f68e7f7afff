"""The runs that a campaign labels, as its dataset stands."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from hotwash.methods.campaigns.labels import label_code
from hotwash.methods.campaigns.ledger import Ledger
from hotwash.methods.labeling.pool import places_in
from hotwash.schemas.arrays import BoolArray, IntArray
from hotwash.schemas.base import Label
from hotwash.schemas.campaigns import NewCampaign
from hotwash.schemas.labeling import PoolParams
from hotwash.tables.selection import select
from hotwash.tables.table import Table
from hotwash.tables.targets import class_codes

if TYPE_CHECKING:
    from hotwash.methods.labeling.labeler import PoolLabeler
    from hotwash.models.labeling import LabelingModel


class Runs:
    """A dataset's runs and their labels. A run has a `row` there, and a position here."""

    def __init__(self, table: Table, settings: NewCampaign) -> None:
        self.table, self.settings, self.rows = table, settings, rows_of(table)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, row: int) -> bool:
        return self.position(row) >= 0

    def position(self, row: int) -> int:
        return int(self.positions([row])[0])

    def positions(self, rows: Iterable[int]) -> IntArray:
        """Each row's position, or -1 for one that is not here."""
        return places_in(self.rows, np.fromiter(rows, np.int64))

    def codes(self, ledger: Ledger) -> IntArray:
        """Each run's label, as its place among the campaign's labels. No label is -1."""
        labels, codes = ledger.labels, self._given.copy()
        code_of = {label: code for code, label in enumerate(self.settings.labels)}
        positions = self.positions(labels)
        answered = np.fromiter(map(code_of.get, labels.values()), dtype=codes.dtype)
        codes[positions[positions >= 0]] = answered[positions >= 0]
        return codes

    def label_column(self, ledger: Ledger, name: str) -> pl.Series:
        codes = pl.Series(self.codes(ledger)).replace(-1, None)
        return pl.Series(name, self.settings.labels).gather(codes)

    @cached_property
    def strangers(self) -> list[Label]:
        """The values of the label column that are none of the campaign's labels."""
        values, _ = self._classes
        return [value for value in values if label_code(self.settings.labels, value) < 0]

    @cached_property
    def _classes(self) -> tuple[list[Label], IntArray]:
        name = self.settings.label_column
        if name is None or name not in self.table.frame.columns:
            return [], np.full(len(self), -1)
        return class_codes(self.table.column(name))

    @cached_property
    def _given(self) -> IntArray:
        values, ranks = self._classes
        codes = [label_code(self.settings.labels, value) for value in values]
        return np.array([*codes, -1], dtype=np.int8)[ranks]


class CampaignPool(Runs):
    """The runs that pass the campaign's filter, and the labeler that chooses among them."""

    def __init__(
        self, table: Table, settings: NewCampaign, earlier: "LabelingModel | None"
    ) -> None:
        from hotwash.methods.labeling.labeler import PoolLabeler

        params = PoolParams(**settings.pool_params())
        self.dataset, self.selection = Runs(table, settings), select(table, params)
        super().__init__(self.selection.table, settings)
        self._labeler = PoolLabeler(self.selection, params, settings.labels, earlier)
        self._taught: IntArray = np.full(len(self), -1, dtype=np.int8)

    def labeler(self, ledger: Ledger) -> "PoolLabeler":
        """The labeler, once it knows exactly the labels that count."""
        codes = self.codes(ledger)
        changed = np.flatnonzero(codes != self._taught)
        code_of = dict(zip(self.rows[changed].tolist(), codes[changed].tolist(), strict=True))
        told = sorted((row for row, code in code_of.items() if code >= 0), key=ledger.first_number)
        self._labeler.forget([row for row, code in code_of.items() if code < 0])
        self._labeler.tell(told, [self.settings.labels[code_of[row]] for row in told])
        self._taught = codes
        return self._labeler

    def with_twins(self, positions: IntArray) -> BoolArray:
        """Which runs are among these, or are identical to one of them. A -1 is passed over."""
        pool = self._labeler.pool
        return ~pool.unlike(positions[positions >= 0])[pool.kinds]


def rows_of(table: Table) -> IntArray:
    return np.arange(table.frame.height) if table.positions is None else table.positions.to_numpy()
