"""A request's rows as a model's matrix. A row that can't be used is set aside with its reason."""

import math
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from hotwash.errors import listed
from hotwash.schemas.arrays import BoolArray, FloatArray
from hotwash.schemas.features import LARGEST, UNSEEN, Feature, InputConverter

# What can be unusual about a value, as the metrics name it.
STATES = ("null", "unknown", "out_of_range", "absent", "invalid")
_NULL, _UNKNOWN, _OUT_OF_RANGE, _ABSENT, _INVALID = range(len(STATES))
_MOST_REMARKS = 10
"""For one row, so that a wide row of bad values does not get a far longer answer."""
_MOST_SPELLINGS = 1000
_LONGEST_SPELLING = 200
"""With `_MOST_SPELLINGS`, bounds what clients can make the scorer remember for one field."""
_NOTHING = object()
_SHORT = reprlib.Repr(maxlevel=1, maxstring=60)


class Batch:
    """Some rows of a request. `errors` and `warnings` are keyed by a row's position here."""

    __slots__ = ("errors", "ids", "matrix", "unusual", "warnings")

    matrix: FloatArray
    """The rows that have no error."""

    def __init__(self) -> None:
        self.ids: list[Any] = []
        """One for each row, or None."""
        self.errors: dict[int, str] = {}
        self.warnings: dict[int, list[str]] = {}
        self.unusual: list[int] = []
        """For each unusual value, its field's position × `len(STATES)` + its state."""

    def refuse(self, usable: BoolArray, reason: str) -> None:
        """Take out the matrix's rows that are not `usable`, with `reason` as their error."""
        rows = np.array([row for row in range(len(self.ids)) if row not in self.errors])
        errors = self.errors | dict.fromkeys(rows[~usable].tolist(), reason)
        self.matrix = self.matrix[usable]
        self.errors = dict(sorted(errors.items()))


class RowReader:
    """Reads rows for a model with these `features`, by the rules of `InputConverter`.

    An unknown category is a warning if the model `takes_unseen_words`, and otherwise an error.
    """

    def __init__(self, features: Sequence[Feature], takes_unseen_words: bool) -> None:
        self._tolerated = {_OUT_OF_RANGE, _UNKNOWN} if takes_unseen_words else {_OUT_OF_RANGE}
        self._columns = {feature.name: column for column, feature in enumerate(features)}
        self._converters = [InputConverter(feature) for feature in features]
        self._known = [listed(feature.words) for feature in features]
        # A category's spellings, as clients send them, are remembered to save converting them.
        self._fields: list[tuple[str, dict[str | int, float] | None, float, float]] = [
            (
                feature.name,
                {} if feature.type == "category" else None,
                -LARGEST if feature.min is None else feature.min,
                LARGEST if feature.max is None else feature.max,
            )
            for feature in features
        ]

    def read(self, rows: list[Any]) -> Batch:
        """`rows` as JSON gave them. A known spelling or a number in range skips the converter."""
        batch = Batch()
        fields = self._fields
        ids = batch.ids
        values: list[float] = []
        others: list[tuple[str, Any]] = []
        for row in rows:
            if type(row) is not dict:
                batch.errors[len(ids)] = "A row must be an object of fields and their values."
                ids.append(None)
                continue
            for name, spellings, low, high in fields:
                value = row.get(name, _NOTHING)
                kind = type(value)
                if spellings is None:
                    if (kind is float or kind is int) and low <= value <= high:
                        values.append(value)
                        continue
                elif (kind is str or kind is int) and value in spellings:
                    values.append(spellings[value])
                    continue
                values.append(math.nan)
                others.append((name, value))
            if others:
                self._convert_others(others, values, batch)
                others.clear()
            identity = row.get("id")
            if type(identity) is dict or type(identity) is list:
                identity = None
                batch.warnings.setdefault(len(ids), []).append("'id' must be a word or a number.")
            ids.append(identity)
        usable = len(ids) - len(batch.errors)
        batch.matrix = np.array(values, np.float64).reshape(usable, len(fields))
        return batch

    def _convert_others(
        self, others: list[tuple[str, Any]], values: list[float], batch: Batch
    ) -> None:
        """Fill in the last row's other values, or take the row out."""
        start = len(values) - len(self._fields)
        position = len(batch.ids)
        faults: list[str] = []
        warnings: list[str] = []
        absent = []
        nulls = 0
        for name, value in others:
            column = self._columns[name]
            state, values[start + column] = self._convert(column, value)
            if state is None:
                continue
            batch.unusual.append(column * len(STATES) + state)
            if state == _NULL:
                nulls += 1
            elif state == _ABSENT:
                absent.append(name)
            else:
                remarks = warnings if state in self._tolerated else faults
                if len(remarks) < _MOST_REMARKS:
                    remarks.append(self._remark(column, state, value))
        if absent:
            faults.append(f"The row lacks {listed(absent)}; send null for an unknown value.")
        if nulls == len(self._fields):
            faults.append(f"Every field is null; give at least one of {listed(self._columns)}.")
        if faults:
            batch.errors[position] = " ".join(faults)
            del values[start:]
        elif warnings:
            batch.warnings[position] = warnings

    def _convert(self, column: int, value: Any) -> tuple[int | None, float]:
        """What is unusual about a value, if anything, and its number in the matrix."""
        _, spellings, low, high = self._fields[column]
        if value is _NOTHING:
            return _ABSENT, math.nan
        try:
            number = self._converters[column].convert(value)
        except ValueError:
            return _INVALID, math.nan
        if math.isnan(number):
            return _NULL, number
        if spellings is None:
            return (None if low <= number <= high else _OUT_OF_RANGE), number
        if number == UNSEEN:
            return _UNKNOWN, number
        is_short = type(value) is int or (type(value) is str and len(value) < _LONGEST_SPELLING)
        if is_short and len(spellings) < _MOST_SPELLINGS:
            spellings[value] = number
        return None, number

    def _remark(self, column: int, state: int, value: Any) -> str:
        name, spellings, low, high = self._fields[column]
        sent = f"{name!r} is {_SHORT.repr(value)}"
        if state == _OUT_OF_RANGE:
            return f"{sent}, outside the training range of {low:.10g} to {high:.10g}."
        if spellings is None:
            return f"{sent}; send a number within ±3.4e38, or null."
        return f"{sent}, an unknown word; the model knows {self._known[column]}."
