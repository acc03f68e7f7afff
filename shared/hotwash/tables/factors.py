"""The table of factors from which runs are planned: one row for each factor."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from itertools import product
from os import PathLike, fspath
from typing import Any, get_args

import polars as pl

from hotwash.errors import InvalidInput, UnknownColumn, listed
from hotwash.schemas.base import validated
from hotwash.schemas.columns import DecimalMark
from hotwash.schemas.datasets import StoredColumn
from hotwash.schemas.design import DesignFactor
from hotwash.schemas.features import MISSING
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.files import file_bytes
from hotwash.tables.formats.frames import frame_cells, to_polars
from hotwash.tables.inference import type_cells
from hotwash.tables.infinity import refusing_infinity
from hotwash.tables.numbers import parse_numbers
from hotwash.tables.reading import TableSource, read_bytes
from hotwash.tables.table import Table

_SYNONYMS = {"factor": "name", "min": "low", "max": "high"}
# Left to itself, the reader takes the levels `10,200` for one number and `5%` for 0.05, and stops
# at a word among numeric baselines.
_READ_AS_WRITTEN = ("name", "factor", "levels", "baseline", "scale")
# How alike a column's name and a field's must be for the message to suggest the field.
_MISSPELT = 0.75
_SEPARATORS = "|｜;；、,，"
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_MOST_FACTORS = 5000


def read_factors(
    source: TableSource, options: ReadOptions, ignore: Collection[str] = ()
) -> list[DesignFactor]:
    """A factor for each row. A column that is no field of one is refused, unless in `ignore`."""
    table = _load(source, options, ignore)
    _check_all_was_read(table)
    columns = _columns_by_field(table, ignore)
    frame = pl.DataFrame({field: table.column(name) for field, name in columns.items()})
    rows = [
        {field: value for field, value in row.items() if value is not None}
        for row in frame.iter_rows(named=True)
    ]

    decimal = _decimal_mark(table, options)
    factors = []
    for number, row in enumerate(rows, 1):
        try:
            factors.append(validated(DesignFactor, _fields(row, decimal)))
        except InvalidInput as error:
            raise InvalidInput(f"Factor {row.get('name', number)!r}: {error}") from None
    return factors


def _load(source: TableSource, options: ReadOptions, ignore: Collection[str]) -> Table:
    names = [spelling for name in _READ_AS_WRITTEN for spelling in _in_every_case(name)]
    # Unlike `options.types`, these declarations may name columns that the table lacks.
    declared = dict.fromkeys([*names, *ignore], StoredColumn(type="text"))
    # A blank would turn an infinite step into none, and a plan has no place to say so.
    options = refusing_infinity(options)
    if isinstance(source, str | PathLike):
        return read_bytes(file_bytes(source), fspath(source), options, stored=declared)
    frame = source.frame if isinstance(source, Table) else to_polars(source, options)
    return type_cells(frame_cells(frame, "The table", options), options, declared)


def _in_every_case(name: str) -> list[str]:
    return ["".join(letters) for letters in product(*zip(name, name.upper(), strict=True))]


def _check_all_was_read(table: Table) -> None:
    """A plan has no footer in which to say what the reader left out."""
    for column in table.columns_left_out:
        if column.reason.startswith("holds"):
            raise InvalidInput(
                f"The column {column.name!r} {column.reason}, and would be ignored; write levels "
                "as text, such as a|b|c, and drop any other such column."
            )
    if any("totals" in rows.reason for rows in table.rows_left_out):
        raise InvalidInput(
            "The last factor would be ignored, since it looks like a row of totals or means; move "
            "it up, or drop it."
        )


def _columns_by_field(table: Table, ignore: Collection[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    unknown = []
    for name in table.frame.columns:
        if name in ignore:
            continue
        field = _SYNONYMS.get(name.lower(), name.lower())
        if field not in DesignFactor.model_fields:
            unknown.append(name)
        elif columns.setdefault(field, name) != name:
            raise InvalidInput(
                f"The columns {columns[field]!r} and {name!r} both give a factor's {field}; "
                "keep one."
            )

    if "name" not in columns or not 0 < table.frame.height <= _MOST_FACTORS:
        raise InvalidInput(
            f"The table of factors needs 1 to {_MOST_FACTORS} rows, with the columns name, and low "
            "and high or levels; step, scale and baseline are optional."
        )
    for name in ignore:
        if name not in table.frame.columns:
            raise UnknownColumn(name, table.frame.columns)
    if unknown:
        raise InvalidInput(_would_ignore(unknown, DesignFactor.model_fields.keys() - columns))
    return columns


def _would_ignore(unknown: list[str], unused_fields: Collection[str]) -> str:
    for name in unknown:
        if meant := get_close_matches(name.lower(), unused_fields, 1, _MISSPELT):
            return f"The column {name!r} would be ignored; did you mean {meant[0]!r}?"
    return (
        f"The column{'s' * (len(unknown) > 1)} {listed(unknown)} would be ignored: a plan reads "
        f"only {listed(DesignFactor.model_fields)}, and spreads each range evenly on its scale, "
        "linear or log. Drop such a column, or name it with --ignore."
    )


def _fields(row: Mapping[str, Any], decimal: DecimalMark | None) -> dict[str, Any]:
    """One row's filled cells, as `DesignFactor` takes them."""
    is_range = "low" in row or "high" in row
    levels = _split(str(row.get("levels", "")))
    fields = dict(row)
    # R writes NA in every empty cell, but NA may also be a level.
    for field in ("levels", "baseline", "scale"):
        written = str(row.get(field))
        is_level = not is_range and field != "scale" and written in levels
        if written.lower() in MISSING and not is_level:
            del fields[field]

    if "levels" in fields:
        fields["levels"] = levels
    if "baseline" in fields:
        baseline = str(fields["baseline"])
        fields["baseline"] = _as_number(baseline, decimal) if is_range else baseline
    return fields


def _decimal_mark(table: Table, options: ReadOptions) -> DecimalMark | None:
    """The mark in 1,234 or 1.234, if the options, the ranges or the format settle it."""
    shown = (form.decimal for form in table.forms.values() if form.decimal)
    usual: DecimalMark | None = None if table.origin.get("separator") == ";" else "."
    return options.decimal or next(shown, usual)


def _as_number(written: str, decimal: DecimalMark | None) -> str:
    """A range's baseline, such as `0,5` or `5%`, in a program's spelling. A word stays as it is."""
    # Parsing takes milliseconds, and there may be thousands of factors.
    if decimal == "." and _PLAIN_NUMBER.fullmatch(written):
        return written
    cell = pl.Series([written])
    readings = {mark: parse_numbers(cell, mark)[0].item() for mark in get_args(DecimalMark)}
    possible = set(readings.values()) - {None}
    if len(possible) < 2:
        return str(next(iter(possible), written))
    if decimal is None:
        raise InvalidInput(
            f"its baseline {written!r} could have a decimal mark or a thousands separator; name "
            "the decimal mark with --decimal '.' or --decimal ','."
        )
    return str(readings[decimal])


def _split(levels: str) -> list[str]:
    """Bars separate levels. Where there is none, semicolons do, and failing those, commas."""
    parts = levels.split(next((mark for mark in _SEPARATORS if mark in levels), "|"))
    return [part.strip() for part in parts if part.strip()]
