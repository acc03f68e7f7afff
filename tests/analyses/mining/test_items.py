import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotwash.analyses.mining.items import Discretiser, min_count_for
from hotwash.progress import silent
from hotwash.tables.table import Table


def items(values, split="median", cuts=(), units=None):
    table = Table(pl.DataFrame({"x": values}), units=units or {})
    found = Discretiser(table, split, {"x": cuts} if cuts else {}).items(["x"], [], 1e-4, silent)
    return dict(zip(found.texts, found.counts.tolist(), strict=True))


def test_an_outlier_moves_the_midrange_but_not_the_median():
    values = [1, 2, 3, 4, 5, 999]
    assert items(values) == {"x <= 3": 3, "x > 3": 3}
    assert items(values, "midrange") == {"x <= 500": 5, "x > 500": 1}


def test_thirds_and_given_cuts_make_ranges_in_the_columns_units():
    assert items(range(1, 10), "thirds") == {"x <= 3": 3, "3 < x <= 6": 3, "x > 6": 3}
    assert items([5, 50, 500], cuts=[120], units={"x": "km"}) == {"x <= 120 km": 2, "x > 120 km": 1}


def test_a_median_at_the_maximum_still_parts_the_rows():
    assert items([1, 2, 9, 9, 9, 9]) == {"x <= 2": 2, "x > 2": 4}


def test_words_two_valued_numbers_and_blanks_are_items_as_they_are():
    assert items(["a", "b", "b", None]) == {"x = a": 1, "x = b": 2, "x is blank": 1}
    assert items([0, 1, 1, None]) == {"x = 0": 1, "x = 1": 2, "x is blank": 1}


@given(
    st.lists(st.floats(-1e30, 1e30), min_size=3, max_size=30, unique=True),
    st.sampled_from(["median", "midrange"]),
)
def test_a_printed_cut_selects_exactly_the_counted_rows(values, split):
    for text, count in items(values, split).items():
        _, sign, cut = text.split()
        assert count == sum((value > float(cut)) == (sign == ">") for value in values)


@pytest.mark.parametrize("rows", [7, 100, 3000])
def test_a_count_exactly_at_the_support_is_enough(rows):
    assert [min_count_for(count / rows, rows) for count in np.arange(1, rows)] == [*range(1, rows)]
