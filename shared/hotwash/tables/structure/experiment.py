"""Whether a table holds a designed experiment, and if so, its settings."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from hotwash.tables.replicates import replicate_groups
from hotwash.tables.structure import vocabulary as words
from hotwash.tables.structure.doubts import doubtful_columns
from hotwash.tables.structure.levels import Column
from hotwash.tables.structure.margins import IRREGULAR, margin
from hotwash.tables.structure.replication import (
    FEWEST_SCENARIOS,
    FEWEST_SHARED,
    holds_entities,
    noise_among,
    usual_size,
    weigh_scenarios,
)
from hotwash.tables.structure.splitting import Split, best_split
from hotwash.tables.structure.vocabulary import is_named
from hotwash.tables.structure.weighing import ANCHOR, PLANNED_ALONE, Hints, Weighing

# Columns are weighed on a sample of this many cells, and of no fewer runs than this.
MOST_CELLS = 100_000
FEWEST_SAMPLED = 1000
# A wider table is weighed only if a fair share of this many of its columns look like settings.
PROBED_COLUMNS = 60
FAIR_SHARE = 0.1
# A study whose settings are normal or skewed is looked for among at most this many columns.
MOST_OF_ANY_DISTRIBUTION = 25
# Fewer runs than this show no design.
FEWEST_RUNS = 8
# The evidence, in nats, with which several columns show that somebody planned them.
PLANNED_TOGETHER = 10.0
# Most studies draw at least this share of their settings uniformly.
UNIFORM_SHARE = 0.4
# With more results than this for each, a few columns are independent and uniform by chance.
MOST_RESULTS_PER_DRAW = 4


@dataclass(frozen=True)
class Experiment:
    settings: list[str]
    certain: bool
    """False where the settings are merely independent draws, as observed columns may be."""
    doubtful: list[str]
    """Columns that may be of either kind, and that go with a target, so that it matters."""


def find_experiment(frame: pl.DataFrame, hints: Hints) -> Experiment | None:
    """`frame` has one row for each run, and only the columns that may be settings."""
    if len(frame) < FEWEST_RUNS or not frame.width:
        return Experiment(list(hints.declared), True, []) if hints.declared else None
    sample, hints = _sample(frame, hints)
    known = bool(hints.declared) or hints.simulated
    if not known and hints.scenario is None and not _is_worth_weighing(sample):
        return None
    if not known and sample.head(FEWEST_SAMPLED).n_unique() < FEWEST_RUNS:
        return None
    weighing = Weighing(sample, hints)
    known |= weigh_scenarios(weighing)
    promising = known or _may_be_designed(weighing)
    if not promising and frame.width > MOST_OF_ANY_DISTRIBUTION:
        return None
    split = best_split(weighing, any_order=promising)
    noise = noise_among(split.settings, frame, weighing)
    settings = [name for name in frame.columns if name in split.settings and name not in noise]
    settings += [name for name in hints.targets if _is_planned_target(weighing, name, settings)]
    if not settings:
        return None
    if not known and not hints.seeded and holds_entities(weighing, settings):
        return None
    if known or _is_planned(weighing, settings) or _is_replicated(frame, weighing, settings):
        return Experiment(
            settings, True, [] if split.side_by_side else doubtful_columns(weighing, settings)
        )
    return Experiment(settings, False, []) if _is_sampled(weighing, split, settings) else None


def _sample(frame: pl.DataFrame, hints: Hints) -> tuple[pl.DataFrame, Hints]:
    """Whole scenarios where they are many, so that their replicates stay in sight."""
    wanted = max(FEWEST_SAMPLED, MOST_CELLS // max(frame.width, 15))
    if len(frame) <= wanted:
        return frame, hints
    rng = np.random.default_rng(0)
    scenario = hints.scenario
    if scenario is not None and scenario.max() * wanted / len(frame) > 100:
        rows = np.flatnonzero(rng.random(int(scenario.max()) + 1)[scenario] < wanted / len(frame))
    else:
        rows = np.sort(rng.choice(len(frame), wanted, replace=False))
    return frame[rows], replace(hints, scenario=None if scenario is None else scenario[rows])


def _is_worth_weighing(frame: pl.DataFrame) -> bool:
    if frame.width <= PROBED_COLUMNS:
        return True
    probed = frame.get_columns()[:: frame.width // PROBED_COLUMNS]
    evidence = [margin(Column.of(column)).evidence for column in probed]
    return bool(np.mean(np.array(evidence) > ANCHOR) >= FAIR_SHARE)


def _may_be_designed(weighing: Weighing) -> bool:
    """Whether enough columns are even or chosen. If not, only their order can show a design."""
    margins = [weighing.margins[name] for name in weighing.names]
    numbers = [column.values is not None for column in weighing.columns.values()]
    even = sum(
        m.evidence > 0.5 and (is_number or m.planned > 1.5)
        for m, is_number in zip(margins, numbers, strict=True)
    )
    return even >= 2 or bool(weighing.keys) or weighing.hints.seeded


def _is_planned_target(weighing: Weighing, name: str, settings: list[str]) -> bool:
    """Whether the user asks about a setting, as in telling the plan from its results."""
    if name in weighing.hints.declared:
        return True
    if name not in weighing.columns or weighing.margins[name].planned < PLANNED_ALONE:
        return False
    if any(weighing.columns[name].pairs_off_with(weighing.columns[other]) for other in settings):
        return is_named(name, words.PLAN)
    return not weighing.dependence(name, frozenset(settings)).on


def _is_planned(weighing: Weighing, settings: list[str]) -> bool:
    """Whether the settings are spread as only a plan spreads them."""
    columns = [weighing.columns[name] for name in settings if not is_named(name, words.CALENDAR)]
    columns = [column for column in columns if not column.is_count_of_groups]
    # A survey's answers come in a few chosen levels too, but neither evenly spaced nor dealt out.
    columns = [
        c for c in columns if c.is_spaced or not c.is_typed or weighing.margins[c.name].dealt > 1.5
    ]
    swept = [column for column in columns if column.is_typed and column.levels > 2]
    if len(swept) >= max(2, 0.6 * len(settings)):
        return True
    # One-hot flags change one at a time too, but have no seed beside them.
    changes = sum((column.changed for column in columns), np.zeros(1))
    if weighing.hints.seeded and len(columns) >= FEWEST_SHARED and changes.max() == 1:
        return True
    spread = [column.name for column in columns if column.is_continuous or column.is_even]
    planned = [weighing.margins[name].planned for name in spread]
    planned = [evidence for evidence in planned if evidence > 1.5]
    if weighing.hints.seeded and sum(planned) >= PLANNED_ALONE:
        return True
    return len(planned) >= max(2, len(settings) / 3) and sum(planned) >= PLANNED_TOGETHER


def _is_replicated(frame: pl.DataFrame, weighing: Weighing, settings: list[str]) -> bool:
    """Whether each of many combinations of a few independent columns was run equally often."""
    names = [name for name in settings if not is_named(name, words.CALENDAR)]
    if len(names) < FEWEST_SHARED or not any(map(weighing.repeats_by_design, names)):
        return False
    points = replicate_groups(frame, names)
    if points is None or points.max() < FEWEST_SCENARIOS:
        return False
    return usual_size(np.bincount(points)) > 1


def _is_sampled(weighing: Weighing, split: Split, settings: list[str]) -> bool:
    """Whether it is a Monte Carlo study: independent draws, and results that follow from them."""
    evidence = {name: margin.evidence for name, margin in weighing.margins.items()}
    results = [name for name in weighing.names if name not in settings]
    others = [name for name in results if name not in weighing.hints.targets]
    drawn = [
        name
        for name in settings
        if weighing.columns[name].values is not None
        and weighing.columns[name].levels > 4
        and not weighing.columns[name].is_count_of_groups
        and not is_named(name, words.CALENDAR)
    ]
    uniform = [name for name in drawn if evidence[name] > 0.5]
    irregular = [name for name in drawn if evidence[name] <= IRREGULAR]
    if not results and not weighing.hints.has_results:
        return False
    if len(results) > MOST_RESULTS_PER_DRAW * len(drawn):
        return False
    if len(irregular) > len(settings) / 2:
        return False
    # Results are seldom uniform. Where many are, they are inputs that go together.
    plainly_uniform = [name for name in others if evidence[name] > 2 * ANCHOR]
    if len(plainly_uniform) >= max(2, len(others) / 3):
        return False

    causes = {name: weighing.dependence(name, frozenset(settings)).on for name in results}
    # In a short table, many a column passes for independent, and one or two for uniform.
    if len(uniform) < max(2, UNIFORM_SHARE * len(drawn)):
        follow = all(len(on) > 1 and not on.isdisjoint(drawn) for on in causes.values())
        return len(drawn) >= 3 and split.side_by_side and follow
    if (
        len(uniform) < 3
        and len(others) > 1
        and sum(evidence[n] for n in uniform) < PLANNED_TOGETHER
    ):
        return False
    # Of two columns that go together, either may be the cause. One that joins several is a result.
    if others and not split.side_by_side and all(len(causes[name]) < 2 for name in others):
        return False
    # A track's speed follows from its type alone, and is no result of it.
    of_categories = [on for on in causes.values() if on and on.isdisjoint(drawn)]
    of_draws = [on for on in causes.values() if not on.isdisjoint(drawn)]
    return len(of_draws) > len(of_categories) or not of_categories
