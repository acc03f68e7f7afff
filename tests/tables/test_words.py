from datetime import date

import polars as pl
import pytest

from hotwash.tables.words import numbered


@pytest.mark.parametrize(
    "values",
    [["é", "B", "a"], [3, -1, 2**62], [0.5, -2.0], [True, False], [date(2024, 1, 2)], []],
)
def test_values_are_numbered_in_sorted_order_and_a_blank_is_minus_one(values):
    cells = [*values, None, *values]
    found, places = numbered(pl.Series(cells))
    assert found == sorted(values)
    assert places.tolist() == [-1 if cell is None else found.index(cell) for cell in cells]
