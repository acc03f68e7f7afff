"""Text: what counts as blank, and which spellings are one word."""

import re
from collections.abc import Collection
from typing import Any, cast

import numpy as np
import polars as pl

from hotwash.schemas.arrays import IntArray
from hotwash.schemas.columns import ColumnType
from hotwash.schemas.features import MISSING, PADDING, fold_loosely, marks_a_blank
from hotwash.tables.roles import recognised_role
from hotwash.tables.table import is_free_text
from hotwash.tables.writing import FORMULA

_CODE = re.compile(r"[A-Z]{2,4}")
_UNTIDY = r"^$|^[\s'\x00\x{feff}]|[\s\x00]$|[^\x00-\x7f]"
_LONG = 2000


def trimmed(text: pl.Series, missing: Collection[str] = ()) -> pl.Series:
    """Text without outer spaces, in one Unicode form, and null where it is blank."""
    # A long column of a few words is tidied word by word.
    few = len(text) > _LONG and cast(int, text.approx_n_unique()) < len(text) // 20
    cells = text.unique() if few else text
    if cells.str.contains(_UNTIDY).any():
        tidy = (
            cells.str.replace_many(["\u00a0", "\u202f"], [" ", " "])
            .str.strip_chars(PADDING)
            .str.replace(f"^'({FORMULA})", "$1")
            .str.normalize("NFC")
        )
        tidy = tidy.set(tidy == "", None)
        if not tidy.equals(cells):
            text = text.replace(cells, tidy) if few else tidy
    return without(text, [word.strip() for word in missing]) if missing else text


def without(text: pl.Series, words: Collection[str]) -> pl.Series:
    """Text with these words made blank, whatever their case."""
    found = text.str.contains(f"(?i)^(?:{'|'.join(map(pl.escape_regex, words))})$")
    return text.set(found, None) if found.any() else text


def tidy_words(
    column: pl.Series, declared: ColumnType | None, keep_first: bool = False, blank: bool = True
) -> pl.Series:
    """Give each word of a category one spelling: its commonest, or else the first to appear."""
    if declared == "text":
        return column
    # An estimate spares a long column of ids the cost of finding every distinct one.
    estimate = cast(int, column.approx_n_unique()) * 4 // 5
    plainly_text = declared is None and is_free_text(estimate, column.count())
    words = [] if plainly_text else distinct(column)
    if plainly_text or (declared is None and is_free_text(len(words), column.count())):
        return without(column, MISSING) if blank else column
    changes: dict[str, str | None] = {}
    spellings: dict[str, list[str]] = {}
    for word in words:
        spellings.setdefault(fold_loosely(word), []).append(word)
    if len(spellings) < len(words) and recognised_role(column) != "id":
        counts = {} if keep_first else dict(column.alias("").value_counts().rows())
        for same in spellings.values():
            best = same[0] if keep_first else max(same, key=lambda w: (counts[w], _is_usual(w)))
            changes |= {word: best for word in same if word != best}
    if blank:
        changes |= dict.fromkeys(_missing_among(words))
    return column.replace(changes) if changes else column


def distinct(column: pl.Series) -> list[Any]:
    """A column's values in order of appearance, without blanks."""
    # A call to polars costs more than Python takes over a short column.
    values = column.unique(maintain_order=True) if len(column) > _LONG else column
    return [value for value in dict.fromkeys(values.to_list()) if value is not None]


def numbered(column: pl.Series) -> tuple[list[Any], IntArray]:
    """A column's sorted values, and each row's position among them. A blank is -1."""
    if not column.count():
        return [], np.full(len(column), -1)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
        values = sorted(distinct(column))
        places = column.cast(pl.Enum(values)).to_physical()
    else:
        found = column.drop_nulls().unique().sort()
        values, places = found.to_list(), found.search_sorted(column)
    positions = places.cast(pl.Int64)
    if column.has_nulls():
        positions = positions.set(column.is_null(), -1)
    return values, positions.to_numpy(writable=True)


def _is_usual(word: str) -> bool:
    return word.isascii() and not word.isupper() and not word.endswith(".")


def _missing_among(words: list[str]) -> list[str]:
    """Among codes such as EU and APAC, `NA` is one more code."""
    marks = [word for word in words if marks_a_blank(word)]
    others = [word for word in words if word not in marks]
    codes = bool(others) and all(_CODE.fullmatch(word) for word in others)
    return [word for word in marks if not (codes and word == "NA")]
