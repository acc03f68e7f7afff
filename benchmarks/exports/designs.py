"""Designs of experiments. Each takes the number of points wanted, and comes as near as it can."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import qmc

from benchmarks.exports.factors import (
    CONTINUOUS,
    DISTRIBUTED,
    MIXED,
    NUMERIC,
    Factor,
    categorical,
    draw_factors,
    pick,
)

# The sizes of study that the benchmark covers.
MIN_FACTORS = 3
MAX_FACTORS = 20

# People rarely sample fewer points than this for each factor.
POINTS_PER_FACTOR = 4

PLAN_NAMES = ("baseline", "cautious", "forward", "dispersed", "layered", "reserve", "surge", "lean")


@dataclass(frozen=True)
class Crossing:
    """Each point's scenario and plan, in a design that runs every scenario under every plan."""

    scenario: np.ndarray
    plan: np.ndarray
    levers: int
    """How many of the last factors the plan sets. With none, the last factor is the plan."""


@dataclass(frozen=True)
class Design:
    factors: list[Factor]
    unit: np.ndarray
    """Points by factors, in the unit cube."""
    crossing: Crossing | None = None
    block: np.ndarray | None = None
    """Each point's Saltelli block."""
    common_seeds: bool = False
    """Whether every point is run with the same seeds (common random numbers)."""


def factor_count(rng: np.random.Generator, at_most: int) -> int:
    """Log-uniform, since small studies are the more usual."""
    at_most = np.clip(at_most, MIN_FACTORS, MAX_FACTORS)
    return round(np.exp(rng.uniform(np.log(MIN_FACTORS), np.log(at_most))))


def latin_hypercube(rng: np.random.Generator, points: int) -> Design:
    count = factor_count(rng, points // POINTS_PER_FACTOR)
    factors = draw_factors(rng, count, pick(rng, [CONTINUOUS, MIXED, MIXED, DISTRIBUTED]))
    return Design(factors, qmc.LatinHypercube(count, rng=rng).random(points))


def sobol(rng: np.random.Generator, points: int) -> Design:
    count = factor_count(rng, points // POINTS_PER_FACTOR)
    factors = draw_factors(rng, count, pick(rng, [CONTINUOUS, MIXED]))
    return Design(factors, qmc.Sobol(count, rng=rng).random_base2(round(np.log2(points))))


def random_uniform(rng: np.random.Generator, points: int) -> Design:
    count = factor_count(rng, points // POINTS_PER_FACTOR)
    return Design(draw_factors(rng, count, MIXED), rng.random((points, count)))


def random_distributed(rng: np.random.Generator, points: int) -> Design:
    """Monte Carlo, with normal, log-uniform and triangular factors among the others."""
    count = factor_count(rng, points // POINTS_PER_FACTOR)
    return Design(draw_factors(rng, count, DISTRIBUTED), rng.random((points, count)))


def full_factorial(rng: np.random.Generator, points: int) -> Design:
    # At three levels each, this many factors fill the points wanted.
    count = factor_count(rng, round(np.log(points) / np.log(3)))
    factors = draw_factors(rng, count, MIXED)
    levels = round(points ** (1 / count))
    grids = [factor.grid(max(2, levels + rng.integers(-1, 2))) for factor in factors]
    return Design(factors, np.array(list(itertools.product(*grids))))


def two_level_fraction(base: int, count: int) -> np.ndarray:
    """2^base points at -1 and 1. Factors past the base are aliased with its interactions."""
    full = np.array(list(itertools.product([-1, 1], repeat=base)))
    # Words of odd length come first, since they keep the resolution at IV or more.
    lengths = sorted(range(2, base + 1), key=lambda length: (length % 2 == 0, -length))
    words = (word for length in lengths for word in itertools.combinations(range(base), length))
    generated = [full[:, word].prod(axis=1) for word in itertools.islice(words, count - base)]
    return np.column_stack([full, *generated])


def fractional_factorial(rng: np.random.Generator, points: int) -> Design:
    # Eight points are the smallest fraction in use, and 128 about the largest.
    base = int(np.clip(np.log2(points), 3, 7))
    count = rng.integers(base + 1, min(2 ** (base - 1), MAX_FACTORS) + 1)
    return Design(draw_factors(rng, count, MIXED), (two_level_fraction(base, count) + 1) / 2)


def central_composite(rng: np.random.Generator, points: int) -> Design:
    """Box and Wilson's design, face-centred or rotatable, with a repeated centre."""
    base = int(np.clip(np.log2(points), MIN_FACTORS, 7))
    # From five factors on, a half fraction is enough for the corners.
    count = base + (rng.integers(2) if base >= 4 else 0)
    corners = two_level_fraction(base, count)
    alpha = pick(rng, [1, len(corners) ** 0.25])
    axial = alpha * np.kron(np.eye(count), [[-1], [1]])
    centre = np.zeros((rng.integers(1, 7), count))
    coded = np.vstack([corners, axial, centre])
    return Design(draw_factors(rng, count, CONTINUOUS), (coded / alpha + 1) / 2)


def one_at_a_time(rng: np.random.Generator, points: int) -> Design:
    """The baseline, then a sweep of each factor with the others held at the baseline."""
    levels = pick(rng, [3, 5, 7, 11])
    count = int(np.clip(points // levels, MIN_FACTORS, MAX_FACTORS))
    factors = draw_factors(rng, count, MIXED)
    baseline = np.full(count, 0.5)
    rows = [baseline]
    for column, factor in enumerate(factors):
        for level in factor.grid(levels):
            if factor.coded(level) != factor.coded(baseline[column]):
                rows.append(np.where(np.arange(count) == column, level, baseline))
    return Design(factors, np.array(rows))


def morris(rng: np.random.Generator, points: int) -> Design:
    """Morris's trajectories on the usual grid of four levels, where a step is two levels."""
    # Fewer trajectories than this give no estimate of an elementary effect's spread.
    min_trajectories = 4
    count = factor_count(rng, points // min_trajectories - 1)
    rows = []
    for _ in range(max(min_trajectories, points // (count + 1))):
        levels = rng.integers(4, size=count)
        rows.append(levels / 3)
        for column in rng.permutation(count):
            levels[column] = (levels[column] + 2) % 4
            rows.append(levels / 3)
    return Design(draw_factors(rng, count, NUMERIC), np.array(rows))


def saltelli(rng: np.random.Generator, points: int) -> Design:
    """Blocks in SALib's order: A, each AB, each BA if second order is wanted, then B."""
    # Sobol' indices from fewer blocks than this are of no use even as a trial.
    min_blocks = 8
    count = factor_count(rng, points // min_blocks - 2)
    swaps = np.eye(count, dtype=bool)
    second_order = [~swaps] if rng.integers(2) else []
    from_b = np.vstack([np.zeros(count, bool), swaps, *second_order, np.ones(count, bool)])
    blocks = max(min_blocks, points // len(from_b))
    sample = qmc.Sobol(2 * count, rng=rng).random_base2(int(np.log2(blocks)))
    unit = np.vstack([np.where(from_b, row[count:], row[:count]) for row in sample])
    factors = draw_factors(rng, count, pick(rng, [CONTINUOUS, NUMERIC]))
    return Design(factors, unit, block=np.repeat(np.arange(len(sample)), len(from_b)))


def scenarios_by_plans(rng: np.random.Generator, points: int) -> Design:
    """A Latin hypercube of scenarios, each run under every plan."""
    # A study of plans under uncertainty has at least this many scenarios.
    min_scenarios = 10
    plans = rng.integers(2, len(PLAN_NAMES) + 1)
    scenarios = latin_hypercube(rng, max(min_scenarios, points // plans))
    # Up to three levers, but fewer than the plans, or their effects could not be told apart.
    levers = int(rng.integers(min(4, plans)))
    if levers:
        plan_factors = draw_factors(rng, levers, NUMERIC)
        plan_unit = qmc.LatinHypercube(levers, rng=rng).random(plans)
    else:
        plan_factors = [categorical(rng, PLAN_NAMES[:plans])]
        plan_unit = np.linspace(0, 1, plans)[:, None]
    plan, scenario = np.indices((plans, len(scenarios.unit))).reshape(2, -1)
    return Design(
        scenarios.factors + plan_factors,
        np.hstack([scenarios.unit[scenario], plan_unit[plan]]),
        Crossing(scenario, plan, levers),
    )


def seeds_by_plans(rng: np.random.Generator, points: int) -> Design:
    """Plans from a grid or a Latin hypercube, each run with the same seeds."""
    plans = pick(rng, [full_factorial, latin_hypercube])(rng, points)
    return replace(plans, common_seeds=True)


DESIGNS = {
    "latin-hypercube": latin_hypercube,
    "sobol": sobol,
    "random-uniform": random_uniform,
    "random-distributed": random_distributed,
    "full-factorial": full_factorial,
    "fractional-factorial": fractional_factorial,
    "central-composite": central_composite,
    "one-at-a-time": one_at_a_time,
    "morris": morris,
    "saltelli": saltelli,
    "scenarios-by-plans": scenarios_by_plans,
    "seeds-by-plans": seeds_by_plans,
}
