"""Columns' names, as modellers choose them. Each suits the kind of its values."""

import numpy as np

VOCABULARY = {
    # Settings, by their kind of factor.
    "continuous": """
        speed sensor_range latency wind density growth_rate decay alpha beta threshold stealth
        reaction_time discount_rate spread_chance fuel_load spacing altitude demand unit_cost
        friction inflow jamming_power kill_probability visibility
        """,
    "integer": """
        boats crew ammo num_agents servers vision grid_size initial_stock batch_size sea_state
        max_wait buffer_slots sensors waves salvo_size team_size horizon initial_infected beds lanes
        """,
    "boolean": """
        escort night jamming regrowth torus decoys shared_picture adaptive reserve_on armoured
        movement radar_on resupply convoy masks tolls backup learning priority_lane air_cover
        """,
    "category": """
        terrain tactic sector routing topology doctrine weather formation posture scheduler
        strategy region season layout supplier sensor_type rule_set threat_axis mode variant
        """,
    # Results, by their scale.
    "amount": "utility throughput fuel_used stock max_load mean_speed distance energy yield score",
    "skewed": "losses cost delay damage time_to_detect peak_demand backlog wealth exposure drag",
    "count": "kills survivors hits detections infected arrivals shots leakers rescued collisions",
    "share": "coverage reliability gini utilisation hit_rate happy uptime recall readiness",
    "seconds": "wall_time runtime_s cpu_seconds elapsed",
    "yes or no": "success breached converged extinct",
    "outcome": "outcome end_state winner",
}


class Names:
    """Hands out names, none of them twice."""

    def __init__(self, rng: np.random.Generator):
        self._unused = {
            kind: rng.permutation(words.split()).tolist() for kind, words in VOCABULARY.items()
        }

    def take(self, kind: str) -> str:
        return self._unused[kind].pop()
