from datetime import date, datetime, time

import pytest

from tests.tables.saved import column, read


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["25.7%", "100 %", "-3%"], [0.257, 1.0, -0.03]),
        (["(7)", "8-", "−9", "１２"], [-7, -8, -9, 12]),
        (["$1,200", "$30", "-$4"], [1200, 30, -4]),
        (["12.5 km", "3 km"], [12.5, 3.0]),
        (["1 234,5", "12,25"], [1234.5, 12.25]),
        (["1.5D+03", "2.5D-01"], [1500.0, 0.25]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["2", "3", "4", "5more"], ["2", "3", "4", "5more"]),
        (["2", "3", "4"] * 40 + ["5+"], ["2", "3", "4"] * 40 + ["5+"]),
        (["None", "1", "2"] * 3, ["None", "1", "2"] * 3),
        (["0.5", "1.0", "auto"] * 3, ["0.5", "1.0", "auto"] * 3),
        (["4G", "5G"], ["4G", "5G"]),
        (["1.1", "1.10", "1.25"], [1.1, 1.1, 1.25]),
        (["1.1", "1.9", "1.10", "1.05"], [1.1, 1.9, 1.1, 1.05]),
        (["0:30 AM", "0:30 PM", "13:30 PM"], [time(0, 30), time(12, 30), time(13, 30)]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["18446744073709551615", "1"], ["18446744073709551615", "1"]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["NA", "EU", "APAC"], ["NA", "EU", "APAC"]),
        (["good", "NA", "bad"], ["good", None, "bad"]),
        (["Weak", "weak", " weak", "WEAK"], ["weak"] * 4),
        (["01:02:03", "1:30 PM"], [time(1, 2, 3), time(13, 30)]),
    ],
)
def test_cells_are_read_as_they_are_meant(cells, expected):
    assert column(*cells) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31 Jan 2024"),
        *("31-Jan-24", "January 31st, 2024", "2024年1月31日", "31.01.24"),
        *("Wed, 31 Jan 2024", "Wednesday January 31, 2024"),
    ],
)
def test_the_usual_spellings_of_a_date(text):
    assert column(text) == [date(2024, 1, 31)]


def test_times_with_a_zone_become_utc():
    cells = ["2024-01-31T10:00:00Z", "2024-01-31 15:30:00+05:30", "1/31/2024 10:00 AM"]
    assert column(*cells) == [datetime(2024, 1, 31, 10)] * 3


@pytest.mark.parametrize("late", ["0.5", "007", "NA"])
def test_a_late_cell_decides_its_column(late):
    values = read("a,x\n" + "1,3\n1,\n" * 3000 + f"1,{late}\n").frame["x"]
    assert (values[0], values[-1]) == {"0.5": (3, 0.5), "007": ("3", "007"), "NA": (3, None)}[late]
