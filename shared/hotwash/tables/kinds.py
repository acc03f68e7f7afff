"""How a column's values are held, and how they pass from one kind to another."""

import polars as pl

from hotwash.errors import InvalidInput
from hotwash.schemas.columns import ColumnType, Form, Kind
from hotwash.schemas.features import MISSING
from hotwash.tables.cells import shown
from hotwash.tables.durations import mostly_durations, parse_seconds
from hotwash.tables.numbers import decimal_marks, parse_numbers
from hotwash.tables.times import parse_times, time_parts
from hotwash.tables.words import without

DTYPES: dict[Kind, pl.DataType] = {
    "integer": pl.Int64(),
    "float": pl.Float64(),
    "boolean": pl.Boolean(),
    "word": pl.String(),
    "date": pl.Date(),
    "datetime": pl.Datetime("us"),
    "clock": pl.Time(),
}
TYPES: dict[Kind | None, ColumnType] = {
    "integer": "number",
    "float": "number",
    "boolean": "category",
    "word": "category",
    "date": "time",
    "datetime": "time",
    "clock": "time",
}
_KINDS = {dtype.base_type(): kind for kind, dtype in DTYPES.items()}
_WIDER: dict[Kind, Kind] = {"integer": "float", "date": "datetime"}


def kind_of(column: pl.Series) -> Kind | None:
    return _KINDS[column.dtype.base_type()] if column.count() else None


def common_kind(one: Kind, other: Kind) -> Kind | None:
    """The kind that holds the values of both, short of making them words."""
    if one == other or _WIDER.get(other) == one:
        return one
    return other if _WIDER.get(one) == other else None


def blank_column(name: str, form: Form, rows: int) -> pl.Series:
    return pl.Series(name, dtype=DTYPES[form.kind or "float"]).clear(rows)


def as_words(column: pl.Series) -> pl.Series:
    """Values as text. A whole number is written the same way whatever its kind."""
    if column.dtype == pl.Datetime:
        return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    if column.dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.f")
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def parse_booleans(text: pl.Series) -> pl.Series:
    answers = {"true": True, "false": False}
    return text.str.to_lowercase().replace_strict(answers, default=None, return_dtype=pl.Boolean)


def as_kind(column: pl.Series, form: Form) -> pl.Series:
    """Stored values in the kind that their column has now. None is ever lost on the way."""
    if form.kind is not None and column.dtype == DTYPES[form.kind]:
        return column
    kind = kind_of(column)
    if kind is None or form.kind is None:
        return blank_column(column.name, form, len(column))
    if form.kind == "word":
        return as_words(column)
    if common_kind(kind, form.kind) == form.kind:
        return column.cast(DTYPES[form.kind])
    text = without(as_words(column), MISSING)
    if form.kind == "boolean":
        values = parse_booleans(text)
    elif TYPES[form.kind] == "time":
        values = parse_times(time_parts(text), form.date_order or "dmy").alias(text.name)
    elif mostly_durations(text):
        values = parse_seconds(text)
    else:
        marks = {"."} if kind != "word" else decimal_marks(text) or {form.decimal or "."}
        values, _ = parse_numbers(text, "," if marks == {","} else ".")
    lost = text.is_not_null()
    if (found := kind_of(values)) is None or common_kind(found, form.kind):
        held = values.cast(DTYPES[form.kind], strict=False) if found else values
        lost &= (held.cast(values.dtype) != values).fill_null(True)
        if found == "float":
            lost |= ~values.is_finite().fill_null(True)
        if not lost.any():
            return held if found else blank_column(column.name, form, len(column))
    raise InvalidInput(
        f"Column {column.name!r} holds {shown(text.filter(lost)[0])}, which is no {form.kind}; "
        "withdraw that run, or declare the column a category."
    )
