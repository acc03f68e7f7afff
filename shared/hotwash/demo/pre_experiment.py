"""A synthetic pre-experiment on a notional landing: 155 scenarios of 4 replicates, 49 factors.

The formulas are made up. They give each target a few known factors, and leave the rest inert.
"""

import numpy as np
import polars as pl

SCENARIOS, REPLICATES = 155, 4

_COUNTS = {
    "frigates": (2, 12),
    "fighters": (8, 48),
    "landing_ships": (4, 20),
    "attack_helicopters": (4, 24),
    "transport_helicopters": (6, 30),
    "transport_aircraft": (2, 14),
    "hovercraft": (2, 16),
    "minesweepers": (1, 8),
    "tankers": (1, 6),
    "scout_drones": (4, 40),
    "decoys": (0, 20),
    "blue_fighters": (6, 36),
    "blue_missile_boats": (2, 14),
    "blue_mines": (20, 200),
    "blue_rocket_batteries": (2, 12),
    "blue_radars": (2, 10),
    **{f"wave{wave}_companies": (2, 10) for wave in range(1, 7)},
}
_RANGES = {
    "ship_speed_kn": (12, 24),
    "air_speed_kmh": (220, 420),
    "helicopter_height_m": (50, 600),
    "aircraft_height_m": (300, 3000),
    "standoff_km": (10, 60),
    "suppression_min": (10, 90),
    "radar_range_km": (80, 240),
    "fuel_reserve_pct": (10, 40),
    "air_share_pct": (10, 60),
    "sea_state": (1, 5),
    "visibility_km": (2, 20),
    "link_delay_s": (1, 12),
    **{f"wave{wave}_start_min": (30 * wave, 30 * wave + 60) for wave in range(1, 7)},
    **{f"wave{wave}_spacing_km": (1, 6) for wave in range(1, 7)},
}
_WORDS = {
    "intervention": ["low", "medium", "high"],
    "formation": ["column", "line", "wedge"],
    "approach": ["north", "south"],
}

FACTORS = pl.DataFrame(
    [
        *({"name": name, "low": low, "high": high} for name, (low, high) in _RANGES.items()),
        *({"name": n, "low": low, "high": high, "step": 1} for n, (low, high) in _COUNTS.items()),
        *({"name": name, "levels": "|".join(words)} for name, words in _WORDS.items()),
    ]
)
"""The factors, as `hotwash.design` reads them."""

TRUE_FACTORS = {
    "losses": {"frigates", "fighters", "blue_missile_boats", "intervention"},
    "delivered_pct": {"landing_ships", "frigates", "wave1_start_min", "sea_state"},
    "hold_hours": {"attack_helicopters", "air_speed_kmh", "intervention"},
}
TARGETS = list(TRUE_FACTORS)
ROLES = {
    "run_id": "id",
    "scenario": "scenario",
    "seed": "seed",
    **dict.fromkeys([*_RANGES, *_COUNTS, *_WORDS], "factor"),
    **dict.fromkeys(TARGETS, "outcome"),
}
UNITS = {
    "ship_speed_kn": "kn",
    "air_speed_kmh": "km/h",
    **{name: name.rpartition("_")[2] for name in _RANGES if name.endswith(("_m", "_km", "_min"))},
    "delivered_pct": "%",
    "hold_hours": "h",
}
JOBS = [("screen", {"targets": TARGETS, "model": "demo-surrogate"})]


def generate(seed: int = 0) -> pl.DataFrame:
    rng = np.random.default_rng(seed)

    def spread() -> np.ndarray:
        return (rng.permutation(SCENARIOS) + 0.5) / SCENARIOS

    scenarios = pl.DataFrame(
        {
            "scenario": np.arange(1, SCENARIOS + 1),
            **{n: (low + spread() * (high - low)).round(1) for n, (low, high) in _RANGES.items()},
            **{
                n: low + (spread() * (top - low + 1)).astype(int)
                for n, (low, top) in _COUNTS.items()
            },
            **{n: np.array(w)[(spread() * len(w)).astype(int)] for n, w in _WORDS.items()},
        }
    )
    plan = scenarios[np.repeat(np.arange(SCENARIOS), REPLICATES)]
    plan.insert_column(0, pl.Series("run_id", np.arange(1, plan.height + 1)))
    plan.insert_column(2, pl.Series("seed", rng.choice(10**9, plan.height, replace=False)))
    return simulate(plan)


def simulate(plan: pl.DataFrame) -> pl.DataFrame:
    """Run a plan. Each run's noise comes from its `seed`."""

    def level(name: str) -> np.ndarray:
        low, high = (_RANGES | _COUNTS)[name]
        return (plan[name].to_numpy() - low) / (high - low)

    noise = np.array([np.random.default_rng(seed).standard_normal(3) for seed in plan["seed"]]).T
    pressure = plan["intervention"].replace_strict({"low": 0.0, "medium": 0.25, "high": 1.0})
    threat = 0.5 + level("blue_missile_boats")
    losses = 12 + 22 * threat * (1 - 0.7 * level("frigates")) - 9 * level("fighters")
    losses += 8 * pressure.to_numpy() + 2 * noise[0]
    delivered = 45 + 28 * np.sqrt(level("landing_ships")) + 14 * level("frigates")
    delivered -= 60 * (level("wave1_start_min") - 0.4) ** 2 + 16 * level("sea_state") ** 2
    hold = 10 + 12 * level("attack_helicopters") * (1 - 0.5 * pressure.to_numpy())
    hold += 5 * level("air_speed_kmh") + noise[2]
    return plan.with_columns(
        losses=losses.clip(0).round(1),
        delivered_pct=(delivered + 2.5 * noise[1]).clip(0, 100).round(1),
        hold_hours=hold.round(1),
    )
