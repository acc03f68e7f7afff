"""Text: what counts as blank, and which spellings are one word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

import polars as pl

from hotwash.schemas.columns import ColumnType
from hotwash.schemas.features import fold_word
from hotwash.tables.roles import recognised_role
from hotwash.tables.table import is_free_text
from hotwash.tables.writing import FORMULA

_SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
MISSING = frozenset(("na", "n/a", "nan", "-nan", "null", "<na>", "nat", *_SHEET_ERRORS))
"""In any case. `None` is not among them, since it is a common setting."""
_WORDS_TOO = ("nat", "Nat", "Nan", "Na")
_CODE = re.compile(r"[A-Z]{2,4}")
_UNTIDY = r"^$|^[\s'\x00\x{feff}]|[\s\x00]$|[^\x00-\x7f]"


def trimmed(text: pl.Series, missing: Collection[str] = ()) -> pl.Series:
    """Text without outer spaces, in one Unicode form, and null where it is blank."""
    if text.str.contains(_UNTIDY).any():
        text = (
            text.str.replace_all("[\u00a0\u202f]", " ")
            .str.replace_all(r"^[\s\x00\x{feff}]+|[\s\x00]+$", "")
            .str.replace(f"^'({FORMULA})", "$1")
            .str.normalize("NFC")
        )
        text = text.set((text == "").fill_null(False), None)
    return without(text, [word.strip().lower() for word in missing]) if missing else text


def without(text: pl.Series, lowered: Collection[str]) -> pl.Series:
    """Text with these words made blank, whatever their case."""
    found = text.str.to_lowercase().is_in(list(lowered)).fill_null(False)
    return text.set(found, None) if found.any() else text


def tidy_words(
    column: pl.Series, declared: ColumnType | None, keep_first: bool = False, blank: bool = True
) -> pl.Series:
    """Give each word of a category one spelling: its commonest, or else the first to appear."""
    if declared == "text":
        return column
    words = column.drop_nulls().unique(maintain_order=True)
    if declared is None and is_free_text(len(words), column.count()):
        return without(column, MISSING) if blank and _marks(words).any() else column
    changes: dict[str, str | None] = {}
    spellings: dict[str, list[str]] = {}
    for word in words:
        spellings.setdefault(fold_word(unicodedata.normalize("NFKC", word)), []).append(word)
    if len(spellings) < len(words) and recognised_role(column) != "id":
        counts = Counter({} if keep_first else dict(column.alias("").value_counts().rows()))
        for same in spellings.values():
            best = max(same, key=counts.__getitem__)
            changes |= {word: best for word in same if word != best}
    if blank:
        changes |= dict.fromkeys(_missing_among(words))
    return column.replace(changes) if changes else column


def _marks(words: pl.Series) -> pl.Series:
    return words.filter(words.str.len_bytes() <= 7).str.to_lowercase().is_in(list(MISSING))


def _missing_among(words: pl.Series) -> list[str]:
    """Among codes such as EU and APAC, `NA` is one more code."""
    marks = [word for word in words if word.lower() in MISSING and word not in _WORDS_TOO]
    others = [word for word in words if word not in marks]
    codes = bool(others) and all(_CODE.fullmatch(word) for word in others)
    return [word for word in marks if not (codes and word == "NA")]
