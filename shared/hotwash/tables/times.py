"""Dates and times in their usual spellings. One with a zone becomes UTC."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta

import polars as pl

from hotwash.schemas.columns import DateOrder

_MONTHS = {
    name: number
    for number, month in enumerate(
        "january february march april may june july august september october november "  # noqa: SIM905
        "december".split(),
        start=1,
    )
    for name in (month, month[:3], month[:4])
}
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_REST = rf"(?:(?:t|,? +){_CLOCK}(?: ?(?:z|utc|gmt))?(?: ?(?P<zone>[-+]\d\d(?::?\d\d)?))?)?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
_WEEKDAY = rf"(?:(?:{_WEEKDAYS})[a-z]*,? )?"
NAMED_START = rf"(?:{'|'.join(name for name in _MONTHS if len(name) == 3)}|{_WEEKDAYS})[a-z]*[.,]? "
"""How a date starts when it doesn't start with a digit."""
_DATES = [
    re.compile(pattern + _REST, re.IGNORECASE | re.ASCII)
    for pattern in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        r"(?P<one>\d\d?)(?P<mark>[-/])(?P<other>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        # Points put the day first. With a short year, 1.2.10 is more likely a version.
        r"(?=\d\d\.\d\d\.|\d\d?\.\d\d?\.\d{4})(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}|\d\d)",
        rf"{_WEEKDAY}{_DAY}\.?[- ](?P<month>[a-z]{{3,9}})\.?,?[- ](?P<year>\d{{4}}|\d\d)",
        rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.? {_DAY},? (?P<year>\d{{4}})",
    )
]
_TIME_OF_DAY = re.compile(_CLOCK, re.IGNORECASE | re.ASCII)
_ISO = ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ")


def parse_time(text: str, order: DateOrder) -> date | time | None:
    """A date, a date and time, or a time of day. `order` is for those like 01/02/2024."""
    try:
        for pattern in _DATES:
            if match := pattern.fullmatch(text):
                return _moment(match.groupdict(), order)
        match = _TIME_OF_DAY.fullmatch(text)
        # 1:10 alone is as likely a ratio.
        return _clock(match.groupdict()) if match and (match["second"] or match["half"]) else None
    except (ValueError, KeyError, OverflowError):
        return None


def date_orders(texts: Iterable[str]) -> set[DateOrder] | None:
    """The orders that the dates show. It is None when the order makes no difference."""
    orders: set[DateOrder] | None = None
    for text in texts:
        if (match := _DATES[1].fullmatch(text)) and int(match["one"]) != int(match["other"]):
            orders = orders or set()
            if max(one := int(match["one"]), int(match["other"])) > 12:
                orders.add("dmy" if one > 12 else "mdy")
    return orders


def short_dates(text: pl.Series) -> pl.DataFrame:
    """The `first` and `last` numbers of the dates like 24/01/31, where either may be the year."""
    pattern = r"^(?<first>[0-9]{2})[-/.](?:0?[1-9]|1[0-2])[-/.](?<last>[0-9]{2})(?:\D|$)"
    return text.str.extract_groups(pattern).struct.unnest().drop_nulls()


def may_start_with_years(dates: pl.DataFrame) -> bool:
    """Whether short dates keep to a few first numbers while their last ones change, as days do."""
    first, last = (column.cast(pl.Int8) for column in dates)
    fit = (first > 12).all() and last.is_between(1, 31).all()
    return fit and first.n_unique() < last.n_unique()


def iso_times(text: pl.Series) -> pl.Series | None:
    """The column, if it is all written in one of the ways that programs write times."""
    head = text.drop_nulls().head(1)
    for layout in _ISO if text.str.contains(r"^[1-9]\d{3}-").all() else ():
        dtype = pl.Datetime("us") if "%H" in layout else pl.Date()
        if head.str.strptime(dtype, layout, strict=False).count():
            times = text.str.strptime(dtype, layout, strict=False)
            return times if times.count() == text.count() else None
    return None


def parse_times(text: pl.Series, order: DateOrder) -> pl.Series:
    """The times, null where a cell is none."""
    words = text.drop_nulls().unique(maintain_order=True)
    values = [parse_time(word, order) for word in words]
    kinds = {type(value) for value in values}
    dtype: pl.DataType = pl.Time()
    if datetime in kinds:
        dtype = pl.Datetime("us")
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    elif date in kinds:
        dtype = pl.Date()
    parsed = pl.Series([v if type(v) is dtype.to_python() else None for v in values], dtype=dtype)
    return text.replace_strict(words, parsed, default=None, return_dtype=dtype)


def _moment(parts: dict[str, str], order: DateOrder) -> date:
    if "one" in parts:
        parts["day"], parts["month"] = (parts["one"], parts["other"])[
            :: -1 if order == "mdy" else 1
        ]
    if order == "ymd" and len(parts["year"]) == 2 and parts["month"].isdigit():
        parts["year"], parts["day"] = parts["day"].zfill(2), parts["year"]
    year, month = int(parts["year"]), parts["month"].lower()
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    day = date(year, int(month) if month.isdigit() else _MONTHS[month], int(parts["day"]))
    if parts["hour"] is None:
        return day
    zone = (parts["zone"] or "+00").replace(":", "")
    ahead = timedelta(hours=int(zone[:3]), minutes=int(zone[0] + (zone[3:] or "0")))
    return datetime.combine(day, _clock(parts)) - ahead


def _clock(parts: dict[str, str]) -> time:
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "p")
    microseconds = int((parts["part"] or "").ljust(6, "0")[:6])
    return time(hour, int(parts["minute"]), int(parts["second"] or 0), microseconds)
