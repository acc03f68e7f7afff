"""How soon short commands end, beside the imports that a script would need first."""

import sys
from functools import partial

from benchmarks.harness import print_table, side_by_side
from benchmarks.shapes import SHAPES, generate
from benchmarks.sweep.analyses import HOTWASH, run
from benchmarks.sweep.tasks import options

PANDAS = "import pandas"
MLXTEND = "import mlxtend.frequent_patterns, mlxtend.preprocessing"


def print_starts(folder, seed):
    def row(name, arguments, imports):
        lines = {"ours": [HOTWASH, *arguments], "theirs": [sys.executable, "-c", imports]}
        ours, theirs = side_by_side({k: partial(run, line) for k, line in lines.items()}).values()
        return [name, ours, f"`{imports.partition('.')[0]}`", theirs, theirs / ours]

    def rows():
        yield row("`hotwash --help`", ["--help"], PANDAS)
        for name, shape in SHAPES.items():
            generate(shape, 1000, seed).write_csv(path := folder / "thousand.csv")
            for kind in ("mine", "reduce"):
                yield row(f"`{kind}`, 1,000 rows, {name}", [kind, path, *options(kind)], MLXTEND)

    print_table(["Command", "Seconds", "Beside", "Seconds", "Ratio"], rows())
