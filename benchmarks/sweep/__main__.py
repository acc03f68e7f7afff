"""Time every analysis, route and page on tables of every shape, and list the worst gaps first."""

import argparse
import sys
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks.shapes import SHAPES, generate
from benchmarks.sweep import analyses, pages, tour
from benchmarks.sweep.ranking import print_ranking
from benchmarks.sweep.stage import staged
from benchmarks.sweep.start import print_starts
from benchmarks.sweep.visitor import Visitor
from hotwash.schemas.registry import ANALYSES
from tests.console.browser import launch

PARTS = ("start", "analyses", "routes", "pages")
SIZES = ("small", "tenth", "large")


def on_one_table(stage, browser, path, given):
    only_for_growth = stage.dataset == "tenth"
    analyse = analyses.alone if only_for_growth else analyses.race
    with closing(Visitor(stage)) as visitor:
        tour.push(visitor)
        for kind in given.kinds if "analyses" in given.parts else ():
            yield from analyse(kind, path, stage)
        if not {"routes", "pages"} & {*given.parts}:
            return
        for kind in [kind for kind in ANALYSES if kind not in stage.jobs]:
            analyses.as_job(kind, stage)
        tour.use(visitor)
        if "pages" in given.parts and not only_for_growth:
            yield from pages.timings(browser, visitor)
        missed = tour.operate(visitor)
        yield from visitor.timings()
        assert not missed, f"These routes were not timed: {sorted(missed)}."


def on_every_table(browser, given):
    for name in given.shapes:
        shape = SHAPES[name]
        rows = {"small": shape.small, "tenth": shape.large // 10, "large": shape.large}
        with tempfile.TemporaryDirectory() as folder, staged(given.backend, folder) as stage:
            for size in given.sizes:
                print(f"Timing {rows[size]:,} rows: {name}.", file=sys.stderr)
                stage.dataset, stage.table = size, generate(shape, rows[size], given.seed)
                stage.jobs.clear()
                stage.table.write_csv(path := Path(folder, f"{size}.csv"))
                for timing in on_one_table(stage, browser, path, given):
                    yield asdict(timing) | {"shape": name, "size": size, "rows": rows[size]}


def main():
    parser = argparse.ArgumentParser("scripts/bench sweep", description=__doc__)
    choices = {"parts": PARTS, "kinds": ANALYSES, "shapes": SHAPES, "sizes": SIZES}
    for name, all_of_them in choices.items():
        parser.add_argument(f"--{name}", nargs="+", choices=all_of_them, default=[*all_of_them])
    parser.add_argument("--backend", choices=["embedded", "servers"], default="embedded")
    parser.add_argument("--seed", type=int, default=0, help="draws other tables")
    parser.add_argument("--out", type=Path, help="a CSV file for every timing")
    given = parser.parse_args()
    if "start" in given.parts:
        with tempfile.TemporaryDirectory() as folder:
            print_starts(Path(folder), given.seed)
    if given.parts == ["start"]:
        return
    taken = []
    try:
        with sync_playwright() as playwright, launch(playwright) as browser:
            for timing in on_every_table(browser, given):
                taken.append(timing)
    finally:
        # A sweep that is cut short still shows what it has.
        if taken:
            timings = pl.DataFrame(taken, infer_schema_length=None)
            if given.out:
                timings.write_csv(given.out)
            print_ranking(timings)


if __name__ == "__main__":
    main()
