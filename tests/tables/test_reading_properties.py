import csv
import io
import json
from contextlib import suppress

import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from hotwash.errors import InvalidInput
from hotwash.schemas.columns import Form
from hotwash.schemas.datasets import StoredColumn
from hotwash.tables.description import describe
from hotwash.tables.kinds import DTYPES, as_kind
from hotwash.tables.plain_runs import plain_runs
from hotwash.tables.reading import read_bytes
from hotwash.tables.words import tidy_words
from hotwash.tables.writing import table_bytes

WORDS = ["None", "weak", "a, b", 'say "go"', "two\nlines", "强", "=1+1", "-x", "a;b", "@home"]
VALUES = [
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from(WORDS),
    st.booleans(),
    st.dates(),
    st.datetimes(),
]
FRAGMENTS = [
    *',,,,;;\t|"" #.-%()e\r',
    *["\n"] * 6,
    *("1", "0", "12", "234", "1.5", "007", "x", "y", "NA", "inf", "true", "Total", "é", "\0"),
    *("2024-01-31", "1/2/2024", "12:30:00", "km", "[s]", "1e999", "9" * 20, "{", "}", "[", "]"),
]
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(st.characters(), max_size=4),
    st.sampled_from([*FRAGMENTS, "\ud800", "'=x", " a", "2024-01-31T10:00:00+01:00"]),
)


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 8))
    columns = {"run": [f"r{row}" for row in range(rows)]}
    for at, values in enumerate(draw(st.lists(st.sampled_from(VALUES), min_size=1, max_size=5))):
        rest = st.lists(st.none() | values, min_size=rows - 1, max_size=rows - 1)
        columns[f"c{at}"] = draw(st.permutations([draw(values), *draw(rest)]))
    return pl.DataFrame(columns)


@given(tables(), st.sampled_from(["csv", "tsv", "parquet"]))
def test_what_is_written_is_read_back(frame, format):
    assert_frame_equal(read_bytes(table_bytes(frame, format), "t").frame, frame, check_exact=True)


@given(tables(), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_a_dialect_and_a_title_change_nothing(frame, separator, end, titled):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=end)
    writer.writerows([["Runs"], []] * titled + [frame.columns, *frame.rows()])
    assert_frame_equal(read_bytes(text.getvalue().encode(), "t").frame, frame, check_exact=True)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=6),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_grouped_digits_keep_their_value(cents, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    text = "k;x\n" + "".join(f"a;{cell}\n" for cell in cells)
    assert read_bytes(text.encode(), "t").frame["x"].to_list() == [n / 100 for n in cents]


def read_or_refuse(data):
    with suppress(InvalidInput):
        table = read_bytes(data, "t")
        assert json.loads(describe(table).model_dump_json())["rows"] == table.frame.height
        assert all(c.is_finite().all() for c in table.frame if c.dtype.is_float())


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join).map(str.encode) | st.binary())
def test_any_text_is_read_or_refused(data):
    read_or_refuse(data)


@given(st.lists(st.lists(SCALARS, min_size=2, max_size=2), max_size=6))
def test_any_cells_are_read_or_refused(rows):
    text = io.StringIO()
    csv.writer(text).writerows([["a", "b"], *rows])
    read_or_refuse(text.getvalue().encode(errors="replace"))


NESTED = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab0"), inner),
)


@given(st.lists(st.dictionaries(st.sampled_from(["a", "b", "", "a.b", "\ud800"]), NESTED)) | NESTED)
def test_any_json_is_read_or_refused(value):
    read_or_refuse(json.dumps(value).encode())


@given(tables(), st.booleans(), st.integers(4, 10**6), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_is_read_or_refused(frame, is_sheet, at, damage):
    file = io.BytesIO()
    frame.select("run").write_excel(file) if is_sheet else frame.write_parquet(file)
    data = file.getvalue()
    at %= len(data)
    read_or_refuse(data[:at] + damage + data[at + len(damage) :])


@given(st.sampled_from(list(DTYPES)), st.one_of(SCALARS, *VALUES), st.sampled_from(["csv", "json"]))
def test_the_short_cut_for_plain_runs_agrees_with_the_reader(kind, value, format):
    form = Form(kind=kind)
    stored = {"n": StoredColumn(form=Form(kind="integer")), "x": StoredColumn(form=form)}
    text = json.dumps([{"n": 1, "x": value}], default=str)
    body = (text if format == "json" else f"n,x\n1,{value}\n").encode(errors="replace")
    if runs := plain_runs(body, format, stored):
        quick = as_kind(pl.Series([runs[0]["x"]]), form)
        full = read_bytes(body, "t", format=format, stored=stored).frame["x"]
        assert quick.dtype == full.dtype
        if kind == "word":
            quick, full = tidy_words(quick, None), tidy_words(full, None)
        assert quick.to_list() == full.to_list()
