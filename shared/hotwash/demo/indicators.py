"""Synthetic ratings of a notional system on 43 indicators, from 0 to 100, with known structure."""

from typing import Any

import numpy as np
import polars as pl

SUMS = {
    "road_mobility": {"road_speed": 0.4, "road_range": 0.3, "road_climb": 0.2, "road_turn": 0.1},
    "field_mobility": {"field_speed": 0.4, "field_range": 0.3, "fording": 0.2, "trench_width": 0.1},
    "cueing": {"cue_bearing": 0.5, "cue_elevation": 0.3, "cue_distance": 0.2},
    "resolution": {"angle_resolution": 0.5, "range_resolution": 0.5},
    "capacity": {"tracks_held": 0.6, "tracks_engaged": 0.4},
}
"""Parents that are exactly these weighted sums of their children."""

TWINS = {"warning_time": "detection_range", "uptime": "reliability", "salvo_rate": "reload_speed"}
"""Indicators that all but copy another. One of each pair is redundant."""

LINKS = [("crew_training", "reaction"), ("armour", "survival"), ("jam_resistance", "hit_rate")]
"""Pairs that move together, with a correlation of 0.6, though neither can replace the other."""

UNRELATED = [
    *("setup_speed", "pack_speed", "camouflage", "fire_safety", "sealing", "repair_speed"),
    *("spares", "radio_range", "network_speed", "night_vision", "fuel_economy"),
]

_ROAD = list(SUMS["road_mobility"])
_FIELD = list(SUMS["field_mobility"])

ROLES = {"run_id": "id"}
UNITS: dict[str, str] = {}
JOBS: list[tuple[str, dict[str, Any]]] = [
    ("mine", {}),
    (
        "reduce",
        {
            "hierarchy": {parent: list(children) for parent, children in SUMS.items()},
            "weights": {
                **{child: weight for sums in SUMS.values() for child, weight in sums.items()},
                **dict.fromkeys([*TWINS, *TWINS.values()], 0.5),
            },
            "costs": dict.fromkeys(TWINS, 3),
        },
    ),
]


def generate(seed: int = 0) -> pl.DataFrame:
    rng, rows = np.random.default_rng(seed), 1000

    def rating(like: Any = 0.0, correlation: float = 0.0) -> Any:
        return correlation * like + (1 - correlation**2) ** 0.5 * rng.normal(size=rows)

    children = [child for sums in SUMS.values() for child in sums]
    scores = {name: rating() for name in [*children, *TWINS.values(), *UNRELATED]}
    # Most runs have a sound chassis and the rest a poor one, which the paper's thresholds can see.
    for family in (_ROAD, _FIELD):
        sound = np.where(rng.permutation(rows) < 0.615 * rows, 1.5, -1.5)
        scores |= {name: sound + 0.45 * rating() for name in family}
    scores |= {twin: rating(scores[source], 0.995) for twin, source in TWINS.items()}
    for one, other in LINKS:
        scores[one] = rating()
        scores[other] = rating(scores[one], 0.6)
    columns = {name: np.clip(50 + 12 * score, 0, 100).round(1) for name, score in scores.items()}
    for parent, sums in SUMS.items():
        columns[parent] = np.dot(list(sums.values()), [columns[child] for child in sums]).round(2)
    return pl.DataFrame({"run_id": np.arange(1, rows + 1), **columns})
