"""Runs every analysis and serves every kind of model, and lists what Numba compiles meanwhile.

`python -m tests.every_kernel first` and `... second` use tables that differ in every way that can
change a kernel's signature. Further words choose other methods than the default.
"""

import sys
import time
from contextlib import contextmanager

import numpy as np
import polars as pl
from numba.core import event

import hotwash
from hotwash.api.analyses import analyse
from hotwash.api.predictions import model_matrix
from hotwash.models.file import from_bytes, to_bytes

TARGETS = {"train": "score", "screen": "score", "classify": "level", "label": "verdict"}


def first_table():
    """Plain: a few columns of doubles, and two classes."""
    inputs = np.random.default_rng(0).normal(size=(120, 4))
    return with_targets(pl.DataFrame(inputs, ["x0", "x1", "x2", "x3"]), ["low", "high"])


def second_table():
    """Narrow types, words, flags and blanks, and three classes."""
    rng, rows = np.random.default_rng(1), 300
    inputs = {
        "x0": rng.normal(size=rows).astype(np.float32),
        "x1": rng.integers(0, 9, rows, np.int8),
        "x2": np.where(rng.random(rows) < 0.3, np.nan, rng.gamma(2, size=rows)),
        "x3": rng.choice(list("abcde"), rows),
        "x4": rng.random(rows) < 0.5,
        "x5": rng.integers(0, 10**6, rows),
    }
    return with_targets(pl.DataFrame(inputs).fill_nan(None), [1, 2, 3])


def with_targets(inputs, classes):
    score = (inputs["x0"] + inputs["x1"].sin()).to_numpy()
    level = pl.Series(classes).gather(score.argsort().argsort() * len(classes) // len(score))
    verdict = level.clone().scatter(range(40, len(score)), None)
    return inputs.with_columns(score=score, level=level, verdict=verdict)


def layouts(matrix):
    frozen = np.array(matrix, order="C")
    frozen.flags.writeable = False
    return [matrix, np.asfortranarray(matrix), matrix[::2], matrix[:1], frozen]


def use_everything(table, method, odd_arrays, step):
    inputs = table.drop(*set(TARGETS.values()))
    for kind in ("mine", "reduce"):
        with step(kind):
            analyse(kind, inputs, {"method": method})
    with step("itemsets"):
        flags = np.random.default_rng(0).random((table.height, 12)) < 0.5
        hotwash.frequent_itemsets(pl.DataFrame(flags))
    for kind, target in TARGETS.items():
        options = {"method": method, "targets" if kind == "screen" else "target": target}
        with step(kind):
            model = analyse(kind, inputs.with_columns(table[target]), options).model
        with step(f"serve {kind}"):
            model = from_bytes(to_bytes(model))
            matrix = model_matrix(model, inputs.head(8))
            for rows in layouts(matrix) if odd_arrays else [matrix]:
                model.outputs(rows)
                model.explain(rows)
    with step("ask"):
        labeler = hotwash.Labeler(inputs, method)
        for _ in range(3):
            rows = labeler.ask(6)
            labeler.tell(rows, table["level"].gather(rows))


class Compilations(event.Listener):
    """One line for each kernel that Python calls, with the time of those that it calls in turn."""

    def __init__(self):
        self.lines, self._starts, self._step = [], [], ""

    @contextmanager
    def step(self, name):
        self._step = name
        with event.install_listener("numba:compile", self):
            yield

    def on_start(self, _):
        self._starts.append(time.process_time())

    def on_end(self, ended):
        seconds = time.process_time() - self._starts.pop()
        if not self._starts:
            kernel, types = ended.data["dispatcher"].py_func, ended.data["args"]
            name = f"{kernel.__module__}.{kernel.__name__}"
            self.lines.append(f"{seconds:5.1f} s  {self._step}: {name}{types}")


def compiled_by(name, methods=("default",)):
    table, seen = {"first": first_table, "second": second_table}[name](), Compilations()
    for method in methods:
        use_everything(table, method, name == "second", seen.step)
    return seen.lines


if __name__ == "__main__":
    for line in compiled_by(sys.argv[1], sys.argv[2:] or ["default"]):
        print(line)
