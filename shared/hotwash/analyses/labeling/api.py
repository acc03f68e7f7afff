"""Labeling from Python."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any, Self

import polars as pl

from hotwash.analyses.labeling.analysis import finish, label_runs
from hotwash.analyses.labeling.audit import audit
from hotwash.analyses.labeling.labeler import PoolLabeler
from hotwash.analyses.labeling.layout import whole_runs
from hotwash.analyses.labeling.model import LabelingModel
from hotwash.analyses.labeling.pool import checked_rows
from hotwash.analyses.labeling.run_index import RunIndex
from hotwash.analyses.running import Result
from hotwash.api.files import read_model, save_model
from hotwash.api.predictions import model_matrix, reading_for
from hotwash.errors import InvalidInput
from hotwash.progress import silent
from hotwash.schemas.analysis import Device
from hotwash.schemas.arrays import Array
from hotwash.schemas.base import Label, validated
from hotwash.schemas.labeling import Audit, Doubt, LabelMethod, LabelParams, LabelReport, PoolParams
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.outputs import beside
from hotwash.tables.reading import TableSource, load_table
from hotwash.tables.selection import select
from hotwash.tables.structure.per_run import per_moment
from hotwash.tables.table import Table

_NO_POOL = "A loaded model has no pool; use Labeler(pool, start_from=model)."


class Labeler:
    """Asks about the runs whose labels teach the most, and labels the rest.

    A run is named by its row. Where it has one for each step or entity, `ask` gives that of its
    last step, and any of them will do in the other methods.

        labeler = hotwash.Labeler("runs.csv")
        while not labeler.settled() and (rows := labeler.ask(2)):
            labeler.tell(rows, [judge(row) for row in rows])
        labeler.finish().table

    Args:
        pool: The runs: a file's path, a data frame or an array.
        method: `default`, the published `paper` (PCALTT), or its baselines `al` and `altt`.
        seed: The same seed and answers give the same questions and the same model.
        classes: The only labels that it takes. Naming them makes it search for one that it has not
            seen.
        target: A column that already holds some labels, and is blank elsewhere.
        start_from: An earlier labeler or its file, whose labeled runs it learns from too.
        **options: The roles, such as `outcome` and `ignore`, and `where`, `per_run`, `learn_from`
            and `tri_training`, as in `hotwash label`.
    """

    def __init__(
        self,
        pool: TableSource,
        method: LabelMethod = "default",
        seed: int = 0,
        *,
        classes: Sequence[Label] | None = None,
        target: str | None = None,
        start_from: "Labeler | str | PathLike[str] | None" = None,
        **options: Any,
    ) -> None:
        options |= {"method": method, "seed": seed}
        params = validated(PoolParams, options)
        self._options = options
        table = _as_table(pool)
        if target is not None:
            params = validated(LabelParams, options | {"target": target})
        earlier: Any = start_from and (
            start_from.model if isinstance(start_from, Labeler) else read_model(start_from)
        )
        self._columns = table.frame.columns
        self._selection = select(table, params)
        self._pool: PoolLabeler | None = PoolLabeler(self._selection, params, classes, earlier)
        self._run_index: RunIndex | None = RunIndex(table, self._selection, params)
        self._loaded: LabelingModel | None = None
        self._audits: list[Audit | None] = []
        if target is not None:
            self._pool.tell_column(self._selection.frame.get_column(target))

    @classmethod
    def from_model(cls, model: LabelingModel) -> Self:
        """A labeler with this `model` and no pool, which can predict and can start another."""
        labeler = cls.__new__(cls)
        labeler._pool = None
        labeler._run_index = None
        labeler._loaded = model
        labeler._columns = sorted((feature.name for feature in model.features), key=_array_order)
        return labeler

    @property
    def model(self) -> LabelingModel:
        """The model that the labels so far give."""
        return self._loaded or self._labeler.freeze()

    @property
    def labels(self) -> Mapping[int, Label]:
        """Each labeled row's label, oldest first."""
        return self._labeler.answers

    def ask(self, count: int = 1, exclude: Iterable[int] = ()) -> list[int]:
        """The rows to label next, best first.

        Args:
            count: How many. There are fewer only when the pool runs out.
            exclude: Rows not to ask about, such as those that other experts are labeling.
        """
        return self._labeler.ask(_checked_count(count), self._run_rows(exclude))

    def values(self, row: int) -> dict[str, Any]:
        """A `row` as the model reads it: itself, or the summary of its whole run."""
        return self._index.values(self._known(row))

    def steps(self, row: int) -> pl.DataFrame:
        """A `row`'s run over time: one row for each step, with the mean over any entities."""
        row = self._known(row)
        places = self._index.places(row)
        runs = self._index.merged
        frame = self._index.table.frame[places]
        return per_moment(frame, runs.among(places))[0].drop(runs.entities) if runs else frame

    def tell(self, rows: Iterable[int], labels: Iterable[Label]) -> None:
        """Record one of `labels` for each of `rows`. Telling a row again corrects it."""
        self._labeler.tell(self._run_rows(rows), labels)

    def forget(self, rows: Iterable[int]) -> None:
        """Take back the labels of these `rows`."""
        self._labeler.forget(self._run_rows(rows))

    def predict(self, runs: TableSource) -> Array:
        """The model's label for each row of `runs`. The steps of a run all get that run's label."""
        return self.predict_with_confidence(runs)[0]

    def predict_with_confidence(self, runs: TableSource) -> tuple[Array, Array]:
        """The model's label for each row of `runs`, and the probability that it is right."""
        model = self.model
        table = _as_table(runs, self._columns, reading_for(model))
        merged = whole_runs(table, model.layout)
        matrix = model_matrix(model, (merged or table).frame)
        outputs = model.decide(label_runs(model, matrix, "cpu", silent))
        of_row = merged.of_row if merged else slice(None)
        return outputs["label"][of_row], outputs["confidence"][of_row]

    def doubts(self) -> list[Doubt]:
        """The labels that the model strongly doubts, for a second look."""
        return self._labeler.doubts()

    def settled(self) -> bool:
        """Whether more labels have stopped helping, so that it is time to audit."""
        return self._labeler.settled()

    def audit(self, expert: Callable[[int], Label | None], size: int = 100) -> Audit:
        """Measure the model on a random sample of the runs left to it, then learn from those.

        Args:
            expert: Takes a row and returns its label, or None if unsure.
            size: How many runs to draw. The interval narrows with the square root of this.
        """
        if not callable(expert):
            raise InvalidInput("The expert is a function that takes a row and returns its label.")
        labeler = self._labeler
        number = len(self._audits) + 1
        rows, guesses = labeler.draw_audit(_checked_count(size), number)
        # An audit that is abandoned has still spent its share of the risk.
        self._audits.append(None)
        for row in dict.fromkeys(rows):
            if (label := expert(row)) is not None:
                self.tell([row], [label])
        answers = labeler.answers
        measured = audit(guesses, [answers.get(row) for row in rows], number)
        self._audits[-1] = measured
        return measured

    def finish(self, by: Sequence[str] | str = (), device: Device = "auto") -> Result[LabelReport]:
        """Label every run.

        The result's `table` has the pool's columns, then `row`, `label`, `confidence` and `source`.
        Its `report` has each label's share.

        Args:
            by: Columns to give those shares by, such as the plan.
            device: Where to label the remaining runs. `auto` takes a GPU if there is one and they
                are many. Learning always runs on the CPU.
        """
        labeler = self._labeler
        params = validated(LabelParams, self._options | {"by": by, "device": device})
        latest = next(filter(None, reversed(self._audits)), None)
        result = finish(labeler, self._selection, params, silent, latest)
        assert result.table is not None
        return replace(result, table=beside(self._index.frame, result.table))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`, for `hotwash.load`, the command line or the suite to read."""
        save_model(self.model, path)

    @property
    def _labeler(self) -> PoolLabeler:
        if self._pool is None:
            raise InvalidInput(_NO_POOL)
        return self._pool

    @property
    def _index(self) -> RunIndex:
        if self._run_index is None:
            raise InvalidInput(_NO_POOL)
        return self._run_index

    def _run_rows(self, rows: Iterable[int]) -> list[int]:
        return self._index.run_rows(checked_rows(rows)).tolist()

    def _known(self, row: int) -> int:
        [run_row] = self._run_rows([row])
        if run_row not in self._index:
            raise InvalidInput(f"The table has no row {row}.")
        return run_row


def _as_table(
    source: Any, columns: list[str] | None = None, options: ReadOptions | None = None
) -> Table:
    """A bare array's columns are `columns`, in order."""
    if isinstance(source, str | PathLike | Table | pl.DataFrame):
        return load_table(source, options)
    from hotwash.api.estimator import array_names, as_table

    def named(width: int) -> list[str]:
        if columns is not None and width != len(columns):
            raise InvalidInput(f"The array has {width} columns, and the pool has {len(columns)}.")
        if columns is not None and columns != array_names(width):
            raise InvalidInput("The pool's columns have names, so give a table that has them too.")
        return array_names(width)

    return as_table(source, named, options)


def _array_order(name: str) -> tuple[int, str]:
    """Sorts `x2` before `x10`."""
    return len(name), name


def _checked_count(count: int) -> int:
    if not isinstance(count, Integral) or count < 0:
        raise InvalidInput(f"The number of runs must be a whole number from 0, not {count!r}.")
    return int(count)
