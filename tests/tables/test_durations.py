import io
from datetime import date, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import hotwash
from hotwash.errors import InvalidInput
from hotwash.schemas.columns import Form
from hotwash.schemas.datasets import Declaration, PushOptions, StoredColumn
from hotwash.store import datasets
from hotwash.store.datasets import corrections
from hotwash.store.datasets.batches import Push
from hotwash.store.datasets.pushing import add_runs
from hotwash.tables.inference import declared_form
from hotwash.tables.kinds import as_kind
from hotwash.tables.reading import read_bytes
from tests.tables.saved import column, read

CLOCK = {"x": StoredColumn(form=Form(kind="clock"))}


def sheet(days, number_format, corner=(0, 0), **settings):
    file = io.BytesIO()
    top, left = corner
    with xlsxwriter.Workbook(file, settings) as book:
        runs = book.add_worksheet()
        runs.write_row(top, left, ["speed", "x"])
        runs.write_column(top + 1, left, [0.5 + at for at in range(len(days))])
        runs.write_column(top + 1, left + 1, days, book.add_format({"num_format": number_format}))
    return file.getvalue()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["00:00:00", "0:01:07", "NA"], [0, 67, None]),
        (["23:59:59", "24:00:00", "130:00:01"], [86_399, 86_400, 468_001]),
        (["0:00:01.25", "0:00:02,5", "-0:01:00"], [1.25, 2.5, -60]),
        (["1:10", "1:20"], ["1:10", "1:20"]),
        (["01:00:00"] * 500 + ["1:30 PM"] * 2, [time(1)] * 500 + [time(13, 30)] * 2),
    ],
)
def test_durations_are_seconds(cells, expected):
    assert column(*cells) == expected


@pytest.mark.parametrize("kind", [timedelta, pd.Timedelta])
def test_what_python_and_pandas_write_is_read_to_the_microsecond(kind):
    microseconds = np.random.default_rng(0).integers(-(10**11), 10**12, 300).tolist()
    cells = [kind(microseconds=count) for count in microseconds]
    assert column(*cells) == [count / 10**6 for count in microseconds]


def test_the_unit_is_reported_and_a_type_keeps_times_of_day():
    assert read("k,x\na,14:30:00\n").units == {"x": "s"}
    assert column("14:30:00", types={"x": "time"}) == [time(14, 30)]


def test_a_dataframes_times_of_day_are_seconds_only_on_request():
    frame = pl.DataFrame({"x": [time(0, 1, 7)]})
    assert hotwash.read_table(frame)["x"][0] == time(0, 1, 7)
    assert hotwash.read_table(frame, types={"x": "number"})["x"][0] == 67


def test_a_word_among_durations_is_named_with_the_option_that_reads_it():
    cells = ["30:00:00", "never", "31:00:00"]
    with pytest.raises(InvalidInput, match=r"line 3.*'never' is not a duration.*--missing"):
        column(*cells)
    assert column(*cells, missing="never") == [108_000, None, 111_600]


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize(
    ("number_format", "days"),
    [
        ("[h]:mm:ss", [0.01, 0.5, 1, 1.25, 59.5, 60.5, 61.5]),
        ("[h]:mm:ss", [1, 2, 3]),
        ("[h]:mm:ss", [0.5, 400.25]),
        ("[mm]:ss", [-0.25, 0, 2]),
        ("h:mm:ss", [0, 0.25, 1.5]),
        ("mm:ss.0", [1.5 / 86_400, 2.25 / 86_400]),
    ],
)
def test_a_sheets_durations_are_seconds(number_format, days, date_1904):
    content = sheet([*days, "NA"], number_format, corner=(2, 1), date_1904=date_1904)
    *seconds, blank = read(content).frame["x"]
    assert seconds == pytest.approx([86_400 * day for day in days])
    assert blank is None


def test_a_sheets_early_dates_stay_dates():
    days = [date(1900, 6, 1), date(1903, 12, 17)]
    assert read(sheet(days, "yyyy-mm-dd")).frame["x"].to_list() == days
    assert read(sheet(days[:1], "yyyy-mm-dd")).frame["x"].to_list() == days[:1]


@pytest.mark.parametrize("content", [b"speed,x\n0.5,06:00:00\n", sheet([0.25], "h:mm:ss")])
def test_a_dataset_that_holds_times_of_day_goes_on_taking_them(content):
    table = read_bytes(content, "The push", stored=CLOCK)
    assert table.frame["x"].to_list() == [time(6)]
    assert table.forms["x"] == CLOCK["x"].form


def test_stored_times_of_day_become_seconds_when_they_are_declared_numbers():
    push = b"speed,x\n0.5,25:00:00\n"
    with pytest.raises(InvalidInput, match="declare --type x=number"):
        read_bytes(push, "The push", stored=CLOCK)
    held = pl.Series("x", [time(0, 1, 7), None, time(1, 0, 0, 500_000)])
    form = declared_form(held, CLOCK["x"].form, "number")
    assert as_kind(held, form).to_list() == [67, None, 3600.5]
    stored = {"x": StoredColumn(form=form, type="number")}
    assert read_bytes(push, "The push", stored=stored).frame["x"].to_list() == [90_000]


def test_a_dataset_with_times_of_day_takes_pushes_before_and_after_it_is_converted(db):
    def push(cell):
        add_runs(db, "d", Push(f"k,x\na,{cell}\n".encode(), "testbed", "csv", PushOptions(), None))
        return datasets.load(db, datasets.snapshot(db, "d")).frame["x"].to_list()

    push("1:00 AM")
    assert push("02:00:00") == [time(1), time(2)]
    corrections.declare(db, "d", Declaration(types={"x": "number"}))
    assert push("25:00:00.5") == [3600, 7200, 90_000.5]
