"""Synthetic units, rated High, Normal or Low by known rules. Nothing here is real."""

import numpy as np
import polars as pl

ROLES = {"unit_id": "id", "level": "outcome"}
UNITS = {"distance_km": "km", "readiness_pct": "%", "supply_days": "days"}
JOBS = [("classify", {"target": "level", "model": "demo-rules"})]

TRUE_COLUMNS = {"distance_km", "guns", "posture", "readiness_pct"}
"""The columns that `true_level` reads."""
_MISRATED = 0.03


def true_level() -> pl.Expr:
    """The rules behind the ratings."""
    near = pl.col("distance_km") <= 40
    return (
        pl.when(pl.col("readiness_pct") <= 40)
        .then(pl.lit("Low"))
        .when(near & ((pl.col("guns") > 20) | (pl.col("posture") == "advancing")))
        .then(pl.lit("High"))
        .when(pl.col("distance_km") > 80)
        .then(pl.lit("Low"))
        .otherwise(pl.lit("Normal"))
    )


def generate(seed: int = 0) -> pl.DataFrame:
    """500 units, of which a few are rated at random, and some have no supply report."""
    rng, rows = np.random.default_rng(seed), 500
    units = pl.DataFrame(
        {
            "unit_id": [f"U{row:03}" for row in range(rows)],
            "branch": rng.choice(["armour", "artillery", "infantry", "logistics"], rows),
            "posture": rng.choice(["advancing", "holding", "withdrawing"], rows),
            "personnel": rng.integers(80, 8007, rows),
            "tanks": rng.integers(0, 60, rows),
            "guns": rng.integers(0, 37, rows),
            "distance_km": rng.uniform(2, 100, rows).round(1),
            "readiness_pct": rng.integers(25, 101, rows),
            "supply_days": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(1, 15, rows)),
        }
    ).fill_nan(None)
    misrated = pl.Series(rng.random(rows) < _MISRATED)
    guess = pl.Series(rng.choice(["High", "Normal", "Low"], rows))
    return units.with_columns(level=pl.when(misrated).then(guess).otherwise(true_level()))
