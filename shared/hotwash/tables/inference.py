"""Settles each column's type, and stops where that would take a guess."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import polars as pl

from hotwash.errors import InvalidInput, UnknownColumn, listed
from hotwash.schemas.columns import ColumnType, Form
from hotwash.schemas.datasets import StoredColumn
from hotwash.schemas.features import MISSING
from hotwash.schemas.reading import ReadOptions
from hotwash.tables import durations, numbers, times, versions
from hotwash.tables.cells import Cells, shown
from hotwash.tables.columnwise import each_column
from hotwash.tables.conventions import Conventions, Undecided
from hotwash.tables.infinity import infinity_note, must_be_finite, refusing_infinity
from hotwash.tables.kinds import (
    DTYPES,
    TYPES,
    as_words,
    blank_column,
    common_kind,
    kind_of,
    parse_booleans,
)
from hotwash.tables.long_form import mixes_variables
from hotwash.tables.roles import recognised_role
from hotwash.tables.table import Table
from hotwash.tables.words import tidy_words, trimmed, without

_OPEN_ENDED = r"(?i)^([<>≤≥]=? ?\d+|\d+ ?(\+|more|plus|or more|or less|-\d+))$"
_NO_PLAIN_WORD = (
    rf"(?i)^(\P{{L}}|(true|false|inf|infinity|na|n/a|nan|nat|null)$|{times.NAMED_START})"
)
_FEW_LEVELS = 12
_RARE = 0.05
_SAMPLE = 200
_UNDECLARED = StoredColumn()

Read = tuple[pl.Series, Form]


def type_cells(
    cells: Cells,
    options: ReadOptions,
    stored: Mapping[str, StoredColumn] | None = None,
    key: Collection[str] = (),
) -> Table:
    """The typed table. A push gives its dataset's `stored` columns, which it has to fit."""
    given = {column.name: column for column in cells.frame.get_columns()}
    for name in options.types:
        if name not in given:
            raise UnknownColumn(name, given)
    reader = _Reader(cells, options, stored, key, Conventions(cells, options))
    alone = each_column(reader.read_alone, given.values(), cells.frame.height)
    reader.conventions.others = [form for _, form in filter(None, alone)]
    pairs = zip(given, alone, strict=True)
    read = {name: found or reader.read(given[name]) for name, found in pairs}
    forms = {name: form for name, (_, form) in read.items()}
    suffixes = {name: f.suffix for name, f in forms.items() if f.suffix and f.suffix != "%"}
    if like_numbers := [name for name in given if name in reader.like_numbers]:
        cells.notes.append(f"Read as words, though they look like numbers: {listed(like_numbers)}.")
    if serials := [name for name, (column, _) in read.items() if _like_serial_dates(column)]:
        cells.notes.append(
            f"Read as numbers, though they look like a spreadsheet's dates: {listed(serials)}."
        )
    if infinite := {name: reader.infinite[name] for name in given if name in reader.infinite}:
        cells.notes.append(infinity_note(infinite))
    return Table(
        pl.DataFrame({name: column for name, (column, _) in read.items()}),
        types=dict(options.types),
        units=cells.units | suffixes,
        columns_left_out=cells.columns_left_out,
        rows_left_out=cells.rows_left_out,
        notes=cells.notes,
        forms=forms,
        origin=cells.origin,
    )


def declared_form(values: pl.Series | None, form: Form, wanted: ColumnType) -> Form:
    """The form that a stored column takes when it is declared to be of a type."""
    if values is None or form.kind is None or TYPES[form.kind] == wanted:
        return form
    if wanted in ("category", "text"):
        return Form(kind="word")
    cells = Cells("The dataset", as_words(values).to_frame())
    # A declaration never loses a stored value.
    options = refusing_infinity(ReadOptions(types={values.name: wanted}))
    try:
        found = type_cells(cells, options).forms[values.name]
    except InvalidInput as error:
        problem = re.sub(r"^.*?, column |; .*$", "", str(error))
        raise InvalidInput(f"Column {problem}; withdraw or replace such runs first.") from None
    return found if found.kind else Form(kind="float" if wanted == "number" else "datetime")


@dataclass
class _Reader:
    cells: Cells
    options: ReadOptions
    stored: Mapping[str, StoredColumn] | None
    key: Collection[str]
    conventions: Conventions
    like_numbers: set[str] = field(default_factory=set)
    infinite: dict[str, int] = field(default_factory=dict)
    """By column, how many infinite values were read as blanks."""

    def read_alone(self, column: pl.Series) -> Read | None:
        try:
            return self.read(column)
        except Undecided:
            return None

    def read(self, column: pl.Series) -> Read:
        old = self._old(column.name)
        declared = self._declared(column.name)
        wanted = declared if old.form.kind is None else TYPES[old.form.kind]
        as_text = wanted in ("category", "text") and old.form.kind != "boolean"
        if column.dtype == pl.Categorical:
            column, as_text = as_words(column), as_text or not wanted
        if column.dtype == pl.Time and wanted == "number":
            column = as_words(column)
        if column.dtype.is_numeric():
            column = self._checked(column, column)
        if column.dtype == pl.String:
            column = trimmed(column, self.options.missing)
        if not column.count():
            form = Form()
        elif as_text:
            column, form = self._words(as_words(column), declared)
        elif column.dtype == pl.String:
            column, form = self._infer(column, wanted)
        else:
            form = Form(kind=kind_of(column), decimal=self.cells.decimals.get(column.name))
            if wanted and TYPES[form.kind] != wanted:
                raise self._stray(column, column.is_not_null(), wanted)
        return self._fitted(column, form, old.form)

    def _old(self, name: str) -> StoredColumn:
        return (self.stored or {}).get(name, _UNDECLARED)

    def _declared(self, name: str) -> ColumnType | None:
        return self._old(name).type or self.options.types.get(name)

    def _fitted(self, column: pl.Series, form: Form, old: Form) -> Read:
        """The column in a kind that also holds the dataset's earlier values."""
        if form.kind is None:
            return blank_column(column.name, old, len(column)), old
        if old.kind is None or form == old:
            return column, form
        kind = common_kind(old.kind, form.kind)
        if kind is None:
            raise self._stray(column, column.is_not_null(), TYPES[old.kind])
        merged = form.model_dump() | old.model_dump(exclude_none=True) | {"kind": kind}
        if form.suffix not in (None, merged["suffix"]):
            problem = f"it is in {form.suffix}, and in {old.suffix} in the dataset; convert it"
            raise self.cells.fault(column.is_not_null().arg_true()[0], column.name, problem)
        return column.cast(DTYPES[kind]), Form(**merged)

    def _words(self, text: pl.Series, declared: ColumnType | None = None) -> Read:
        # A dataset decides what is missing as it loads, when all of its words are in view.
        if text.name not in self.key and self._old(text.name).role != "id":
            text = tidy_words(text, declared, blank=self.stored is None)
        return text, Form(kind="word")

    def _infer(self, text: pl.Series, wanted: ColumnType | None) -> Read:
        values, plain = text, numbers.plain_numbers(text)
        if plain is None and not wanted and _plainly_words(text):
            return self._words(text)
        if plain is None or (plain.dtype.is_float() and math.isnan(plain.sum())):
            values = without(text, MISSING)
            plain = numbers.plain_numbers(values)
        if not values.count():
            return values, Form()
        had_marks = values.count() < text.count()
        if plain is not None and wanted in (None, "number"):
            return self._numbers(values, plain, wanted, had_marks) or self._words(text)
        sample = _sample(values)
        found = None
        if wanted == "category" or (not wanted and sample.str.contains("(?i)^(true|false)$").all()):
            answers = parse_booleans(values)
            if answers.count() == values.count():
                return answers, Form(kind="boolean")
            if wanted:
                raise self._stray(values, answers.is_null(), wanted)
        elif wanted != "time" and durations.mostly_durations(sample):
            found = self._durations(values, wanted)
        elif wanted == "time" or (not wanted and times.mostly_times(sample)):
            found = self._times(values, wanted)
        elif wanted or 2 * numbers.like_numbers(sample).sum() >= len(sample):
            found = self._numbers(values, None, wanted, had_marks)
        return found or self._words(text)

    def _numbers(
        self, text: pl.Series, plain: pl.Series | None, wanted: ColumnType | None, had_marks: bool
    ) -> Read | None:
        decimal, suffix, values = None, None, plain
        if plain is None or plain.dtype.is_float():
            decimal = self.conventions.decimal(text, self._old(text.name).form)
        if values is None or decimal == ",":
            values, suffix = numbers.parse_numbers(text, decimal or ".")
        strays = values.is_null() & text.is_not_null()
        if not self._declared(text.name) and self._are_codes(text, values, wanted):
            if not strays.any() and not recognised_role(text):
                self.like_numbers.add(text.name)
            return None
        if not wanted and (strays.any() or suffix) and _are_levels(text, values, strays):
            return None
        # Making these words blank would drop whole variables. An analysis explains the layout.
        if not wanted and strays.any() and mixes_variables(self.cells.frame, text.name, strays):
            return None
        # A table with types had its reason to keep these as text, unless NA got in the way.
        if not wanted and self.cells.typed and (strays.any() or not had_marks):
            self.like_numbers.add(text.name)
            return None
        if strays.any():
            raise self._stray(text, strays, "number")
        values = self._checked(values, text)
        if text.name in self.infinite:
            # Whole numbers beside `inf` stay whole, as they do beside any other blank.
            whole = text.set(values.is_null(), None).cast(pl.Int64, strict=False)
            values = whole if 0 < whole.count() == values.count() else values
        if decimal == "." and self.cells.origin.get("format") == "xlsx":
            # A sheet's true numbers say nothing of how its text is written.
            decimal = None
        return values, Form(kind=kind_of(values), decimal=decimal, suffix=suffix)

    def _are_codes(self, text: pl.Series, values: pl.Series, wanted: ColumnType | None) -> bool:
        """Whether cells that look like numbers would lose something as numbers."""
        if numbers.are_codes(text, values):
            if wanted:
                raise self._stray(text, text.str.contains(r"^0\d|^\d{18}"), wanted)
            return True
        if not values.dtype.is_float():
            return False
        if not wanted and versions.is_named(text.name) and versions.keeps_its_zeros(text):
            return True
        row = versions.tenth_version(text)
        if row is not None and (wanted or not self.cells.typed):
            problem = (
                f"{shown(text[row])} could be a version or the same number as {text[row][:-1]}; "
                f"say which with --type {text.name}=category or --type {text.name}=number"
            )
            raise self.cells.fault(row, text.name, problem)
        return row is not None

    def _checked(self, values: pl.Series, written: pl.Series) -> pl.Series:
        """Numbers with NaN, infinity and the user's missing ones made blank."""
        if self.options.missing:
            blanks = pl.Series(self.options.missing).cast(pl.Float64, strict=False).drop_nulls()
            blanks = pl.concat([blanks, -blanks.filter(blanks.is_infinite())])
            values = values.set(values.cast(pl.Float64).is_in(blanks.implode()), None)
        if values.dtype.is_float() and not math.isfinite(values.sum()):
            values = self._without_infinity(values, written).fill_nan(None)
        return values

    def _without_infinity(self, values: pl.Series, written: pl.Series) -> pl.Series:
        rows = values.is_infinite().arg_true()
        if rows.is_empty():
            return values
        if values.name in self.key or must_be_finite(values.name, self.options):
            problem = f"{shown(written[rows[0]])} is infinite; correct it, or use --missing inf"
            raise self.cells.fault(rows[0], values.name, problem + " to read it as blank")
        self.infinite[values.name] = len(rows)
        return values.clone().scatter(rows, None)

    def _durations(self, text: pl.Series, wanted: ColumnType | None) -> Read | None:
        values = durations.parse_seconds(text)
        strays = values.is_null() & text.is_not_null()
        if not strays.any():
            return values, Form(kind=kind_of(values), suffix=durations.UNIT)
        if not wanted and not durations.mostly_durations(text):
            return self._times(text, wanted)
        if wanted or not self.cells.typed:
            raise self._stray(text, strays, "number", "a duration in h:mm:ss")
        return None

    def _times(self, text: pl.Series, wanted: ColumnType | None) -> Read | None:
        values, order = times.iso_times(text), None
        if values is None:
            parts = times.time_parts(text)
            days = parts.get_column("day").alias(text.name)
            order = self.conventions.date_order(days, self._old(text.name).form)
            values = times.parse_times(parts, order or "dmy").alias(text.name)
        strays = values.is_null() & text.is_not_null()
        if not strays.any():
            return values, Form(kind=kind_of(values), date_order=order)
        is_clock = self._old(text.name).form.kind == "clock"
        if is_clock and durations.mostly_durations(text.filter(strays)):
            row = strays.arg_true()[0]
            problem = (
                f"{shown(text[row])} is no time of day, as the dataset's values are; to read them "
                f"all as seconds, use hotwash datasets declare --type {text.name}=number"
            )
            raise self.cells.fault(row, text.name, problem)
        if wanted or not self.cells.typed:
            raise self._stray(text, strays, "time")
        return None

    def _stray(
        self, column: pl.Series, strays: pl.Series, wanted: ColumnType, noun: str | None = None
    ) -> InvalidInput:
        row = (strays & column.is_not_null()).arg_true()[0]
        value, name, old = shown(column[row]), column.name, self._old(column.name)
        noun = noun or {"number": "a number", "time": "a date or time"}.get(wanted, "true or false")
        if old.form.kind or old.type:
            problem = f"{value} is not {noun} like the dataset's values; correct it, use --missing"
            settle = f"declare the column as text (hotwash datasets declare --type {name}=text)"
        else:
            problem = f"{value} is not {noun}; correct it, use --missing"
            settle = f"use --type {name}=category"
        return self.cells.fault(row, name, f"{problem} {value} to read it as blank, or {settle}")


def _like_serial_dates(column: pl.Series) -> bool:
    named = column.dtype.is_numeric() and re.search(r"(?i)(\b|_)date(\b|_)|日期", column.name)
    return bool(named and column.count() and column.is_between(30_000, 60_000).all())


def _sample(text: pl.Series) -> pl.Series:
    """Cells from all along a column."""
    values = text.drop_nulls() if text.has_nulls() else text
    return values.gather_every(len(values) // _SAMPLE + 1) if len(values) > _SAMPLE else values


def _plainly_words(text: pl.Series) -> bool:
    """Whether the cells start with letters that begin no month, day, truth value or blank."""
    sample = _sample(text)
    return 2 * sample.str.contains(_NO_PLAIN_WORD).sum() < len(sample)


def _are_levels(text: pl.Series, values: pl.Series, strays: pl.Series) -> bool:
    """Whether numbers and words are one list of settings or names, like 2, 3, 4, 5more."""
    words, values = text.filter(strays), values.drop_nulls()
    if len(words) > len(values) or recognised_role(text):
        return True
    if words.is_empty():
        return False
    distinct = values.n_unique()
    if distinct <= _FEW_LEVELS and words.str.contains(_OPEN_ENDED).all():
        return True
    exact = values.dtype.is_float() or distinct > 4 or (values.abs() >= 100).any()
    measured = distinct > _FEW_LEVELS or (exact and 2 * distinct > len(values))
    rare = len(words) < _RARE * len(values) or (len(words) == 1 and len(values) >= 8)
    return not measured and not rare
