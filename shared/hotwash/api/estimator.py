"""What the scikit-learn estimators share: any table in, columns matched by name, save."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_array, column_or_1d

from hotwash.analyses.running import prepare
from hotwash.api.files import save_model
from hotwash.api.predictions import model_matrix, reading_for
from hotwash.errors import InvalidInput
from hotwash.learning.model import Model
from hotwash.schemas.analysis import SelectionParams
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.base import validated
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.infinity import infinity_note
from hotwash.tables.reading import load_table
from hotwash.tables.selection import Selection
from hotwash.tables.table import Table
from hotwash.tables.targets import check_target


class NotFitted(InvalidInput, NotFittedError):
    """An estimator was used before `fit`. Both Hotwash's and scikit-learn's handlers catch it."""


class Estimator[M: Model](BaseEstimator):
    """A subclass's `fit` calls `_select` and then `_adopt`, and its `predict` calls `_matrix`."""

    model_: M
    _direct_width = -1
    """The width of an array that is already the model's matrix, or -1 if none can be."""
    _takes_infinity = False
    """Whether such an array may hold infinity, which is otherwise refused."""

    @classmethod
    def from_model(cls, model: M) -> Self:
        """A fitted estimator that predicts with `model`."""
        return cls()._adopt(model)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to `path`, for `hotwash.load`, the command line or the suite."""
        save_model(self._model(), path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _select[P: SelectionParams](
        self, X: Any, y: Any, schema: type[P], **options: Any
    ) -> tuple[Selection, P]:
        """The training rows, and the estimator's parameters as a `schema` that has a `target`.

        Parameters that are None keep the schema's defaults.
        """
        table, target = with_target(as_table(X), y)
        given = {name: value for name, value in self.get_params().items() if value is not None}
        params = validated(schema, {**given, **options, "target": target})
        if table.frame.height == 1:
            raise InvalidInput("A model can't be fitted to 1 sample; give it more rows.")
        return prepare(table, params), params

    def _adopt(self, model: M, selection: Selection | None = None) -> Self:
        """Become fitted. Later arrays must have the columns that `selection`'s table had."""
        names = [feature.name for feature in model.features]
        columns = names
        if selection is not None:
            columns = [name for name in selection.frame.columns if name not in model.targets]
        numbers = all(feature.type == "number" for feature in model.features)
        self.model_ = model
        self.n_features_in_ = len(columns)
        self._columns = columns
        self._direct_width = len(names) if numbers and columns == names else -1
        self.__dict__.pop("feature_names_in_", None)
        if columns != array_names(len(columns)):
            self.feature_names_in_ = np.array(columns, dtype=object)
        return self

    def _model(self) -> M:
        if not hasattr(self, "model_"):
            raise NotFitted(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self.model_

    def _matrix(self, X: Any) -> FloatArray:
        """The model's matrix for any table. A well-formed float array is returned as it is."""
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.shape[1] == self._direct_width
            and X.dtype.char in "df"
            and (self._takes_infinity or not np.isinf(X).any())
        ):
            return X
        return model_matrix(self._model(), self._table(X).frame)

    def _table(self, X: Any) -> Table:
        """New rows, read as the training rows were."""
        return as_table(X, self._name_columns, reading_for(self._model()))

    def _answered(self, X: Any, y: Any, weights: Any, kind: str) -> tuple[Any, Any, Any]:
        """The arguments of scikit-learn's `score`, where `y` may name one of `X`'s columns."""
        if not isinstance(y, str):
            return X, y, weights
        table = self._table(X)
        check_target(table, y, kind)
        known = table.column(y).is_not_null()
        frame = table.frame.filter(known)
        weights = weights if weights is None else np.asarray(weights)[known.to_numpy()]
        return replace(table, frame=frame), frame.get_column(y).to_numpy(), weights

    def _name_columns(self, width: int) -> list[str]:
        if width != self.n_features_in_:
            raise InvalidInput(
                f"X has {width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return self._columns


def array_names(width: int) -> list[str]:
    """The names that scikit-learn gives to an array's `width` columns."""
    return [f"x{index}" for index in range(width)]


def as_table(
    source: Any,
    name_columns: Callable[[int], list[str]] = array_names,
    options: ReadOptions | None = None,
) -> Table:
    """The table in `source`: a path, a DataFrame, one or more dicts, or an array.

    `name_columns` names an array's columns, given their number. The others are read with `options`.
    """
    rows = [source] if type(source) is dict else source
    if isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows):
        return load_table(pl.from_dicts(rows, strict=False, infer_schema_length=None), options)
    if isinstance(source, str | PathLike | Table | pl.LazyFrame) or any(
        isinstance(name, str) for name in getattr(source, "columns", ())
    ):
        return load_table(source, options)
    with _as_invalid_input():
        array = check_array(source, dtype=None, ensure_all_finite=False)
    columns = map(_series, name_columns(array.shape[1]), array.T)
    return Table(pl.DataFrame(list(columns)), plain=True)


def with_target(table: Table, y: Any) -> tuple[Table, str]:
    """`table` with `y` among its columns, and that column's name. `y` may be a name already."""
    if y is None:
        raise InvalidInput("Fitting requires y to be passed, but the target y is None.")
    if isinstance(y, str):
        return table, y
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name else "target"
    with _as_invalid_input():
        values = column_or_1d(y, warn=True)
    if len(values) != table.frame.height:
        raise InvalidInput(f"X has {table.frame.height} rows and y has {len(values)}; match them.")
    # A DataFrame's column is read as it would be in the DataFrame. A bare array is not.
    is_column = hasattr(y, "name") and not table.plain
    if is_column and values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        values = np.where(infinite, np.nan, values)
        if name not in table.frame.columns:
            note = infinity_note({name: int(infinite.sum())})
            table = replace(table, notes=[*table.notes, note])
    column = _series(name, values)
    if table.plain and column.has_nulls():
        raise InvalidInput("Input y contains NaN; leave those rows out.")
    # A column of X with y's name and values is y itself. One with other values is an input.
    while column.name in table.frame.columns and not column.equals(table.column(column.name)):
        column = column.alias(f"{column.name}_")
    return replace(table, frame=table.frame.with_columns(column), all_inputs=True), column.name


def _series(name: str, values: Array) -> pl.Series:
    if values.dtype.kind == "O":
        cells = [None if _is_blank(cell) else cell for cell in values]
        kinds = {type(cell) for cell in cells if cell is not None}
        if any(issubclass(kind, str) for kind in kinds):
            return pl.Series(name, [cell if cell is None else str(cell) for cell in cells])
        if kinds in ({int}, {bool}):
            return pl.Series(name, cells)
        values = np.array(cells, dtype=np.float64)
    if values.dtype.kind == "f":
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise InvalidInput(
                f"Column {name!r} holds infinity in row {row}; correct it, or use NaN for a blank."
            )
        values = values.astype(np.float64)
    return pl.Series(name, values, nan_to_null=True)


def _is_blank(cell: object) -> bool:
    return type(cell).__name__ == "NAType" or (isinstance(cell, float) and np.isnan(cell))


@contextmanager
def _as_invalid_input() -> Iterator[None]:
    """Keep scikit-learn's message, less the array that it prints."""
    try:
        yield
    except ValueError as error:
        lines = [line for line in str(error).splitlines() if line[:1].isupper() or line[:2] == "y "]
        raise InvalidInput(" ".join(lines) or str(error)) from None
