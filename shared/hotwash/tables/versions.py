"""Versions and ids with a point in them, where 1.10 comes after 1.9 and is not 1.1."""

import re

import polars as pl

from hotwash.tables.names import snake_case

_NAME = re.compile(
    r"(\w+_)?(version|ver|build|revision|firmware|id|scenario)(_?(no|nr|number))?|\w*(版本|编号)号?"
)
SHAPE = r"[0-9]+\.(?:0|[1-9][0-9]*)"


def is_named(name: str) -> bool:
    """Whether a column's name says that it identifies something."""
    return bool(_NAME.fullmatch(snake_case(name)))


def keeps_its_zeros(text: pl.Series) -> bool:
    """Whether a fraction ends in a zero that no number format explains, as 1.10 beside 1.9 does."""
    if not text.str.contains(r"^\d+\.\d*[1-9]0+$").any():
        return False
    fractions = text.drop_nulls().str.replace(r"^[^.]*", "")
    return fractions.str.len_bytes().n_unique() > 1


def tenth_version(text: pl.Series) -> int | None:
    """The row of a 1.10, in a column that also has 1.1 and 1.9, and nothing like 1.05."""
    tenths = text.filter(text.str.ends_with(".10"))
    if tenths.is_empty() or not text.str.contains(f"^{SHAPE}$").all():
        return None
    cells = set(text.unique())
    found = (cell for cell in tenths.unique().sort() if {cell[:-1], cell[:-2] + "9"} <= cells)
    return next(map(text.index_of, found), None)
