"""Synthetic air tracks, rated by a made-up formula. Nothing here is real."""

import numpy as np
import polars as pl

ROLES = {"id": "id", "threat": "outcome"}
UNITS = {"speed": "m/s", "heading": "°", "distance": "km"}
JOBS = [("train", {"target": "threat", "model": "demo-threat"})]

EXAMPLE = {
    "id": "T1",
    "type": "large",
    "speed": 450,
    "heading": 8,
    "jamming": "strong",
    "height": "medium",
    "distance": 120,
}
NOISE = 0.012
"""The standard deviation of a rating about `true_threat`."""

_TYPES = {"large": 0.26, "small": 0.17, "helicopter": 0.0}
_JAMMING = {"strong": 0.1, "medium": 0.07, "weak": 0.03, "none": 0.0}
_HEIGHTS = {"very low": 0.1, "low": 0.07, "medium": 0.03, "high": 0.0}


def true_threat() -> pl.Expr:
    """Type and speed count most, and a near track counts for more when it flies low."""
    near = (-pl.col("distance") / 180).exp()
    return (
        0.1
        + pl.col("type").replace_strict(_TYPES)
        + 0.3 * (pl.col("speed") / 1800).sqrt()
        + 0.05 * pl.col("heading") / 36
        + pl.col("jamming").replace_strict(_JAMMING)
        + near * (0.12 + pl.col("height").replace_strict(_HEIGHTS))
    )


def generate(seed: int = 0, rows: int = 75) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    kind = rng.choice(list(_TYPES), rows, p=[0.4, 0.4, 0.2])
    speed = np.where(kind == "helicopter", rng.uniform(40, 110, rows), rng.uniform(200, 1500, rows))
    tracks = pl.DataFrame(
        {
            "id": [f"T{row + 1}" for row in range(rows)],
            "type": kind,
            "speed": speed.round(-1).astype(int),
            "heading": rng.integers(0, 37, rows),
            "jamming": rng.choice(list(_JAMMING), rows),
            "height": rng.choice(list(_HEIGHTS), rows),
            "distance": rng.integers(10, 451, rows),
        }
    )
    noise = pl.Series(rng.normal(0, NOISE, rows))
    return tracks.with_columns(threat=(true_threat() + noise).round(4))
