"""The column that an analysis explains."""

import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.base import Label
from hotwash.tables.table import Table
from hotwash.tables.words import numbered

MOST_CLASSES = 100
_MANY_UNLABELED = 20


def check_target(table: Table, name: str, wanted: str) -> None:
    """Refuse a target that is not of the type that `Needs.target_type` names."""
    values, kind = table.column(name).drop_nulls(), table.type_of(name)
    if values.is_empty():
        raise InvalidInput(f"The target {name!r} is blank in every row; choose another column.")
    if wanted == "class":
        distinct = values.n_unique()
        measured = values.dtype.is_float() and distinct > 10 and (values != values.round()).any()
        if distinct > MOST_CLASSES or measured or kind == "time":
            raise InvalidInput(
                f"The target {name!r} has {distinct} different values; choose a column that holds "
                "a few classes, or use train for a continuous number."
            )
    elif kind != "number" and not (wanted == "number or yes/no" and values.n_unique() <= 2):
        text = values.cast(pl.String)
        words = text.filter(text.cast(pl.Float64, strict=False).is_null())
        examples = listed((words if len(words) else text).unique(maintain_order=True).head(3))
        fix = (
            "if they mark missing numbers, name them with --missing"
            if 0 < len(words) < len(text)
            else "choose a column of numbers, or use classify for classes"
        )
        raise InvalidInput(f"The target {name!r} holds words such as {examples}; {fix}.")


def class_codes(column: pl.Series) -> tuple[list[Label], IntArray]:
    """A column's sorted classes, and each row's position among them. A blank is -1."""
    return numbered(column)


def filled_with(table: Table, name: str) -> list[str]:
    """The columns that came with a target's labels, such as an expert's reason or score.

    They are filled for most labeled rows and blank for all others, so a model that leans on them
    has nothing to go on where it is needed.
    """
    labeled = table.column(name).is_not_null()
    if not labeled.any() or (~labeled).sum() < _MANY_UNLABELED:
        return []
    return [
        column.name
        for column in table.frame.drop(name)
        if labeled.sum() <= 2 * column.count() and column.count() == column.filter(labeled).count()
    ]
