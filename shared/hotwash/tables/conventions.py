"""Which mark is decimal and which number is the day. A column that doesn't show it asks others."""

from dataclasses import dataclass

import polars as pl

from hotwash.errors import InvalidInput
from hotwash.schemas.columns import DateOrder, DecimalMark, Form
from hotwash.schemas.reading import ReadOptions
from hotwash.tables import numbers, times
from hotwash.tables.cells import Cells, shown
from hotwash.tables.words import distinct, trimmed


class Undecided(Exception):
    """A column reads in two ways, and the table's other columns may tell which is meant."""


@dataclass
class Conventions:
    cells: Cells
    options: ReadOptions
    others: list[Form] | None = None
    """The forms of the columns that needed no help, once they are known."""

    def decimal(self, text: pl.Series, stored: Form) -> DecimalMark | None:
        if text.name in self.cells.decimals:
            return self.cells.decimals[text.name]
        text = text.filter(numbers.like_numbers(text))
        shown_marks = numbers.decimal_marks(text)
        if len(shown_marks) == 1:
            return shown_marks.pop()
        marked = text.filter(text.str.contains(r"\d[.,]\d{3}(\D|$)"))
        if shown_marks or marked.is_empty() or self.options.decimal:
            return self.options.decimal
        marks = {form.decimal for form in self._others()} - {None}
        separator, has_comma = self.cells.origin.get("separator"), "," in marked[0]
        # Semicolons come with decimal commas, so they cast doubt on a dataset's earlier points.
        doubted = "." if separator == ";" and has_comma else None
        marks = marks or {stored.decimal} - {None, doubted}
        if separator == "," or (not marks and not has_comma and separator != ";"):
            marks.add(".")
        if len(marks) == 1:
            return marks.pop()
        if not numbers.parse_numbers(marked, ".")[0].count():
            return None
        row = trimmed(self.cells.frame.get_column(text.name)).index_of(marked[0]) or 0
        problem = (
            f"{shown(marked[0])} could have a decimal mark or a thousands separator; name the "
            "decimal mark with --decimal '.' or --decimal ','"
        )
        raise self.cells.fault(row, text.name, problem)

    def date_order(self, days: pl.Series, stored: Form) -> DateOrder | None:
        """`days` is a column's dates, without their times of day."""
        spellings, given = distinct(days), self.options.date_order
        short, known = list(filter(times.is_short, spellings)), given or stored.date_order
        if known == "ymd" and short:
            return known
        if not known and times.may_start_with_years(short):
            if {form.date_order for form in self._others()} - {None} == {"dmy"}:
                return "dmy"
            raise self._ambiguous(days, short[0], "year or its day", "ymd or --date-order dmy")
        orders, given = times.shown_orders(spellings), None if given == "ymd" else given
        if orders is None or len(orders) == 2:
            return None if orders is None else given or "dmy"
        if order := next(iter(orders), given):
            return order
        found = {form.date_order for form in self._others()} - {None, "ymd"}
        found = found or {stored.date_order} - {None, "ymd"}
        if len(found) == 1:
            return found.pop()
        day = next(day for day in spellings if times.shown_orders([day]) is not None)
        raise self._ambiguous(days, day, "day or its month", "dmy or --date-order mdy")

    def _others(self) -> list[Form]:
        if self.others is None:
            raise Undecided
        return self.others

    def _ambiguous(self, days: pl.Series, day: str, readings: str, orders: str) -> InvalidInput:
        problem = (
            f"{shown(day)} could start with its {readings}; say which with --date-order {orders}"
        )
        return self.cells.fault(days.index_of(day) or 0, days.name, problem)
