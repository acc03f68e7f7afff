"""A table's columns as the matrix that `hotwash.schemas.features` describes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.features import LARGEST, Feature, InputConverter, fold_word
from hotwash.tables.columnwise import each_column
from hotwash.tables.table import Table
from hotwash.tables.words import distinct, numbered


def describe_features(table: Table, names: Sequence[str]) -> list[Feature]:
    """The categories or the range of each of `table`'s columns in `names`, as a model needs."""
    return each_column(partial(_describe_feature, table), names, table.frame.height)


def to_matrix(frame: pl.DataFrame, features: Sequence[Feature]) -> FloatArray:
    """A column of `frame` for each of `features`, matched by name and contiguous in memory."""
    table = Table(frame)
    matrix = np.empty((frame.height, len(features)), order="F")

    def fill(index: int) -> None:
        feature = features[index]
        matrix[:, index] = _converted(table.column(feature.name), feature)

    each_column(fill, range(len(features)), frame.height)
    return matrix


def spelled_once(values: Sequence[Any]) -> dict[str, str]:
    """Each word of a category as it is compared, and as it is shown, in the order of its code."""
    words = {fold_word(word): _spelled(word) for word in sorted(values, reverse=True)}
    return dict(sorted(words.items()))


def _describe_feature(table: Table, name: str) -> Feature:
    column = table.column(name)
    unit = table.units.get(name)
    blanks = column.has_nulls()
    if table.type_of(name) != "number":
        words = list(spelled_once(distinct(column)).values())
        return Feature(name=name, type="category", unit=unit, words=words, has_blanks=blanks)
    values = (column.drop_nulls() if blanks else column).cast(pl.Float64).to_numpy()
    values = values[~np.isnan(values)] if blanks else values
    if not len(values):
        return Feature(name=name, type="number", unit=unit, has_blanks=True)
    low = float(values.min())
    high = float(values.max())
    if max(-low, high) > LARGEST:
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


def _converted(column: pl.Series, feature: Feature) -> FloatArray:
    """Convert each distinct value once. A column that already holds numbers needs no converting."""
    if feature.type == "number" and (column.dtype.is_numeric() or column.dtype.is_temporal()):
        return column.cast(pl.Float64).to_numpy()
    converter = InputConverter(feature)
    values, places = numbered(column)
    numbers = []
    for place, value in enumerate(values):
        try:
            numbers.append(converter.convert(value))
        except ValueError:
            raise wrong_number(column, int(np.argmax(places == place))) from None
    # A blank's place is -1, which picks the last.
    return np.array([*numbers, np.nan])[places]


def wrong_number(column: pl.Series, row: int) -> InvalidInput:
    """The error for a `row` of `column` that no model can take as a number."""
    return InvalidInput(
        f"Column {column.name!r} must hold numbers within ±3.4e38, but row {row} has "
        f"{column[row]!r}."
    )
