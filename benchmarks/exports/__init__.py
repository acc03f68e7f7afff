"""Synthetic simulator exports with their ground truth, to judge how a table's structure is found.

    for export in generate(200, seed=0):
        path = export.write(folder)

An export crosses a design (`designs`), a simulator (`simulator`) and a layout (`layouts`).
"""

from benchmarks.exports.export import Export
from benchmarks.exports.generator import generate

__all__ = ["Export", "generate"]
