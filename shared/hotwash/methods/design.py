"""Run plans for a pre-experiment, and for the experiment that follows a screening."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Sequence
from difflib import get_close_matches

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.arrays import Array, FloatArray
from hotwash.schemas.base import validated
from hotwash.schemas.design import DesignFactor, DesignParams

RUN_COLUMNS = ("run_id", "scenario", "replicate", "seed")
_SYNONYMS = {"factor": "name", "min": "low", "max": "high"}
_MISSPELT = 0.85
_SEPARATORS = "|｜;；、,，"
_MOST_FACTORS, _MOST_CELLS = 5000, 50_000_000
# Improving a hypercube's evenness takes a second or two at this size, and grows fast.
_OPTIMISED_CELLS = 2000


def read_factors(table: pl.DataFrame, written: pl.DataFrame) -> list[DesignFactor]:
    """A factor for each row. Columns other than `DesignFactor`'s fields are the user's notes.

    `written` is the same table read as text. Levels and their baseline come from it, since a
    reader takes `10,200` for one number and `5%` for 0.05.
    """
    fields = {_SYNONYMS.get(name.lower(), name.lower()): name for name in table.columns}
    if "name" not in fields or not 0 < table.height <= _MOST_FACTORS:
        raise InvalidInput(
            f"The table of factors needs 1 to {_MOST_FACTORS} rows, with the columns name, and low "
            "and high or levels; step and baseline are optional."
        )
    known = {field: name for field, name in fields.items() if field in DesignFactor.model_fields}
    unused = DesignFactor.model_fields.keys() - known.keys()
    for field, name in fields.items():
        if field not in known and (meant := get_close_matches(field, unused, 1, _MISSPELT)):
            raise InvalidInput(f"The column {name!r} would be ignored; did you mean {meant[0]!r}?")
    factors = []
    for number, text in enumerate(written.iter_rows(named=True), 1):
        row = table.row(number - 1, named=True) | {known["name"]: text[known["name"]]}
        if "levels" in known and text[known["levels"]]:
            row = text
        cells = {field: row[name] for field, name in known.items() if row[name] not in (None, "")}
        cells |= {field: str(cells[field]) for field in ("name", "baseline") if field in cells}
        if not isinstance(levels := cells.get("levels", []), list):
            cells["levels"] = _split(str(levels))
        try:
            factors.append(validated(DesignFactor, cells))
        except InvalidInput as error:
            raise InvalidInput(f"Factor {cells.get('name', number)!r}: {error}") from None
    names = Counter([*RUN_COLUMNS, *(factor.name for factor in factors)])
    if repeated := [name for name, count in names.items() if count > 1]:
        raise InvalidInput(f"The plan would have two columns named {repeated[0]!r}; rename one.")
    return factors


def plan_runs(
    factors: Sequence[DesignFactor], params: DesignParams, only: Collection[str] | None = None
) -> pl.DataFrame:
    """One row for each run. Factors that are not among `only` stay at their baselines."""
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
    # A follow-up draws other seeds than the plan before it, so that its noise is new.
    rng = np.random.default_rng([params.seed, only is not None])
    moving = focus(varied) if params.plan == "focus" else space_filling(varied, count, rng)
    count = len(next(iter(moving.values())))
    columns = (_column(f, moving.get(f.name, np.full(count, f.resting()))) for f in factors)
    scenarios = pl.DataFrame(list(columns)).unique(maintain_order=True)

    scenario, replicate = np.divmod(np.arange(scenarios.height * replicates), replicates)
    seeds = rng.choice(2**31 - 1, len(scenario), replace=False)
    runs = (np.arange(len(scenario)), scenario, replicate, seeds)
    return (pl.DataFrame(dict(zip(RUN_COLUMNS, runs, strict=True))) + 1).hstack(scenarios[scenario])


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
        shares = (np.array(list(itertools.product(*map(range, sizes)))) + 0.5) / sizes
    else:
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
    if not factor.count:
        digits = 5 - math.floor(math.log10(high - low))
        return (low + shares * (high - low)).round(min(digits, 300)).clip(low, high)
    places = np.minimum(np.floor(shares * factor.count), factor.count - 1)
    if factor.step:
        return (low + places * factor.step).round(12).clip(low, high)
    return np.array(factor.levels)[places.astype(int)]


def _changes(factor: DesignFactor) -> list[object]:
    """Its other levels, or the ends of its range."""
    values = factor.levels or _values(factor, np.array([0.0, 1.0])).tolist()
    return [value for value in values if value != factor.resting()]


def _column(factor: DesignFactor, values: Array) -> pl.Series:
    whole = factor.step and (values == values.round()).all()
    return pl.Series(factor.name, values.astype(np.int64) if whole else values)


def _split(levels: str) -> list[str]:
    """Bars separate levels. Where there is none, semicolons do, and failing those, commas."""
    parts = levels.split(next((mark for mark in _SEPARATORS if mark in levels), "|"))
    return [part.strip() for part in parts if part.strip()]
