import base64
import io
import json
import re

from rich.console import Console

from hotwash.reports.blocks import Bars, Facts, Grid, HeatMap, Lines, Network, Scatter, Series, Text
from hotwash.reports.html import templates
from hotwash.reports.terminal import renderable

NAME = "=</script><a href='x'>[red]\x1b[2J距离"
BLOCKS = [
    Text(NAME, NAME),
    Facts(NAME, {NAME: NAME}),
    Grid(NAME, [NAME, "share"], [[NAME, -1.23456789e-5], [None, 2]]),
    Bars(NAME, NAME, [NAME], [1.0], [True]),
    Lines(NAME, NAME, NAME, [Series(NAME, [NAME], [1.0])]),
    Scatter(NAME, NAME, NAME, [1.0], [2.0], diagonal=True),
    HeatMap(NAME, [NAME], [NAME], [[None]], marked=[NAME]),
    Network(NAME, [(NAME, "other", 1.0)]),
]


def html():
    return str(templates().get_template("blocks.html").module.show(BLOCKS))


def test_users_text_stays_text_in_a_terminal():
    console = Console(file=io.StringIO(), width=200)
    console.print(renderable(BLOCKS, NAME))
    printed = console.file.getvalue()
    assert "\x1b" not in printed
    assert printed.count(r"[red]\x1b[2J距离") == 9


def test_users_text_stays_text_in_a_page_and_its_figures():
    page = html()
    assert "<a href='x'>" not in page
    figures = re.findall(r'<script type="application/json">(.*?)</script>', page)
    assert len(figures) == page.count("</script>") == 5
    for figure in figures:
        text = str(json.loads(figure))
        assert "&lt;a href" in text
        assert "<a " not in text


def test_a_downloaded_table_keeps_its_precision_and_runs_no_formula():
    csv = base64.b64decode(re.search(r"base64,([^\"]*)", html())[1]).decode("utf-8-sig")
    header, first, _ = csv.split("\n")[:3]
    assert header.startswith("'=")
    assert first.startswith("'=")
    assert float(first.rpartition(",")[2]) == -1.23456789e-5
