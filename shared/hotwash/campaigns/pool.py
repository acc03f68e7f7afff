"""The runs that a campaign labels, as its dataset stands."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from hotwash.analyses.labeling.run_index import RunIndex
from hotwash.campaigns.labels import label_code
from hotwash.campaigns.ledger import Ledger
from hotwash.schemas.arrays import BoolArray, IntArray
from hotwash.schemas.base import Label
from hotwash.schemas.campaigns import Answer, AuditSample, NewCampaign
from hotwash.schemas.labeling import PoolParams
from hotwash.tables.selection import select
from hotwash.tables.table import Table
from hotwash.tables.targets import class_codes

if TYPE_CHECKING:
    from hotwash.analyses.labeling.labeler import PoolLabeler
    from hotwash.analyses.labeling.model import LabelingModel


class Runs:
    """The runs that pass the campaign's filter, and their labels.

    A run has a `row` in the dataset, or several, and a position here.
    """

    def __init__(self, table: Table, settings: NewCampaign) -> None:
        self.settings, self.params = settings, PoolParams(**settings.pool_params())
        self.selection = select(table, self.params)
        self.index = RunIndex(table, self.selection, self.params)
        self.table, self.rows = self.selection.table, self.selection.rows

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, row: int) -> bool:
        return self.position(row) >= 0

    def position(self, row: int) -> int:
        return int(self.positions([row])[0])

    def positions(self, rows: Iterable[int]) -> IntArray:
        """The position of each row's run, or -1 for one that is not here."""
        return self.index.positions(rows)

    def ledger(self, entries: Iterable[Answer]) -> Ledger:
        """The record, with each answer on the run that now holds its row."""
        return Ledger(entries, self.index.run_row) if self.index.merged else Ledger(entries)

    def samples(self, audits: list[AuditSample]) -> list[AuditSample]:
        """The audits, with the rows by which their runs now go."""
        if self.index.merged is None:
            return audits
        return [a.model_copy(update={"rows": self.index.run_rows(a.rows).tolist()}) for a in audits]

    def codes(self, ledger: Ledger) -> IntArray:
        """Each run's label, as its place among the campaign's labels. No label is -1."""
        labels, codes = ledger.labels, self._given.copy()
        code_of = {label: code for code, label in enumerate(self.settings.labels)}
        positions = self.positions(labels)
        answered = np.fromiter(map(code_of.get, labels.values()), dtype=codes.dtype)
        codes[positions[positions >= 0]] = answered[positions >= 0]
        return codes

    def label_column(self, ledger: Ledger, name: str) -> pl.Series:
        """A column of the whole dataset, in which each run's label stands on its own `row`."""
        codes = np.full(len(self.index.all_rows), -1, dtype=np.int8)
        codes[np.searchsorted(self.index.all_rows, self.rows)] = self.codes(ledger)
        return pl.Series(name, self.settings.labels).gather(pl.Series(codes).replace(-1, None))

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
        return class_codes(self.index.last_known(name))

    @cached_property
    def _given(self) -> IntArray:
        values, ranks = self._classes
        codes = [label_code(self.settings.labels, value) for value in values]
        return np.array([*codes, -1], dtype=np.int8)[ranks]


class CampaignPool(Runs):
    """The runs, and the labeler that chooses among them."""

    def __init__(
        self, table: Table, settings: NewCampaign, earlier: "LabelingModel | None"
    ) -> None:
        from hotwash.analyses.labeling.labeler import PoolLabeler

        super().__init__(table, settings)
        self._labeler = PoolLabeler(self.selection, self.params, settings.labels, earlier)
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
        return ~pool.kinds_absent_from(positions[positions >= 0])[pool.kinds]
