"""Lengths of time such as 1:02:03 and 27:00:00.5, which are read as seconds."""

import polars as pl

from hotwash.tables.times import time_parts

UNIT = "s"
# Python and pandas write whole days in front, as in `-1 day, 23:59:00` and `2 days 03:00:00`.
_PARTS = (
    r"^(?:(?<days>-?[0-9]{1,6}) days?,? \+?|(?<minus>-))?(?<hours>[0-9]{1,7})"
    r":(?<minutes>[0-5][0-9]):(?<seconds>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?$"
)


def mostly_durations(text: pl.Series) -> bool:
    """Whether most cells are durations, and no other is plainly a time of day, as 1:30 PM is."""
    fits = text.str.contains(_PARTS)
    if 2 * fits.sum() <= text.count():
        return False
    others = time_parts(text.filter(~fits))
    return not (others["half"].count() or others["day"].count())


def parse_seconds(text: pl.Series) -> pl.Series:
    """Each cell's seconds, to the microsecond, or null where it is no duration."""
    parts = text.str.extract_groups(_PARTS).struct.unnest()
    days, hours, minutes, seconds = (
        pl.col(name).cast(pl.Int64) for name in ("days", "hours", "minutes", "seconds")
    )
    whole = ((24 * days.fill_null(0) + hours) * 60 + minutes) * 60 + seconds
    fraction = pl.col("fraction").fill_null("").str.pad_end(6, "0").str.head(6).cast(pl.Int64)
    sign = pl.when(pl.col("minus").is_null()).then(1).otherwise(-1)
    microseconds = parts.select(sign * (whole * 10**6 + fraction)).to_series().alias(text.name)
    if (microseconds % 10**6 == 0).all():
        return microseconds // 10**6
    # Polars divides by a constant through its reciprocal, which can miss the last digit.
    return (microseconds.cast(pl.String) + "e-6").cast(pl.Float64)


def as_text(durations: pl.Series) -> pl.Series:
    """Durations as h:mm:ss.fff, with as many hours as it takes."""
    milliseconds = pl.col(durations.name).dt.total_milliseconds()
    size = milliseconds.abs()
    written = pl.format(
        "{}{}:{}:{}.{}",
        pl.when(milliseconds < 0).then(pl.lit("-")).otherwise(pl.lit("")),
        (size // 3_600_000).cast(pl.String).str.zfill(2),
        (size // 60_000 % 60).cast(pl.String).str.zfill(2),
        (size // 1000 % 60).cast(pl.String).str.zfill(2),
        (size % 1000).cast(pl.String).str.zfill(3),
    )
    return durations.to_frame().select(written.str.strip_suffix(".000")).to_series()
