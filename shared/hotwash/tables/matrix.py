"""A table's columns as the matrix that `hotwash.schemas.features` describes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.features import UNSEEN, Feature, fold_word
from hotwash.tables.columnwise import each_column
from hotwash.tables.table import Table
from hotwash.tables.words import distinct, marks_a_blank, numbered

_LARGEST = float(np.finfo(np.float32).max)


def describe_features(table: Table, names: Sequence[str]) -> list[Feature]:
    """Record each column's words or range, as a model will need them."""
    return each_column(partial(_describe_feature, table), names, table.frame.height)


def to_matrix(frame: pl.DataFrame, features: Sequence[Feature]) -> FloatArray:
    """One matrix column for each feature, matched by name. Columns are contiguous in memory."""
    table, matrix = Table(frame), np.empty((frame.height, len(features)), order="F")

    def fill(index: int) -> None:
        feature = features[index]
        column = table.column(feature.name)
        matrix[:, index] = _numbers(column) if feature.type == "number" else _codes(column, feature)

    each_column(fill, range(len(features)), frame.height)
    return matrix


def spelled_once(values: Sequence[Any]) -> dict[str, str]:
    """Each word of a category as it is compared, and as it is shown, in the order of its code."""
    words = {fold_word(word): _spelled(word) for word in sorted(values, reverse=True)}
    return dict(sorted(words.items()))


def _describe_feature(table: Table, name: str) -> Feature:
    column, unit = table.column(name), table.units.get(name)
    blanks = column.has_nulls()
    if table.type_of(name) != "number":
        words = list(spelled_once(distinct(column)).values())
        return Feature(name=name, type="category", unit=unit, words=words, has_blanks=blanks)
    values = (column.drop_nulls() if blanks else column).cast(pl.Float64).to_numpy()
    values = values[~np.isnan(values)] if blanks else values
    if not len(values):
        return Feature(name=name, type="number", unit=unit, has_blanks=True)
    low, high = float(values.min()), float(values.max())
    if max(-low, high) > _LARGEST:
        raise InvalidInput(f"Column {name!r} holds a number beyond ±3.4e38; blank or rescale it.")
    return Feature(
        name=name,
        type="number",
        unit=unit,
        min=low,
        max=high,
        mean=float(values.mean()),
        std=(float(values.std()) if high > low else 0.0) or 1.0,
        has_blanks=blanks,
    )


def _spelled(word: object) -> str:
    return word if isinstance(word, str) else fold_word(word)


def _numbers(column: pl.Series) -> FloatArray:
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count():
        row = (numbers.is_null() & column.is_not_null()).arg_true()[0]
        raise InvalidInput(
            f"Column {column.name!r} must hold numbers, but row {row} has {column[row]!r}."
        )
    return numbers.to_numpy()


def _codes(column: pl.Series, feature: Feature) -> FloatArray:
    codes, (words, places) = feature.codes(), numbered(column)
    found = [codes.get(fold_word(w), np.nan if marks_a_blank(w) else UNSEEN) for w in words]
    return np.array([*found, np.nan])[places]
