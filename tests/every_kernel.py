"""Runs every analysis and serves every kind of model, and lists what Numba compiles meanwhile.

If nothing, it lists the kernels that were loaded for a set of types that only some tables need. Run
it as `python -m tests.every_kernel`, with a table (first, second) or a method (paper).
"""

import sys
import time
from contextlib import contextmanager

import numpy as np
import polars as pl
from numba.core import event
from numba.core.dispatcher import Dispatcher

import hotwash
from hotwash.analyses.model_file import from_bytes, to_bytes
from hotwash.api.predictions import model_matrix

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


def use_everything(table, method, step):
    inputs = table.drop(*set(TARGETS.values()))
    for kind in ("mine", "reduce"):
        with step(kind):
            hotwash.analyse(kind, inputs, {"method": method})
    with step("itemsets"):
        flags = np.random.default_rng(0).random((table.height, 12)) < 0.5
        hotwash.frequent_itemsets(pl.DataFrame(flags))
    for kind, target in TARGETS.items():
        options = {"method": method, "targets" if kind == "screen" else "target": target}
        with step(kind):
            model = hotwash.analyse(kind, inputs.with_columns(table[target]), options).model
        with step(f"serve {kind}"):
            model = from_bytes(to_bytes(model))
            matrix = model_matrix(model, inputs.head(8))
            for rows in layouts(matrix):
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


def kernels_with_several_signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("hotwash")]
    kernels = {v for module in modules for v in vars(module).values() if isinstance(v, Dispatcher)}
    return [
        f"{kernel}: {kernel.signatures}"
        for kernel in kernels
        if len(kernel.signatures) > max(1, len(getattr(kernel, "ahead", ())))
    ]


def main(words):
    tables, seen = {"first": first_table, "second": second_table}, Compilations()
    for name in [word for word in words if word in tables] or tables:
        for method in [word for word in words if word not in tables] or ["default"]:
            use_everything(tables[name](), method, seen.step)
    for line in seen.lines or kernels_with_several_signatures():
        print(line)


if __name__ == "__main__":
    main(sys.argv[1:])
