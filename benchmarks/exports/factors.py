"""Factors: how a point of the unit interval becomes a setting's value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import stats

# How often each kind of factor is drawn. Most of a simulator's parameters are real numbers.
CONTINUOUS = {"uniform": 1.0}
NUMERIC = {"uniform": 0.75, "integer": 0.25}
MIXED = {"uniform": 0.6, "integer": 0.2, "boolean": 0.1, "category": 0.1}
DISTRIBUTED = {
    "uniform": 0.3,
    "normal": 0.2,
    "log-uniform": 0.15,
    "triangular": 0.15,
    "integer": 0.1,
    "boolean": 0.05,
    "category": 0.05,
}

# Round bounds, as people type them.
RANGES = [(0, 1), (0.1, 0.9), (0.01, 0.05), (2, 4.5), (5, 30), (10, 100), (-5, 5), (200, 1500)]
INTEGER_LEVELS = [range(1, 6), range(7), range(2, 13), range(10, 101), range(50, 501, 50)]
CATEGORIES = [
    ("low", "medium", "high"),
    ("north", "east", "south", "west"),
    ("random", "greedy", "nearest"),
    ("A", "B", "C", "D", "E"),
    ("grid", "ring"),
]


@dataclass(frozen=True)
class Continuous:
    quantile: Callable[[np.ndarray], np.ndarray]
    kind = "continuous"

    def values(self, unit: np.ndarray) -> np.ndarray:
        return self.quantile(unit)

    def coded(self, unit: np.ndarray) -> np.ndarray:
        """The value as the simulator feels it, from 0 to 1."""
        return unit

    def grid(self, count: int) -> np.ndarray:
        """The points of the unit interval that a sweep of about `count` levels visits."""
        return np.linspace(0, 1, count)


@dataclass(frozen=True)
class Discrete:
    kind: str
    levels: np.ndarray
    codes: np.ndarray
    """Each level as the simulator feels it, from 0 to 1."""

    def values(self, unit: np.ndarray) -> np.ndarray:
        return self.levels[self._level_of(unit)]

    def coded(self, unit: np.ndarray) -> np.ndarray:
        return self.codes[self._level_of(unit)]

    def grid(self, count: int) -> np.ndarray:
        """A sweep visits every category, but only some integers."""
        size = len(self.levels)
        return np.linspace(0, 1, min(count, size) if self.kind == "integer" else size)

    def _level_of(self, unit: np.ndarray) -> np.ndarray:
        size = len(self.levels)
        return np.minimum((unit * size).astype(int), size - 1)


Factor = Continuous | Discrete


def pick(rng: np.random.Generator, options):
    """One of the options, as it is: `rng.choice` would make an array of them first."""
    return list(options)[rng.integers(len(options))]


def draw_factors(rng: np.random.Generator, count: int, shares: Mapping[str, float]) -> list[Factor]:
    kinds = rng.choice(list(shares), count, p=list(shares.values()))
    return [draw_factor(rng, kind) for kind in kinds]


def draw_factor(rng: np.random.Generator, kind: str) -> Factor:
    low, high = pick(rng, RANGES)
    width = high - low
    match kind:
        case "uniform":
            return Continuous(stats.uniform(low, width).ppf)
        case "normal":
            # The range spans three standard deviations on each side.
            return Continuous(stats.norm(low + width / 2, width / 6).ppf)
        case "log-uniform":
            decades = rng.integers(1, 5)
            return Continuous(stats.loguniform(high / 10.0**decades, high).ppf)
        case "triangular":
            return Continuous(stats.triang(rng.random(), low, width).ppf)
        case "integer":
            levels = np.array(pick(rng, INTEGER_LEVELS))
            return Discrete("integer", levels, np.linspace(0, 1, len(levels)))
        case "boolean":
            return Discrete("boolean", np.array([False, True]), np.array([0.0, 1.0]))
        case "category":
            return categorical(rng, pick(rng, CATEGORIES))
    raise ValueError(f"No factor is of the kind {kind!r}.")


def categorical(rng: np.random.Generator, categories) -> Discrete:
    """A factor whose categories act in no particular order."""
    codes = rng.permutation(np.linspace(0, 1, len(categories)))
    return Discrete("category", np.array(categories), codes)
