"""Synthetic tables in the shapes that users bring: tall, wide, mostly categories, many blanks.

Each has inputs `x0`, `x1`, ..., a number `score` that the first six decide, its third as `level`,
and `verdict`, which is `level` on 200 rows and blank on the others.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

ANSWERS = 200


@dataclass(frozen=True)
class Shape:
    columns: int
    small: int
    large: int
    categories: float = 0.0
    blanks: float = 0.0


SHAPES = {
    "tall": Shape(12, small=1000, large=200_000, categories=0.1),
    "wide": Shape(300, small=400, large=10_000),
    "categories": Shape(24, small=1000, large=50_000, categories=0.85),
    "blanks": Shape(30, small=1000, large=50_000, categories=0.2, blanks=0.35),
}


def generate(shape: Shape, rows: int, seed: int = 0) -> pl.DataFrame:
    rng = np.random.default_rng([seed, shape.columns])
    # A few shared causes make the columns move together, as a testbed's indicators do.
    causes = rng.normal(size=(rows, max(3, shape.columns // 4)))
    worded = rng.permutation(shape.columns)[: round(shape.categories * shape.columns)]
    columns, effects = {}, []
    for index in range(shape.columns):
        values = causes[:, rng.integers(causes.shape[1])]
        values = values + rng.choice([0.1, 0.7, 2.0]) * rng.normal(size=rows)
        values /= values.std()
        make = _words if index in worded else _numbers
        column, effect = make(values, rng)
        columns[f"x{index}"] = column.scatter(np.flatnonzero(rng.random(rows) < shape.blanks), None)
        effects.append(effect)
    a, b, c, d, e, f = effects[:6]
    score = a + np.sin(2 * b) + 0.7 * c * d + (e > 0.5) + 0.3 * f + 0.3 * rng.normal(size=rows)
    third = np.searchsorted(np.quantile(score, [1 / 3, 2 / 3]), score)
    level = pl.Series(["low", "middle", "high"]).gather(third)
    unanswered = rng.permutation(rows)[ANSWERS:]
    verdict = level.clone().scatter(np.sort(unanswered), None)
    return pl.DataFrame({**columns, "score": score.round(4), "level": level, "verdict": verdict})


def _numbers(values, rng):
    """Measurements, skewed amounts or counts, and what each row's value adds to the score."""
    shown = [
        (50 + 10 * values).round(3),
        np.exp(values).round(4),
        np.exp(1.5 + values / 2).astype(np.int64),
    ][rng.integers(3)]
    return pl.Series(shown), values


def _words(values, rng):
    levels = rng.choice([2, 3, 5, 8, 20, 60])
    codes = np.searchsorted(np.sort(rng.normal(size=levels - 1)), values)
    names = pl.Series([f"kind {number}" for number in rng.permutation(levels)])
    return names.gather(codes), rng.normal(size=levels)[codes]
