"""Run plans for a pre-experiment, and for the experiment that follows a screening."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.design import DesignFactor, DesignParams

RUN_COLUMNS = ("run_id", "scenario", "replicate", "seed")
# A plan is held in memory, and this is 400 MB of numbers.
MAX_CELLS = 50_000_000
# Ten scenarios for each factor is the usual rule for a computer experiment. The bounds leave enough
# to cross-validate, and keep a pre-experiment affordable.
SCENARIOS_PER_FACTOR = 10
MIN_SCENARIOS = 30
MAX_SCENARIOS = 500
# The fewest that show the noise. In a hypercube, further runs are better spent on new scenarios.
SPACE_FILLING_REPLICATES = 2
# A focus plan tests each change on its own scenario's runs. The paper's has 620 runs of 30.
FOCUS_REPLICATES = 20
# A value is rounded to this many digits of its range, which keeps a plan readable.
DIGITS = 5
# Improving a hypercube's discrepancy takes a second or two at this size, and grows fast.
MAX_OPTIMISED_CELLS = 2000


def plan_runs(
    factors: Sequence[DesignFactor], params: DesignParams, only: Collection[str] | None = None
) -> pl.DataFrame:
    """A plan with one row for each run.

    Args:
        factors: Each factor's range or levels, and its baseline.
        params: The kind of plan, its size, its first numbers and its seed.
        only: The factors to vary, by default all. The rest stay at their baselines.
    """
    names = Counter([*RUN_COLUMNS, *(factor.name for factor in factors)])
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InvalidInput(f"The plan would have two columns named {repeated[0]!r}; rename one.")
    varied = _varied(factors, only)
    if params.plan == "focus":
        count = 1 + sum(len(_changes(factor)) for factor in varied)
        replicates = params.replicates or FOCUS_REPLICATES
    else:
        usual = np.clip(SCENARIOS_PER_FACTOR * len(varied), MIN_SCENARIOS, MAX_SCENARIOS)
        count = params.scenarios or int(usual)
        replicates = params.replicates or SPACE_FILLING_REPLICATES
    if count * replicates * (len(factors) + len(RUN_COLUMNS)) > MAX_CELLS:
        raise InvalidInput(
            f"{count * replicates:,} runs of {len(factors)} factors are too many for one plan; ask "
            "for fewer scenarios or replicates."
        )
    first_run = params.first_run or 1
    # Each wave starts at another number, and so draws its own scenarios and its own noise.
    rng = np.random.default_rng([params.seed, only is not None, first_run - 1])
    moving = focus(varied) if params.plan == "focus" else space_filling(varied, count, rng)
    count = len(next(iter(moving.values())))
    columns = (_column(f, moving.get(f.name, np.full(count, f.resting()))) for f in factors)
    scenarios = pl.DataFrame(list(columns)).unique(maintain_order=True)

    scenario, replicate = np.divmod(np.arange(scenarios.height * replicates), replicates)
    seeds = rng.choice(2**31 - 1, len(scenario), replace=False)
    runs = (
        first_run + np.arange(len(scenario)),
        (params.first_scenario or 1) + scenario,
        1 + replicate,
        1 + seeds,
    )
    return pl.DataFrame(dict(zip(RUN_COLUMNS, runs, strict=True))).hstack(scenarios[scenario])


def focus(factors: Sequence[DesignFactor]) -> dict[str, Array]:
    """Each factor's values in a one-factor-at-a-time design: the screening paper's section 2.

    The first scenario is the baseline, and each other takes one of `factors` to another value.
    """
    changes = [(factor, value) for factor in factors for value in _changes(factor)]
    columns = {}
    for factor in factors:
        baseline = factor.resting()
        values = [value if changed is factor else baseline for changed, value in changes]
        columns[factor.name] = np.array([baseline, *values])
    return columns


def space_filling(
    factors: Sequence[DesignFactor], count: int, rng: np.random.Generator
) -> dict[str, Array]:
    """Each factor's values in a Latin hypercube, or in a full factorial if that is no larger.

    Args:
        factors: The factors to vary.
        count: How many scenarios the hypercube has.
        rng: Draws the hypercube.
    """
    sizes = [factor.count for factor in factors]
    if 0 < math.prod(sizes) <= count:
        places = np.array(list(itertools.product(*map(range, sizes))))
        return {factor.name: _choices(factor, places[:, at]) for at, factor in enumerate(factors)}

    from scipy.stats import qmc

    optimisation = "random-cd" if count * len(factors) <= MAX_OPTIMISED_CELLS else None
    shares = qmc.LatinHypercube(len(factors), optimization=optimisation, rng=rng).random(count)
    return {factor.name: _values(factor, shares[:, at]) for at, factor in enumerate(factors)}


def _varied(factors: Sequence[DesignFactor], only: Collection[str] | None) -> list[DesignFactor]:
    if only is not None and (missing := sorted({*only} - {factor.name for factor in factors})):
        raise InvalidInput(f"The report selects {listed(missing)}; add each to the factors.")
    varied = [f for f in factors if f.count != 1 and (only is None or f.name in only)]
    if not varied:
        raise InvalidInput(
            "There is no factor to vary; give one a range or several levels"
            + ("." if only is None else ", and screen again with it pinned or with a top k.")
        )
    return varied


def _values(factor: DesignFactor, shares: FloatArray) -> Array:
    """The factor's value at each share of the way through its range or levels."""
    low, high = factor.span
    if factor.scale == "log":
        return _log_values(factor, shares)
    if factor.count:
        return _choices(factor, np.floor(shares * factor.count))
    return _rounded(low + shares * (high - low), high - low).clip(low, high)


def _log_values(factor: DesignFactor, shares: FloatArray) -> Array:
    low, high = factor.span
    # With steps, each value stands for the stretch up to the next, and so does the last.
    end = low + factor.count * factor.step if factor.step else high
    log_range = math.log(end) - math.log(low)
    values = np.exp(math.log(low) + shares * log_range)
    if factor.step:
        return _choices(factor, np.floor((values - low) / factor.step))

    # Small values need their digits as much as large ones, so each decade is rounded apart.
    decades = np.floor(np.log10(values))
    for decade in np.unique(decades):
        within = decades == decade
        values[within] = _rounded(values[within], 10**decade * min(log_range, 1))
    return values.clip(low, high)


def _choices(factor: DesignFactor, places: Array) -> Array:
    """The factor's steps or levels at these places, counted from 0."""
    low, high = factor.span
    places = places.clip(0, factor.count - 1.0)
    if factor.step:
        return (low + places * factor.step).round(12).clip(low, high)
    return np.array(factor.levels)[places.astype(int)]


def _rounded(values: FloatArray, width: float) -> FloatArray:
    """Beyond 300 decimals, the power of ten by which NumPy rounds would overflow."""
    return values.round(min(DIGITS - math.floor(math.log10(width)), 300))


def _changes(factor: DesignFactor) -> list[object]:
    """Its other levels, or the ends of its range."""
    values = factor.levels or _values(factor, np.array([0.0, 1.0])).tolist()
    return [value for value in values if value != factor.resting()]


def _column(factor: DesignFactor, values: Array) -> pl.Series:
    whole = factor.step and (values == values.round()).all()
    return pl.Series(factor.name, values.astype(np.int64) if whole else values)
