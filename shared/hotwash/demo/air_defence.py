"""Synthetic air-defence runs: three plans meet four strategies, a hundred times each.

Every figure is notional. A raider flies toward a site at the origin, and each run records where it
was first detected, identified and intercepted.
"""

from typing import Any

import numpy as np
import polars as pl

# A plan's reach of radar and of interceptors, its cover against low flight, and its delay.
_PLANS = {
    "forward radar": (290.0, 105.0, 0.45, 110.0),
    "layered": (230.0, 135.0, 0.60, 80.0),
    "airborne picket": (210.0, 100.0, 0.95, 95.0),
}
# A strategy's altitude, speed, and visibility to radar.
_STRATEGIES = {
    "high and fast": (12000.0, 560.0, 1.0),
    "low level": (300.0, 250.0, 0.95),
    "stealth": (8000.0, 270.0, 0.55),
    "escort jamming": (6000.0, 300.0, 0.72),
}
_STAGES = ("detect", "identify", "intercept")
_TRACK = {
    "east_km": "km",
    "north_km": "km",
    "altitude_m": "m",
    "speed_ms": "m/s",
    "heading_deg": "°",
}
_REPLICATES = 100

UNITS = {f"{stage}_{name}": unit for stage in _STAGES for name, unit in _TRACK.items()}
RESULTS = [*UNITS, "identified_side", "identified_type", "damage"]
ROLES = {
    "run_id": "id",
    "plan": "factor",
    "strategy": "factor",
    "replicate": "seed",
    **dict.fromkeys(RESULTS, "outcome"),
}
JOBS: list[tuple[str, dict[str, Any]]] = []
"""Its `label` job belongs to a campaign, since the table holds no labels."""
CRITERIA = (
    "These runs are synthetic. A run is satisfied when the raider was identified as hostile, and "
    "was intercepted at least 50 km from the site with damage of 0.5 or more. A warning from "
    "beyond 150 km makes up for an interception as close as 35 km."
)


def generate(seed: int = 0) -> pl.DataFrame:
    """1,200 runs with 18 results each. The last six are blank where nothing was intercepted."""
    rng = np.random.default_rng(seed)
    cells = [(plan, strategy) for plan in _PLANS for strategy in _STRATEGIES]
    plans, strategies = np.repeat(cells, _REPLICATES, axis=0).T
    radar, reach, low_cover, delay = np.array([_PLANS[plan] for plan in plans]).T
    altitude, speed, visibility = np.array([_STRATEGIES[name] for name in strategies]).T
    count = len(plans)

    def chance(spread: float) -> np.ndarray:
        return rng.lognormal(0.0, spread, count)

    bearing = rng.uniform(50.0, 130.0, count)
    altitude, speed = altitude * chance(0.2), speed * chance(0.1)
    detected = radar * visibility * np.where(altitude < 1000, low_cover, 1.0) * chance(0.2)
    identified = np.maximum(detected - speed * delay * chance(0.3) / 1000, 5.0)
    intercepted = np.minimum(reach * chance(0.2), (identified - speed * 0.06) * 0.7)
    hostile = rng.random(count) < 0.8 + 0.18 * visibility
    hit = (intercepted > 12) & (rng.random(count) < np.where(hostile, 0.95, 0.4))

    runs: dict[str, Any] = {
        "run_id": [f"AD-{row + 1:04}" for row in range(count)],
        "plan": plans,
        "strategy": strategies,
        "replicate": np.tile(np.arange(1, _REPLICATES + 1), len(cells)),
    }
    for stage, distance in zip(_STAGES, (detected, identified, intercepted), strict=True):
        angle = bearing + rng.normal(0.0, 3.0, count)
        track = (
            distance * np.sin(np.radians(angle)),
            distance * np.cos(np.radians(angle)),
            altitude * chance(0.05),
            speed * chance(0.03),
            angle + 180.0 + rng.normal(0.0, 4.0, count),
        )
        seen = hit | (stage != "intercept")
        for name, values in zip(_TRACK, track, strict=True):
            runs[f"{stage}_{name}"] = np.where(seen, values.round(1), np.nan)
        if stage == "identify":
            kinds = np.select(
                [altitude < 1000, speed > 400], ["cruise missile", "fighter"], "bomber"
            )
            runs["identified_side"] = np.where(hostile, "hostile", "unknown")
            runs["identified_type"] = np.where(rng.random(count) < 0.9, kinds, "unknown")
    runs["damage"] = np.where(hit, rng.beta(5.0, 1.0 + speed / 500).round(2), np.nan)
    return pl.DataFrame(runs).fill_nan(None)


def synthetic_verdicts(frame: pl.DataFrame) -> pl.Series:
    """`satisfied` or `unsatisfied` for each run, from the rule in `CRITERIA` and from no expert."""

    def distance(stage: str) -> pl.Expr:
        return (pl.col(f"{stage}_east_km") ** 2 + pl.col(f"{stage}_north_km") ** 2).sqrt()

    least = pl.when(distance("detect") > 150).then(35).otherwise(50)
    stopped = (distance("intercept") >= least) & (pl.col("damage") >= 0.5)
    good = stopped & (pl.col("identified_side") == "hostile")
    verdict = pl.when(good).then(pl.lit("satisfied")).otherwise(pl.lit("unsatisfied"))
    return frame.select(verdict.alias("verdict")).to_series()
