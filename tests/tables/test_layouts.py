import re
import shlex

import pytest

from hotwash.errors import InvalidInput
from tests.tables.saved import read, workbook

ROWS = [["plan", "sea"], ["hold", "calm"], ["flank", "rough"], ["hold", "rough"]]


def joined(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def refusal(content, **options):
    with pytest.raises(InvalidInput) as error:
        read(content, **options)
    return str(error.value)


@pytest.mark.parametrize(
    ("separator", "options"), [(" ", {}), (":", {}), ("~", {}), ("\t", {"separator": ";"})]
)
def test_the_separator_advised_for_one_column_of_text_reads_the_file(separator, options):
    text = joined(ROWS, separator)
    message = refusal(text, **options)
    assert "would be one column of text" in message
    (advised,) = shlex.split(re.search(r"--separator (\S+)", message)[1])
    assert read(text, separator=advised).frame.rows() == [*map(tuple, ROWS[1:])]


@pytest.mark.parametrize(
    "content",
    [
        "first plan sea\nhold fast calm\nflank rough\nhold on in rough\n",
        "<runs>\n<run speed='1'/>\n<run speed='2'/>\n</runs>\n",
        "run:\n  speed: 1.5\n  plan: hold\n",
        "log\n" + "".join(f"INFO finished with{' a' * (at % 3)} loss={at}\n" for at in range(99)),
        workbook(runs=((0, 0), [["speed,cost"], ["1.5,20"], ["2.5,31"]])),
    ],
    ids=["ragged", "XML", "YAML", "log", "sheet"],
)
def test_no_option_is_advised_for_text_that_none_would_split(content):
    message = refusal(content)
    assert "would be one column of text" in message
    assert "--" not in message


@pytest.mark.parametrize(
    "cells",
    [
        ["plan", "hold fast", "flank left"],
        ["plan", "hold at 3", "hold at 4"],
        ["note", '"slow, late"', '"fast, early"'],
        ["top speed", "12.5 km", "3 km"],
        ["start time", "2024-01-31 10:00:00", "2024-02-01 11:00:00"],
        ["took", "1:00:00", "30:00:00"],
    ],
)
def test_one_column_of_single_values_is_a_table(cells):
    assert read("\n".join(cells)).frame.shape == (2, 1)


def test_a_declared_type_keeps_one_column_whole():
    assert read(joined(ROWS, " "), types={"plan sea": "category"}).frame.shape == (3, 1)


@pytest.mark.parametrize("separator", ",;\t")
def test_lines_that_are_quoted_whole_are_split(separator):
    lines = joined(ROWS, separator).replace("flank", '""flank, left""').splitlines()
    table = read("".join(f'"{line}"\r\n' for line in lines))
    assert table.frame["plan"].to_list() == ["hold", "flank, left", "hold"]
    assert "quoted whole" in table.notes[0]


@pytest.mark.parametrize(
    "header", [["", "Run 1", "Run 2", "Run 3"], ["run", 1, 2, 3], ["name", "sim0", "sim1", "sim2"]]
)
def test_runs_in_columns_are_refused(header):
    rows = [header, ["speed", 1.5, 2.5, 3.5], ["plan", "a", "b", "a"], ["cost", 20, 31, 28]]
    for content in (joined(rows), workbook(runs=((0, 0), rows))):
        assert "has its runs in columns" in refusal(content)


@pytest.mark.parametrize("names", [["r1", "r2"], [1, 2]])
def test_runs_with_numbered_columns_are_kept(names):
    rows = [["run", 10, 20, 30], *([name, 0.5, 1.5, 2.5] for name in names)]
    assert read(joined(rows)).frame.shape == (2, 4)


@pytest.mark.parametrize(
    "text",
    [
        "plan,top,speed,cost\na,1.5,2\nb,2.5,3\nc,3.5,4\n",
        "speed range cost\n1.5 2.5 3\n2.5 4\n1.5 2.5 3\n",
        "plan,cost\na,1\nb,2,500\nc,3\n",
    ],
)
def test_no_option_is_advised_that_would_shift_a_rows_values(text):
    message = refusal(text)
    assert "the row has" in message
    assert "--" not in message
