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
_MOST_CELLS = 50_000_000
# A value is rounded to this many digits of its range, which keeps a plan readable.
_DIGITS = 5
# Improving a hypercube's evenness takes a second or two at this size, and grows fast.
_OPTIMISED_CELLS = 2000


def plan_runs(
    factors: Sequence[DesignFactor], params: DesignParams, only: Collection[str] | None = None
) -> pl.DataFrame:
    """One row for each run. Factors that are not among `only` stay at their baselines."""
    names = Counter([*RUN_COLUMNS, *(factor.name for factor in factors)])
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InvalidInput(f"The plan would have two columns named {repeated[0]!r}; rename one.")
    varied = _varied(factors, only)
    if params.plan == "focus":
        count, replicates = 1 + sum(len(_changes(f)) for f in varied), params.replicates or 20
    else:
        count = params.scenarios or int(np.clip(10 * len(varied), 30, 500))
        replicates = params.replicates or 2
    if count * replicates * (len(factors) + len(RUN_COLUMNS)) > _MOST_CELLS:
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
    """The paper's plan: a baseline, and scenarios that each take one factor to another value."""
    changes = [(factor, value) for factor in factors for value in _changes(factor)]
    columns = {}
    for factor in factors:
        resting = factor.resting()
        values = [value if changed is factor else resting for changed, value in changes]
        columns[factor.name] = np.array([resting, *values])
    return columns


def space_filling(
    factors: Sequence[DesignFactor], count: int, rng: np.random.Generator
) -> dict[str, Array]:
    """A Latin hypercube, or every combination if there are no more of those than `count`."""
    sizes = [factor.count for factor in factors]
    if 0 < math.prod(sizes) <= count:
        places = np.array(list(itertools.product(*map(range, sizes))))
        return {factor.name: _choices(factor, places[:, at]) for at, factor in enumerate(factors)}

    from scipy.stats import qmc

    evening = "random-cd" if count * len(factors) <= _OPTIMISED_CELLS else None
    shares = qmc.LatinHypercube(len(factors), optimization=evening, rng=rng).random(count)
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
    return values.round(min(_DIGITS - math.floor(math.log10(width)), 300))


def _changes(factor: DesignFactor) -> list[object]:
    """Its other levels, or the ends of its range."""
    values = factor.levels or _values(factor, np.array([0.0, 1.0])).tolist()
    return [value for value in values if value != factor.resting()]


def _column(factor: DesignFactor, values: Array) -> pl.Series:
    whole = factor.step and (values == values.round()).all()
    return pl.Series(factor.name, values.astype(np.int64) if whole else values)
