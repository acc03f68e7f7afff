"""A synthetic epidemic, logged with one row for each tick of each trial, or for each unit too."""

import numpy as np
import polars as pl

SETTINGS = ["contact_rate", "beds"]
RESULTS = ["ill", "cured"]
# Where about half of the trials end, so that both verdicts are common.
MANY_CURED = 37


def outbreaks(trials=range(1, 41), ticks=12, units=None):
    """A trial's rows are the same whatever else is asked for, so that a log can grow."""
    rows = []
    for trial in trials:
        design = np.random.default_rng([1, (trial + 1) // 2])
        rate, beds = round(design.uniform(0.2, 0.9), 3), int(design.choice([10, 20, 30]))
        for unit in range(units or 1):
            rng, ill, cured = np.random.default_rng([2, trial, unit]), 5.0, 0.0
            for tick in range(ticks):
                row = {"ill": round(ill, 3), "tick": tick, "beds": beds, "trial": trial}
                row |= {"cured": round(cured, 3), "contact_rate": rate}
                rows.append(row | ({"unit": unit} if units else {}))
                caught = rate * ill * max(0.0, 1 - (ill + cured) / 100) * rng.uniform(0.6, 1.4)
                healed = ill * (0.15 + beds / 200)
                ill, cured = ill + caught - healed, cured + healed
    return pl.DataFrame(rows).sort("trial", "tick", maintain_order=True)


def endings(log):
    """Each trial at its last tick, as the mean over any units, worked out the plain way."""
    last = log.filter(pl.col("tick") == pl.col("tick").max().over("trial"))
    means = last.group_by("trial").agg(pl.col(RESULTS).mean(), pl.col("tick", *SETTINGS).first())
    return means.sort("trial")


def verdict(run):
    return "satisfied" if run["cured"] < MANY_CURED else "unsatisfied"
