"""What Dakota, R and NumPy write."""

import io

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hotwash.errors import InvalidInput
from hotwash.schemas.datasets import StoredColumn
from hotwash.tables.reading import read_bytes
from hotwash.tables.roles import recognised_role
from tests.tables.saved import read

SIZES = [(rows, width) for rows in (1, 2, 30, 350) for width in (1, 2, 3, 5)]


def runs(seed, rows, width, words=("hold", "flank")):
    random = np.random.default_rng(seed)
    columns = {
        "depth": random.integers(1, 10**5, rows) / 1000 + 0.0005,
        "boats": random.integers(2, 9, rows),
        "drift": random.normal(size=rows) * 1e-7,
        "plan": random.choice(words, rows),
        "sea": random.choice(words, rows),
    }
    return pl.DataFrame(columns).select(*random.permutation([*columns])[:width])


def write_table(frame, names, sep=" ", dec=".", na="NA"):
    def cell(value):
        if isinstance(value, str):
            return '"' + value.replace('"', '\\"') + '"'
        return na if value is None else str(value).replace(".", dec)

    rows = frame.rows() if names is None else frame.select(names, pl.all()).rows()
    return "".join(sep.join(map(cell, row)) + "\n" for row in [frame.columns, *rows])


def savetxt(values, **settings):
    text = io.StringIO()
    np.savetxt(text, values, **settings)
    return text.getvalue()


@pytest.mark.parametrize("align", [str.ljust, str.rjust])
@pytest.mark.parametrize("leading", [["eval_id", "interface"], ["eval_id"]])
def test_dakotas_tabular_file_keeps_its_names(leading, align):
    for seed, (rows, width) in enumerate(SIZES):
        annotations = pl.DataFrame({"eval_id": range(1, rows + 1), "interface": "NO_ID"})
        frame = annotations.select(leading).hstack(runs(seed, rows, width))
        frame = frame.with_columns(obj_fn=0.25).rename({"eval_id": "%eval_id"})
        text = "".join(
            f"{first!s:8} " + "".join(align(str(cell), 14) + " " for cell in rest) + "\n"
            for first, *rest in [frame.columns, *frame.rows()]
        )
        assert_frame_equal(read(text).frame, frame)
        assert recognised_role(read(text).frame["%eval_id"]) == "id"


def test_dakotas_lone_percent_sign_is_no_name():
    frame = read("%     x1    obj_fn \n   0.5   2.25 \n   1.5   nan \n").frame
    assert frame.to_dict(as_series=False) == {"x1": [0.5, 1.5], "obj_fn": [2.25, None]}


@pytest.mark.parametrize("settings", [{}, {"dec": ","}, {"sep": "\t"}, {"sep": ","}], ids=str)
@pytest.mark.parametrize("stem", ["", "trial "])
def test_rs_row_names_become_an_id(stem, settings):
    for seed, (rows, width) in enumerate(SIZES):
        if width == 1 and "sep" in settings:
            continue
        frame = runs(seed, rows, width, ["hold fast", 'say "go" now', "a,b"])
        names = pl.Series("unnamed_0", [f"{stem}{at + 1}" for at in range(rows)])
        found = read(write_table(frame, names, **settings)).frame
        assert_frame_equal(found.drop("unnamed_0"), frame)
        assert found["unnamed_0"].cast(pl.String).equals(names)
        assert recognised_role(found["unnamed_0"]) == "id"


def test_rs_table_needs_no_row_names():
    for seed, (rows, width) in enumerate(SIZES):
        frame = runs(seed, rows, max(width, 2), ["hold fast", 'say "go" now'])
        assert_frame_equal(read(write_table(frame, None)).frame, frame)


@pytest.mark.parametrize("separator", " \t,")
def test_rs_table_needs_no_quotes(separator):
    frame = runs(0, 30, 5)
    names = pl.Series("row", range(1, 31))
    text = write_table(frame, names, separator).replace('"', "")
    assert_frame_equal(read(text).frame.drop("unnamed_0"), frame)


@pytest.mark.parametrize("separator", " \t,")
@pytest.mark.parametrize("na", ["NA", ""])
def test_rs_blanks_keep_their_places(na, separator):
    frame = pl.DataFrame({"x": [None, 1.5, None], "k": ["a  b", None, None], "y": [1, None, 3]})
    text = write_table(frame, pl.Series("row", ["1", "2", "3"]), separator, na=na)
    assert_frame_equal(read(text).frame.drop("unnamed_0"), frame)


def test_the_names_of_resampled_rows_are_no_numbers():
    names = pl.Series("row", ["7", *(f"7.{copy}" for copy in range(1, 12))])
    found = read(write_table(runs(0, 12, 3), names)).frame["unnamed_0"]
    assert found.equals(names)
    assert recognised_role(found) == "id"


@pytest.mark.parametrize(
    "text",
    ['"k","x"\n"a",1,\n"b",2,\n', '"Runs"\n"k","x"\n"a",1\n"b",2\n', '"k","x"\n"C:\\",1\n"b",2\n'],
)
def test_other_quoted_files_get_no_row_names(text):
    assert read(text).frame["x"].to_list() == [1, 2]


@pytest.mark.parametrize("delimiter", " ,\t")
@pytest.mark.parametrize(
    "header",
    [
        " ".join,
        ",".join,
        ", ".join,
        "\t".join,
        lambda names: "Made by the testbed on its second day\n" + " ".join(names),
    ],
)
@pytest.mark.parametrize("fmt", ["%.18e", "%12.6f", "%d"])
def test_savetxts_names_need_not_be_parted_as_its_values_are(fmt, header, delimiter):
    for seed, (rows, width) in enumerate(SIZES):
        random = np.random.default_rng(seed)
        values = random.integers(-999, 999, (rows, width))
        names = [str(name) for name in random.permutation(["t", "x1", "cost", "v", "hits"])[:width]]
        text = savetxt(values, fmt=fmt, delimiter=delimiter, header=header(names), footer="the end")
        frame = read(text).frame
        assert (frame.columns, frame.rows()) == (names, [*map(tuple, values)]), text[:200]


@pytest.mark.parametrize(
    ("header", "comments"),
    [
        ("speed cost", "#"),
        ("speed cost", "% "),
        ("speed cost", ""),
        ("speed,cost", ""),
        ("speed, cost", ""),
        ("speed cost\nm/s USD", "# "),
        ("speed cost\n----- ----", "# "),
    ],
)
def test_savetxts_other_headers(header, comments):
    values = [[0.5, np.nan], [1.5, 2.0], [np.nan, 3.0]]
    frame = read(savetxt(values, header=header, comments=comments)).frame
    assert frame.to_dict(as_series=False) == {"speed": [0.5, 1.5, None], "cost": [None, 2, 3]}


@pytest.mark.parametrize("options", [{"pad_rows": True}, {"header_line": 1}, {"separator": " "}])
def test_no_option_shifts_savetxts_names(options):
    text = savetxt(np.eye(2), header="top speed, cost")
    assert read(text, **options).frame.columns == ["top speed", "cost"]


@pytest.mark.parametrize("header", ["top speed range cost", "speed cost", ""])
def test_names_that_do_not_fit_are_refused_with_no_option_to_try(header):
    with pytest.raises(InvalidInput, match=r"^runs.csv, line 1: ") as refusal:
        read(savetxt(np.random.default_rng(0).random((5, 3)), header=header))
    assert "--" not in str(refusal.value)


def test_a_comment_does_not_displace_numbered_names():
    assert read("# losses by year\n2020,2021,2022\n5,1,7\n").frame.columns[0] == "2020"


def test_a_datasets_name_keeps_its_hash():
    table = read_bytes(b"#run x\n1 2.5\n", "The push", stored={"#run": StoredColumn()})
    assert table.frame.columns == ["#run", "x"]
