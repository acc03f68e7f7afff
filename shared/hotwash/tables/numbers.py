"""Numbers as people write them: 1,234.5, 1.234,5, 25%, (7), 12 km."""

import re

import polars as pl

from hotwash.schemas.columns import DecimalMark

_TYPESET = dict(zip("０１２３４５６７８９．，％－＋−–’", "0123456789.,%-+--'", strict=True))
_START = r"^[-+(−–－$€£¥.,]{0,3} ?\d"
_UNIT = r"%|[$€£¥]|[\p{L}°℃][\p{L}°/·²³]{0,9}"
_PARTS = (
    r"^(?<sign>[-+(]?)(?<money>[$€£¥]?) ?(?<inner>-?)(?<digits>\d(?:[\d.,' ]*[\d.])?|[.,]\d+)"
    rf"(?<power>[eEdD][-+]?\d+)?(?<after>[-)]?)(?<gap> ?)(?<unit>{_UNIT})?$"
)
_DIGITS = r"^[1-9]\d{0,2}((G\d{3})+|(G\d\d)+G\d{3})(M\d*)?$|^\d*(M\d*)?$"
# A mark is the decimal one if it can't be separating thousands, or if the other mark must be.
_EVIDENCE = (
    r"M(\d\d?|\d{4,})(\D*$|[eEdD])|M\d{3}[eEdD][-+]?\d|(\d{4}|^\D*0?|\d[ ']\d{3})M\d+\D*$"
    r"|O\d{3}[.,]\d"
)
_OTHER: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
_SAMPLE = 200


def like_numbers(text: pl.Series) -> pl.Series:
    """Which cells start as a number does."""
    return text.str.contains(_START)


def decimal_marks(text: pl.Series) -> set[DecimalMark]:
    """The marks that some cell shows to be decimal. 1,234 alone shows nothing."""
    for cells in (text.head(_SAMPLE), text):
        found = {mark for mark in _OTHER if cells.str.contains(_spelled(_EVIDENCE, mark)).any()}
        if found:
            break
    return found


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """The column as integers or floats, if it is all written as a program writes them."""
    for dtype in (pl.Int64, pl.Float64):
        if text.head(_SAMPLE).cast(dtype, strict=False).count() == text.head(_SAMPLE).count():
            numbers = text.cast(dtype, strict=False)
            if numbers.count() == text.count():
                return numbers
    return None


def parse_numbers(text: pl.Series, decimal: DecimalMark) -> tuple[pl.Series, str | None]:
    """The numbers, null where a cell is none, and the unit that is typed beside them."""
    if decimal == "." or not text.str.contains(".", literal=True).any():
        pointed = text.str.replace(",", ".", literal=True) if decimal == "," else text
        if (numbers := plain_numbers(pointed)) is not None:
            return numbers, None
    parts = text.str.replace_many(_TYPESET).str.extract_groups(_PARTS).struct.unnest()
    sign, digits, after = pl.col("sign"), pl.col("digits"), pl.col("after")
    units = pl.coalesce(pl.col("unit"), pl.when(pl.col("money") != "").then("money"))
    parts = parts.with_columns(unit=units)
    unit = _shared_unit(parts)
    fits = (
        digits.str.contains(_spelled(_DIGITS, decimal))
        & ((sign == "(") == (after == ")"))
        & (pl.col("unit").is_null() | pl.col("unit").eq_missing(unit))
    )
    negative = sign.is_in(["-", "("]) | (pl.col("inner") == "-") | (after == "-")
    written = pl.concat_str(
        pl.when(negative).then(pl.lit("-")),
        digits.str.replace_all(_spelled("G", decimal), "").str.replace(",", ".", literal=True),
        pl.col("power").str.replace("[dD]", "e"),
        # Moving the point in the text gives exactly the number that 0.257 would.
        pl.when((pl.col("unit") == "%") & pl.col("power").is_null()).then(pl.lit("e-2")),
        ignore_nulls=True,
    )
    if unit == "%":
        # Beside 25%, a bare 0.3 is a share, but a bare 30 could be either.
        bare = written.cast(pl.Float64, strict=False).abs() <= 1
        fits &= pl.when(pl.col("unit").is_null()).then(bare).otherwise(pl.col("power").is_null())
    plain = parts.select(pl.when(fits).then(written)).to_series().alias(text.name)
    plain = plain.fill_null(text.set(~text.str.contains("(?i)^[-+]?inf(inity)?$"), None))
    numbers = plain_numbers(plain)
    return plain.cast(pl.Float64, strict=False) if numbers is None else numbers, unit


def are_codes(text: pl.Series, numbers: pl.Series) -> bool:
    """Whether reading whole numbers would lose something: 007, or a seed of 20 digits."""
    if numbers.dtype.is_integer():
        return text.str.contains(r"^0[0-9]+$").any()
    huge = text.filter((numbers >= 2.0**63) | (numbers <= -(2.0**63)))
    return not huge.is_empty() and huge.str.contains(r"^\d{17,}[1-9]0*$").any()


def _shared_unit(parts: pl.DataFrame) -> str | None:
    """The unit that most cells have. The letter of a code such as 4G or 2nd is none."""
    units = parts.get_column("unit").drop_nulls()
    if units.is_empty():
        return None
    unit: str = units.mode().sort()[0]
    if not unit.isalpha():
        return unit
    with_it = parts.filter(pl.col("unit") == unit)
    measured = (with_it["gap"] == " ").any() or with_it["digits"].str.contains("[.,]").any()
    measured |= len(unit) > 1 and with_it["digits"].n_unique() > 12
    return unit if measured and 2 * with_it.height > parts["digits"].count() else None


def _spelled(pattern: str, decimal: DecimalMark) -> str:
    """A pattern with its decimal Mark, the Other mark and the Grouping marks filled in."""
    marks = {"M": f"[{decimal}]", "O": f"[{_OTHER[decimal]}]", "G": f"[{_OTHER[decimal]} ']"}
    return re.sub("[MOG]", lambda letter: marks[letter[0]], pattern)
