import gzip
import io
import json
import re
import subprocess
import sys
import zipfile
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hotwash
from hotwash.errors import InvalidInput, TooLarge
from hotwash.schemas.columns import Form
from hotwash.schemas.datasets import StoredColumn
from hotwash.tables import files
from hotwash.tables.reading import load_table, read_bytes
from tests.tables.saved import column, read, workbook

HEADER = "id,jamming,range,decoys\n"
BODY = "007,None,1234.5,2\n008,weak,0.25,\n009,weak,-7.0,1200\n"
CLEAN = pl.DataFrame(
    {
        "id": ["007", "008", "009"],
        "jamming": ["None", "weak", "weak"],
        "range": [1234.5, 0.25, -7.0],
        "decoys": [2, None, 1200],
    }
)


TEXT = HEADER + BODY
ROWS = [CLEAN.columns, *CLEAN.rows()]
SAME = {
    "clean": TEXT,
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "aligned with spaces": TEXT.replace(",\n", ",NA\n").replace(",", "   "),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "mark": "\ufeff" + TEXT,
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 with no mark": TEXT.encode("utf-16-be"),
    "gzip": gzip.compress(TEXT.encode()),
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "thousands points": "id;jamming;range;decoys\n007;None;1.234,5;2\n008;weak;0,25;\n"
    "009;weak;-7;1.200\n",
    "thousands commas": TEXT.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "percentage": TEXT.replace("0.25", "25%").replace("1234.5", "123450%").replace("7.0", "700%"),
    "trailing separator": TEXT.replace("\n", ",\n"),
    "trailing separator in rows": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator in header": HEADER.replace("\n", ",\n") + BODY,
    "spaces": TEXT.replace(",", " , "),
    "quotes after spaces": TEXT.replace(",weak", ', "weak"'),
    "title": "Runs of 5 March\n\n" + TEXT,
    "padded title": "Runs,,,\nExported,today,,\n,,,\n" + TEXT,
    "group names": "Run,Factors,Factors,Factors\n" + TEXT,
    "comments": '# testbed 2, build 7, seed 3, 5" gun\n# ok\n' + TEXT + "# done\n",
    "many comments": "# setting = 1, 2\n" * 400 + TEXT.replace(",", ";"),
    "commented header": "# a note\n# " + TEXT,
    "separator line": "sep=;\n" + TEXT.replace(",", ";"),
    "empty rows": TEXT.replace("\n008", "\n\n,,,\n  \n008") + "\n\n",
    "empty columns": "".join(f",{line}\n" for line in TEXT.splitlines()),
    "joined files": TEXT.replace("\n009", f"\n\ufeff{HEADER}009"),
    "joined files with titles": "Runs\n" + TEXT.replace("\n009", f"\nRuns\n{HEADER}009"),
    "joined files with their own titles": "March\n"
    + TEXT.replace("\n009", f"\nApril\n\n{HEADER}009"),
    "units": HEADER + ",,[km],\n" + BODY,
    "totals": TEXT + "Total,,1227.75,1202\n",
    "footnote": TEXT + "\nMade by the testbed\n",
    "case": TEXT.replace("008,weak", "008,WEAK "),
    **{mark: TEXT.replace(",\n", f",{mark}\n") for mark in ("NA", "N/A", "NaN", "null", "#N/A")},
    "JSON": CLEAN.write_json(),
    "NDJSON": CLEAN.write_ndjson(),
    "JSON with NaN": json.dumps(CLEAN.to_dicts(), indent=1).replace("null", '"NaN"'),
    "wrapped JSON": json.dumps({"runs": CLEAN.to_dicts()}),
    "JSON columns": json.dumps(CLEAN.to_dict(as_series=False)),
    "JSON names and rows": json.dumps(
        {"columns": CLEAN.columns, "index": [0, 1, 2], "data": CLEAN.rows()}
    ),
    "sheet at B4": workbook(runs=((3, 1), ROWS)),
    "sheet with a title": workbook(notes=((0, 0), [["Read me"]]), runs=((0, 0), [["Runs"], *ROWS])),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_gives_the_clean_table(name):
    assert_frame_equal(read(SAME[name]).frame, CLEAN, check_exact=True)


MEASURES = "".join(f"a,{n}.5\n" for n in range(400))
VERSIONS = "k,x\na,1.1\nb,1.9\nc,1.10\n"
AMBIGUOUS = [
    ("x,y,x\n1,2,3\n", "line 1: columns 1 and 3 .* --number-repeats", {"number_repeats": True}),
    (f"T\n\nk,x\n{MEASURES}\nb,oops\n", "line 405, column 'x': 'oops'", {"missing": ["oops"]}),
    (f"k,x\n{MEASURES}b,oops\n", "--type x=category", {"types": {"x": "category"}}),
    (f'k,x\n"two\nlines",1.5\n{MEASURES}b,?!\n', "line 404, .* --missing", {"missing": "?!"}),
    ("k,x\na,01/02/2024\n", "line 2, column 'x': .* --date-order", {"date_order": "mdy"}),
    ("k,x\na,24/01/31\nb,24/02/15\n", "line 2, .* its year .* ymd", {"date_order": "dmy"}),
    ("k,x\na,24/01/31\n", "line 2, .* its year .* ymd", {"date_order": "ymd"}),
    (VERSIONS, "line 4, column 'x': '1.10' could be a version", {"types": {"x": "category"}}),
    (
        "k,x\n" + "a,1.1\nb,1.9\n" * 400 + "c,1.10",
        "line 802, .* x=number",
        {"types": {"x": "number"}},
    ),
    ("1,2,3\n2,0,5\n4,1,1\n", "line 1: values start", {"header_line": 1}),
    ("weak,1,2\nweak,2,7\nnone,3,4\n", "line 1: values start", {"header_line": 1}),
    ("a,0.5,\nb,1.5,7\nc,2.5,4\nd,1.0,9\n", "line 1: values start", {"header_line": 1}),
    ("a,0.5,NA\nb,1.5,7\nc,2.5,4\nd,1.0,9\n", "line 1: values start", {"header_line": 1}),
    ("k;x\na;12\nb;1,234\n", "line 3, column 'x': '1,234' .* --decimal", {"decimal": ","}),
    ("k,x,y\na,1,2\nb,3\n", "line 3: the row has 2 values .* --pad-rows", {"pad_rows": True}),
    ("1.5,2.5\n3.5,4.5\n", "line 1: values start .* --header-line", {"header_line": 1}),
    (workbook(a=((0, 0), ROWS), b=((0, 0), ROWS)), "'a' and 'b'; .* --sheet", {"sheet": "b"}),
]


@pytest.mark.parametrize(("content", "message", "options"), AMBIGUOUS, ids=range(len(AMBIGUOUS)))
def test_an_ambiguous_file_names_the_place_and_the_option_that_settles_it(
    content, message, options
):
    with pytest.raises(InvalidInput, match=f"^runs.csv.*{message}"):
        read(content)
    assert read(content, **options).frame.height


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("^a$,b\n1,2\n", "can't be named"),
        ('k,x\na,1\n"b,2\nc,3\n', "line 3: a quote opens"),
        ("k,x\na,1\nb,2,3\nc,3\n", "line 3: the row has 3"),
        ("Runs\nk,x\na,1\nb\nc,3\n", "line 4: the row has 1"),
        ("Runs\nk,x\na,1\nc,3\nb\n", "line 5: the row has 1"),
        ("k,x\n1,强\n2,强".encode()[:-1], "line 3: this is not"),
        ("k,x\na,1\nx,k\n2,b\n", "line 3: the header comes again"),
        ("k,x\na,10%\nb,20%\nc,30.5\nd,40.5%\n", "line 4, column 'x'"),
        ("k,x\na,1.5 km\nb,2.5 km\nc,300 m\n", "line 4, column 'x'"),
        ("k,x\na,31/01/2024\nb,01/31/2024\nc,30/01/2024\n", "line 3, column 'x'"),
        ('[{"x": 1},\n{"x": 2, "x": 3}]', "line 2: the key 'x' appears twice"),
        ('[{"x": 1}', "never closes"),
        (gzip.compress(TEXT.encode())[:-9], "cut short"),
        (b"PAR1\0\0", "damaged"),
        (b"PK\x03\x04", "not a readable workbook"),
        (bytes(range(256)) * 4, "not a table"),
    ],
)
def test_a_broken_file_is_refused(content, message):
    with pytest.raises(InvalidInput, match=message):
        read(content)


def test_what_was_left_out_is_reported():
    table = read(
        "Runs\n" + TEXT.replace("\n009", f"\n\n{HEADER}009").replace("\n", ",\n") + "# end"
    )
    assert {rows.reason: rows.count for rows in table.rows_left_out} == {
        "they are above the header": 1,
        "they are empty": 1,
        "they are comments or titles": 1,
        "they repeat the header": 1,
    }
    assert [left.name for left in table.columns_left_out] == ["column 5"]


@pytest.mark.parametrize(
    "text",
    [
        "jamming,x\nweak,1\nnone,2\ntotal,9\n",
        "jamming,x\nweak,1\nnone,2\ntotal,0\n",
        "rating,x\ngood,5\npoor,5\naverage,5\n",
        "id,x,\nr1,NA,a\nr2,1,b\nr3,3,c\n",
        "a,b\nfast,far\n3,4\n5,6\n",
        ",doors\nr1,5more\nr2,2\nr3,3\n",
        "colour,x\n#f00,1\n#0f0,2\n#00f,3\n",
    ],
)
def test_a_run_that_resembles_a_header_a_comment_or_a_total_is_kept(text):
    assert read(text).frame.height == 3


@pytest.mark.parametrize(
    "text",
    [
        "site,2021,2022\na,5,7\nb,6,9\n",
        "0,1,2\n0.5,1.25,2.0\n0.25,1.5,2.5\n",
        ",0,1\n0,1,2\n1,0,1\n",
        ",0\n0,1\n1,0\n",
        "0,1,2,3\n5,80,2,41\n17,3,99,0\n",
        "country,2019,2020,2021\na,1500,1720,2810\nb,2300,1900,2050\n",
        "0,1,2,3,4\n1,0,3,2,2\n0,1,1,4,3\n",
    ],
)
def test_numbers_that_are_unlike_a_run_are_names(text):
    assert read(text).frame.height == 2


def test_a_run_that_holds_a_sheets_numbered_names_is_kept():
    rows = [[0, 1, 2], [5, 7, 9], [0, 1, 2], [2, 0, 1]]
    assert read(workbook(a=((0, 0), rows))).frame.rows() == [*map(tuple, rows[1:])]


@pytest.mark.parametrize("name", ["version", "Radar Version", "scenario", "case_id"])
def test_versions_and_ids_keep_their_last_zero(name):
    cells = ["1.1"] * 400 + ["1.10"]
    assert read(f"x,{name}\n" + "".join(f"1,{c}\n" for c in cells)).frame[name].to_list() == cells
    assert read(f"x,{name}\n1,2.50\n2,3.25\n").frame[name].to_list() == [2.5, 3.25]


def test_a_dataframes_versions_stay_words():
    cells = ["1.1", "1.9", "1.10", "NA"]
    assert hotwash.read_table(pl.DataFrame({"x": cells}))["x"].to_list() == [*cells[:3], None]


def test_another_column_settles_a_lone_short_date():
    assert read("a,b\n30/01/2024,31/01/24\n").frame["b"][0] == date(2024, 1, 31)


def test_a_run_that_is_all_na_is_no_empty_line():
    frame = read("x,y\n1.5,2\nNA,NA\n\n2.5,NA\n").frame
    assert frame.rows() == [(1.5, 2), (None, None), (2.5, None)]


def test_a_long_column_of_few_words_is_tidied_as_a_short_one_is():
    cells = ["e\u0301 ", "é", "\u00a0", "'=x"]
    assert column(*cells * 600) == column(*cells) * 600 == ["é", "é", None, "=x"] * 600


def test_a_sheet_keeps_every_digit_and_names_the_row_at_fault():
    rows = [["x", "day"], [1e-12, date(2024, 1, 2)], [0.123456789012345, None], ["NA", None]]
    assert read(workbook(a=((0, 0), rows))).frame.rows() == [
        (1e-12, date(2024, 1, 2)),
        (0.123456789012345, None),
        (None, None),
    ]
    with pytest.raises(InvalidInput, match="row 7, column 'x': 'oops'"):
        read(workbook(a=((2, 1), [*rows, ["oops", None]])))


def test_a_sheets_own_numbers_are_never_taken_for_thousands():
    rows = [["x", "y"], [1.234, "2,5"], [2.125, "3,5"]]
    assert read(workbook(a=((0, 0), rows))).frame.rows() == [(1.234, 2.5), (2.125, 3.5)]


def test_a_sheets_numbers_and_text_share_a_column():
    rows = [["x", "y", "z"], [1.234, 2.125, 1.125], ["2,5", "1.000", "-"], [0.5, 7, 3]]
    frame = read(workbook(a=((0, 0), rows)), missing="-").frame
    assert frame.rows() == [(1.234, 2.125, 1.125), (2.5, 1000, None), (0.5, 7, 3)]


@pytest.mark.parametrize("title", ["Runs\n", "Runs\n\n", "Runs,\n,\n", "Runs\nMarch\n\n"])
def test_a_title_is_no_header_above_a_mostly_blank_column(title):
    frame = read(title + "run,x\na,7\n" + "b,\n" * 9).frame
    assert frame.columns == ["run", "x"]
    assert frame["x"].to_list() == [7] + [None] * 9


@pytest.mark.parametrize("mark", "/-.")
def test_dates_may_start_with_a_short_year(mark):
    cells = [text.replace("/", mark) for text in ("24/01/31", "24/02/15")]
    assert column(*cells, date_order="ymd") == [date(2024, 1, 31), date(2024, 2, 15)]


def test_a_later_push_follows_stored_spellings_unless_its_separator_casts_doubt():
    stored = {
        "day": StoredColumn(form=Form(kind="date", date_order="ymd")),
        "x": StoredColumn(form=Form(kind="float", decimal=".")),
    }
    frame = read_bytes(b'day,x\n24/02/16,"1,234"\n', "t", stored=stored).frame
    assert frame.rows() == [(date(2024, 2, 16), 1234)]
    with pytest.raises(InvalidInput, match="--decimal"):
        read_bytes(b"day;x\n24/02/16;1,234\n", "t", stored=stored)


def test_nested_objects_become_columns():
    frame = read('{"radar": {"range": 9}, "tags": [1]}\n{"radar": {"range": 8.5}}').frame
    assert frame.to_dict(as_series=False) == {"radar.range": [9, 8.5], "tags": ["[1]", None]}


def test_limits_refuse_quickly(monkeypatch):
    far = workbook(a=((0, 0), ROWS))
    stray = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(far)) as old, zipfile.ZipFile(stray, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb'ref="A1:D4"', b'ref="A1:XFD1048576"', old.read(name)))
    monkeypatch.setattr(files, "MOST_BYTES", 2**20)
    for content in (
        ",".join(f"c{n}" for n in range(5001)) + "\n" + "1," * 5000 + "1\n",
        json.dumps([{f"c{n}": 1} for n in range(5001)]),
        '{"a":' * 9 + "1" + "}" * 9,
        '{"a":' + "[" * 100_000,
        gzip.compress(b"x\n" + b"1\n" * 2**20),
        stray.getvalue(),
        "," * 2**24,
        ",".join(f"c{n}" for n in range(99)) + "\n" + "1," * 98 + "1" + "\n" * 2**22,
    ):
        with pytest.raises(TooLarge):
            read(content)


def test_a_dataframe_keeps_its_types_and_its_blanks_become_null():
    frame = pd.DataFrame(
        {
            0: [1.5, np.nan],
            "count": pd.array([1, None], dtype="Int64"),
            "level": pd.Categorical([2, 3]),
            "code": ["1", "2"],
            "failed": ["1.5", "NA"],
            "at": pd.to_datetime(["2024-01-01 01:00+01:00", None]),
            "took": pd.to_timedelta([1.5, None], unit="s"),
        }
    )
    assert hotwash.read_table(frame).to_dict(as_series=False) == {
        "0": [1.5, None],
        "count": [1, None],
        "level": ["2", "3"],
        "code": ["1", "2"],
        "failed": [1.5, None],
        "at": [datetime(2024, 1, 1), None],
        "took": [1.5, None],
    }
    table = load_table(pl.DataFrame({"a": pl.Series(["x"], dtype=pl.Enum(["x"])), "b": [[1]]}))
    assert table.frame.schema == {"a": pl.String}
    assert [left.name for left in table.columns_left_out] == ["b"]


def test_pandas_needs_no_pyarrow():
    script = (
        "import sys; sys.modules['pyarrow'] = None; import pandas, hotwash;"
        "print(hotwash.read_table(pandas.DataFrame({'a': ['x', None], 'b': [1, 2]})).rows())"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == (
        b"[('x', 1), (None, 2)]"
    )


def test_what_is_no_table_gets_one_sentence(tmp_path):
    for source in (tmp_path / "absent.csv", tmp_path, 7):
        with pytest.raises(InvalidInput):
            hotwash.read_table(source)
