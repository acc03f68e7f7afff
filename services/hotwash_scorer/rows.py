"""A request's rows as a model's matrix. A row that can't be used is set aside with its reason."""

import math
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from hotwash.errors import listed
from hotwash.schemas.arrays import BoolArray, FloatArray
from hotwash.schemas.features import UNSEEN, Feature, fold_word

ODDITIES = ("null", "unknown", "out_of_range", "absent", "invalid")
_NULL, _UNKNOWN, _OUT_OF_RANGE, _ABSENT, _INVALID = range(len(ODDITIES))
_LARGEST = float(np.finfo(np.float32).max)
_MOST_REMARKS = 10
_MOST_SPELLINGS = 1000
_NOTHING = object()
_SHORT = reprlib.Repr()
_SHORT.maxlevel, _SHORT.maxstring = 1, 60


class Batch:
    __slots__ = ("errors", "ids", "matrix", "oddities", "warnings")

    matrix: FloatArray
    """The rows that have no error."""

    def __init__(self) -> None:
        self.ids: list[Any] = []
        """One for each row, or None."""
        self.errors: dict[int, str] = {}
        self.warnings: dict[int, list[str]] = {}
        self.oddities: list[int] = []
        """For each unusual value, its field's position × `len(ODDITIES)` + its kind."""

    def refuse(self, usable: BoolArray, reason: str) -> None:
        """Take out the matrix's rows that are not `usable` after all."""
        rows = np.array([row for row in range(len(self.ids)) if row not in self.errors])
        errors = self.errors | dict.fromkeys(rows[~usable].tolist(), reason)
        self.matrix, self.errors = self.matrix[usable], dict(sorted(errors.items()))


class RowReader:
    def __init__(self, features: Sequence[Feature], takes_unseen_words: bool) -> None:
        self._tolerated = {_OUT_OF_RANGE, _UNKNOWN} if takes_unseen_words else {_OUT_OF_RANGE}
        self._columns = {feature.name: column for column, feature in enumerate(features)}
        self._codes = [feature.codes() for feature in features]
        self._known = [listed(feature.words) for feature in features]
        # A category's spellings, as clients send them, are remembered to save folding them again.
        self._fields: list[tuple[str, dict[str | int, float] | None, float, float]] = [
            (
                feature.name,
                {} if feature.type == "category" else None,
                -_LARGEST if feature.min is None else feature.min,
                _LARGEST if feature.max is None else feature.max,
            )
            for feature in features
        ]

    def read(self, rows: list[Any]) -> Batch:
        """The usual value, a known spelling or a number in range, takes a few instructions."""
        batch, fields = Batch(), self._fields
        ids = batch.ids
        values: list[float] = []
        odd: list[tuple[str, Any]] = []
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
                odd.append((name, value))
            if odd:
                self._settle(odd, values, batch)
                odd.clear()
            identity = row.get("id")
            if type(identity) is dict or type(identity) is list:
                identity = None
                batch.warnings.setdefault(len(ids), []).append("'id' must be a word or a number.")
            ids.append(identity)
        usable = len(ids) - len(batch.errors)
        batch.matrix = np.array(values, np.float64).reshape(usable, len(fields))
        return batch

    def _settle(self, odd: list[tuple[str, Any]], values: list[float], batch: Batch) -> None:
        """Fill in the last row's other values, or take the row out."""
        start, position = len(values) - len(self._fields), len(batch.ids)
        faults: list[str] = []
        warnings: list[str] = []
        absent, nulls = [], 0
        for name, value in odd:
            column = self._columns[name]
            oddity, values[start + column] = self._judge(column, value)
            if oddity is None:
                continue
            batch.oddities.append(column * len(ODDITIES) + oddity)
            if oddity == _NULL:
                nulls += 1
            elif oddity == _ABSENT:
                absent.append(name)
            else:
                remarks = warnings if oddity in self._tolerated else faults
                if len(remarks) < _MOST_REMARKS:
                    remarks.append(self._remark(column, oddity, value))
        if absent:
            faults.append(f"The row lacks {listed(absent)}; send null for an unknown value.")
        if nulls == len(self._fields):
            faults.append(f"Every field is null; give at least one of {listed(self._columns)}.")
        if faults:
            batch.errors[position] = " ".join(faults)
            del values[start:]
        elif warnings:
            batch.warnings[position] = warnings

    def _judge(self, column: int, value: Any) -> tuple[int | None, float]:
        """What is unusual about a value, if anything, and its number in the matrix."""
        _, spellings, low, high = self._fields[column]
        if value is _NOTHING:
            return _ABSENT, math.nan
        if value is None or (isinstance(value, str) and not value.strip()):
            return _NULL, math.nan
        if isinstance(value, list | dict):
            return _INVALID, math.nan
        if spellings is not None:
            code = self._codes[column].get(fold_word(value))
            if code is None:
                return _UNKNOWN, UNSEEN
            short = type(value) is int or (type(value) is str and len(value) < 200)
            if short and len(spellings) < _MOST_SPELLINGS:
                spellings[value] = code
            return None, code
        try:
            number = float(value)
        except ValueError:
            return _INVALID, math.nan
        # A model from XGBoost has no ranges, so any of its numbers may have been a flag.
        may_be_flag = (low, high) in ((0, 1), (-_LARGEST, _LARGEST))
        if not abs(number) <= _LARGEST or (isinstance(value, bool) and not may_be_flag):
            return _INVALID, math.nan
        return (None if low <= number <= high else _OUT_OF_RANGE), number

    def _remark(self, column: int, oddity: int, value: Any) -> str:
        name, spellings, low, high = self._fields[column]
        sent = f"{name!r} is {_SHORT.repr(value)}"
        if oddity == _OUT_OF_RANGE:
            return f"{sent}, outside the training range of {low:.10g} to {high:.10g}."
        if spellings is None:
            return f"{sent}; send a number within ±3.4e38, or null."
        return f"{sent}, an unknown word; the model knows {self._known[column]}."
