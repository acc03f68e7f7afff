"""Dates and times in their usual spellings. One with a zone becomes UTC."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime

import polars as pl

from hotwash.schemas.columns import DateOrder

_NAME = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
NAMED_START = rf"{_WEEKDAY}|{_NAME}\.? "
"""How a date starts when it doesn't start with a digit."""

_N, _NTH, _YEAR = "[0-9]{1,2}", "[0-9]{1,2}(?:st|nd|rd|th)?", "(?:[0-9]{4}|[0-9]{2})"
_EITHER_WAY = f"(?:{_N}/{_N}/|{_N}-{_N}-){_YEAR}"
# The fields of each spelling. Where it leaves them open, the table's date order gives them.
_SPELLINGS = {
    f"[0-9]{{4}}[-/.年]{_N}[-/.月]{_N}日?": "ymd",
    _EITHER_WAY: None,
    # Points put the day first. With a short year, 1.2.10 is more likely a version.
    rf"{_N}\.{_N}\.[0-9]{{4}}|[0-9]{{2}}\.[0-9]{{2}}\.[0-9]{{2}}": "dmy",
    rf"{_NTH}\.?[- ]{_NAME}\.?,?[- ]{_YEAR}": "dby",
    rf"{_NAME}\.? {_NTH},? [0-9]{{4}}": "bdy",
}
_SHORT = re.compile(r"\d\d[-/.](?:0?[1-9]|1[0-2])[-/.]\d\d")
_DAYS = set(range(1, 32))
_FIELD = re.compile(r"[0-9]+|[a-z]{3,}", re.IGNORECASE)
_PARTS = (
    rf"(?i)^(?:(?:{_WEEKDAY})?(?<day>{'|'.join(_SPELLINGS)})(?:t|,? +|$))?"
    rf"(?:(?<clock>{_N}:[0-9]{{2}})(?<seconds>:[0-9]{{2}}(?:[.,][0-9]+)?)?"
    r"(?: ?(?<half>[ap])\.?m\.?)?"
    r"(?: ?(?:z|utc|gmt))?(?: ?(?<zone>[-+][0-9]{2}(?::?[0-9]{2})?))?)?$"
)
_ISO = ("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.fZ")


def mostly_times(sample: pl.Series) -> bool:
    if 2 * sample.str.contains(_PARTS).sum() <= len(sample):
        return False
    parts = time_parts(sample.gather_every(len(sample) // 20 + 1))
    return any(2 * parse_times(parts, order).count() > parts.height for order in ("dmy", "mdy"))


def iso_times(text: pl.Series) -> pl.Series | None:
    """The column, if it is all written in one of the ways that programs write times."""
    head = text.drop_nulls().head(1)
    for layout in _ISO if text.str.contains(r"^[1-9]\d{3}-").all() else ():
        dtype = pl.Datetime("us") if "%H" in layout else pl.Date()
        if head.str.strptime(dtype, layout, strict=False).count():
            times = text.str.strptime(dtype, layout, strict=False)
            return times if times.count() == text.count() else None
    return None


def time_parts(text: pl.Series) -> pl.DataFrame:
    """Each cell's `day`, `clock`, `seconds`, `half` of the day and `zone`, as they are written."""
    return text.str.extract_groups(_PARTS).struct.unnest()


def parse_times(parts: pl.DataFrame, order: DateOrder) -> pl.Series:
    """Dates, dates with times, or times of day; null where a cell is none."""
    written = parts.get_column("day")
    spellings = written.drop_nulls().unique()
    if spellings.is_empty():
        # 1:10 alone is as likely a ratio.
        plain = pl.col("zone").is_null() & pl.coalesce("seconds", "half").is_not_null()
        return parts.select(
            pl.when(plain).then(_moment(pl.lit("2000-01-01")).dt.time())
        ).to_series()
    found = pl.Series([_parse_day(day, order) for day in spellings], dtype=pl.Date)
    if not parts.get_column("clock").count():
        return written.replace_strict(spellings, found, default=None)
    day = pl.col("day").replace_strict(spellings, found.cast(pl.String), default=None)
    return parts.select(_moment(day)).to_series()


def shown_orders(days: Iterable[str]) -> set[DateOrder] | None:
    """Whether days come before months, after them, or both. None when it makes no difference."""
    fields = [_FIELD.findall(day) for day in days if re.fullmatch(_EITHER_WAY, day)]
    pairs = [(int(one), int(other)) for one, other, _ in fields if int(one) != int(other)]
    if not pairs:
        return None
    return {"dmy" if one > 12 else "mdy" for one, other in pairs if max(one, other) > 12}


def is_short(day: str) -> bool:
    """Whether a date is like 24/01/31, where the first or the last number may be the year."""
    return bool(_SHORT.fullmatch(day))


def may_start_with_years(short: Sequence[str]) -> bool:
    """Whether short dates read both ways, and their first numbers don't change as days would."""
    firsts, lasts = {int(day[:2]) for day in short}, {int(day[-2:]) for day in short}
    if all(day[:2] == day[-2:] for day in short) or min(firsts) <= 12 or not lasts <= _DAYS:
        return False
    # Where nothing else shows it, points put the day first.
    return len(firsts) < len(lasts) or (len(firsts) == len(lasts) and "." not in short[0])


def _parse_day(text: str, order: DateOrder) -> date | None:
    layout = next(kind for shape, kind in _SPELLINGS.items() if re.fullmatch(shape, text, re.I))
    fields = _FIELD.findall(re.sub("(?i)sept(?!e)", "sep", text))
    if layout is None or (layout == "dmy" and order == "ymd"):
        layout = "dmy" if order == "ymd" and len(fields[2]) == 4 else order
    # Strptime's capital letters are a year or a month's name in full.
    codes = [
        code.upper() if len(field) > 3 else code for code, field in zip(layout, fields, strict=True)
    ]
    with suppress(ValueError):
        return datetime.strptime(" ".join(fields), " ".join(f"%{code}" for code in codes)).date()
    return None


def _moment(iso_day: pl.Expr) -> pl.Expr:
    clock, seconds, half = pl.col("clock"), pl.col("seconds"), pl.col("half")
    # People also write 0:30 AM and 13:30 PM, which no layout takes.
    clock = pl.when(half.is_null()).then(clock).otherwise(clock.str.replace("^00?:", "12:"))
    half = pl.when(clock.str.contains("^(0?[1-9]|1[0-2]):")).then(half + "m")
    text = pl.concat_str(
        iso_day,
        clock.fill_null("0:00") + seconds.fill_null(":00").str.replace(",", "."),
        half.fill_null(""),
        pl.col("zone").fill_null("+00"),
        separator=" ",
    )
    layouts = ("%F %H:%M:%S%.f %#z", "%F %I:%M:%S%.f %p %#z")
    moments = (text.str.to_datetime(layout, time_unit="us", strict=False) for layout in layouts)
    return pl.coalesce(moments).dt.replace_time_zone(None)
