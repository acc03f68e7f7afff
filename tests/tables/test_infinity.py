import json
import warnings
from math import inf

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hotwash
from hotwash.errors import InvalidInput
from hotwash.schemas.columns import Form
from hotwash.schemas.reading import ReadOptions
from hotwash.tables.description import describe
from hotwash.tables.factors import read_factors
from hotwash.tables.inference import declared_form
from hotwash.tables.reading import load_table
from tests.tables.saved import column, read, workbook

RUNS = {"ratio": [inf, 0.5, -inf, 2.5], "size": [1, 2, 3, 4], "time": [1.5, None, 3.5, inf]}
BLANKED = pl.DataFrame(RUNS | {"ratio": [None, 0.5, None, 2.5], "time": [1.5, None, 3.5, None]})
NOTE = "Read infinite values as blanks: 2 in 'ratio', 1 in 'time'."
TEXT = pl.DataFrame(RUNS).write_csv()
ROWS = [list(RUNS), ["inf", 1, 1.5], [0.5, 2], ["-inf", 3, 3.5], [2.5, 4, "inf"]]

READERS = {
    "Python": lambda: read(TEXT),
    "R": lambda: read(TEXT.replace("inf", "Inf").replace(",\n", ",NA\n")),
    "Java": lambda: read(TEXT.replace("inf", "Infinity")),
    "decimal commas": lambda: read(TEXT.replace(",", ";").replace(".", ",")),
    "JSON": lambda: read(json.dumps(pl.DataFrame(RUNS).to_dicts())),
    "xlsx": lambda: read(workbook(runs=((0, 0), ROWS))),
    "Parquet": lambda: read(pd.DataFrame(RUNS).to_parquet()),
    "polars": lambda: load_table(pl.DataFrame(RUNS)),
    "pandas": lambda: load_table(pd.DataFrame(RUNS)),
}


@pytest.mark.parametrize("source", READERS)
def test_infinite_values_are_blank_and_one_note_counts_them(source):
    table = READERS[source]()
    assert_frame_equal(table.frame, BLANKED)
    assert describe(table).notes == [NOTE]


def test_the_callers_dataframe_keeps_its_infinite_values():
    frame = pl.DataFrame(RUNS)
    load_table(frame)
    assert frame.to_dict(as_series=False) == RUNS


def test_whole_numbers_beside_infinity_stay_exact():
    assert column(2**53 + 1, "inf", 4) == [2**53 + 1, None, 4]


def test_inf_among_words_is_a_word():
    table = read("unit,size\ninf,1\narmour,2\ninf,3\n")
    assert (table.frame["unit"].to_list(), table.notes) == (["inf", "armour", "inf"], [])


def test_the_note_sums_up_a_wide_tables_last_columns():
    [note] = load_table(pl.DataFrame({f"x{at}": [inf, 1.0, inf] for at in range(50)})).notes
    assert note.endswith("2 in 'x19', 60 in 30 other columns.")


def test_read_table_warns_unless_blanks_were_asked_for():
    with pytest.warns(UserWarning, match=NOTE):
        assert_frame_equal(hotwash.read_table(pl.DataFrame(RUNS)), BLANKED)
    with warnings.catch_warnings(action="error"):
        assert_frame_equal(hotwash.read_table(pl.DataFrame(RUNS), missing="inf"), BLANKED)


def test_a_table_of_factors_refuses_infinity():
    factors = pl.DataFrame({"name": ["speed"], "low": [0], "high": [9], "step": [inf]})
    with pytest.raises(InvalidInput, match="column 'step': inf is infinite"):
        read_factors(factors, ReadOptions())


def test_declaring_stored_words_to_be_numbers_loses_no_infinite_one():
    with pytest.raises(InvalidInput, match="'inf' is infinite; withdraw"):
        declared_form(pl.Series("x", ["1.5", "inf"]), Form(kind="word"), "number")
