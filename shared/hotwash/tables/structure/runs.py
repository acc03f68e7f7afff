"""Which rows are one run, and which columns hold its time step and its entities."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from hotwash.errors import InvalidInput, listed
from hotwash.schemas.arrays import IntArray
from hotwash.schemas.columns import Role
from hotwash.tables.replicates import constant_within, first_rows, group_codes, rises
from hotwash.tables.structure import vocabulary as words
from hotwash.tables.structure.levels import as_numbers
from hotwash.tables.structure.vocabulary import is_named, named

# A counter with no telling name needs this many steps, since a swept setting counts up too.
FEWEST_UNNAMED_STEPS = 10
# The same for a time with no id beside it, or one that starts at 0.
FEWEST_STEPS = 4
# Runs have at least this many rows on average. An id that repeats now and then is a rerun.
FEWEST_ROWS_PER_RUN = 1.5
# A log's layout shows in its first rows, which spares a pass over every column.
HEAD = 2000
# Ids are consecutive, but for the runs that were lost.
DENSE = 0.8


@dataclass(frozen=True)
class Runs:
    """A table in which a run, or a track, has several rows."""

    of_row: IntArray
    """Each row's run, numbered from 0 in order of appearance."""
    ids: list[str] = field(default_factory=list)
    step: str | None = None
    entities: list[str] = field(default_factory=list)

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1

    def among(self, rows: IntArray) -> "Runs":
        return replace(self, of_row=group_codes(pl.DataFrame({"run": self.of_row[rows]}), ["run"]))

    @property
    def tracked(self) -> bool:
        """Whether the rows are sightings of tracks, whose attributes are no experiment's."""
        return bool(named(self.ids, words.TRACK, words.ENTITY) or named(self.entities, words.TRACK))


def find_runs(
    frame: pl.DataFrame, declared: dict[str, Role], recognised: dict[str, Role], free: list[str]
) -> Runs | None:
    """None where each row is a run. Only `free` columns may be given a role here."""
    roles = recognised | declared
    candidates = [name for name in free if roles.get(name) in (None, "id")]
    entities = _with_role(declared, "entity") or [
        name for name in named(candidates, words.ENTITY, words.TRACK) if _is_label(frame[name])
    ]
    # A declared id that tells all rows apart is a key, which a log of steps may have as well.
    ids = [name for name in _with_role(declared, "id") if not _is_unique(frame, [name])] or [
        name for name in named(candidates, words.RUN) if _is_label(frame[name])
    ]
    if any(_is_unique(frame, [name]) for name in ids) and "step" not in declared.values():
        return None
    ids = [name for name in ids if frame[name].min() != frame[name].max()]
    context = _with_role(roles, "scenario", "seed")
    others = [name for name in candidates if name not in (*ids, *entities)]
    search = _Search(frame, ids, entities, context, others)

    if steps := _with_role(declared, "step"):
        return search.along_declared(steps)
    for step in search.steps():
        if runs := search.along(step):
            return runs
    return search.without_step()


@dataclass(frozen=True)
class _Search:
    frame: pl.DataFrame
    ids: list[str]
    entities: list[str]
    context: list[str]
    """Scenarios and seeds, which tell runs apart where a run's number does not."""
    others: list[str]

    def steps(self) -> list[str]:
        """The columns that may be the time step, the likeliest first."""
        head = self.frame.head(HEAD)
        ordered = [n for n in self.others if _is_ordered(head[n]) and not is_named(n, words.PLAN)]
        by_name = named(ordered, words.STEP_COUNT) + named(ordered, words.STEP, words.CALENDAR)
        dated = [name for name in ordered if head[name].dtype.is_temporal()]
        counters = [name for name in ordered if _counts_from_start(head[name])]
        return list(dict.fromkeys([*by_name, *dated, *counters]))

    def along_declared(self, steps: list[str]) -> Runs | None:
        if len(steps) > 1:
            raise InvalidInput(f"A table has one time step; choose among {listed(steps)}.")
        step = steps[0]
        if not _is_ordered(self.frame[step]):
            raise InvalidInput(f"The time step {step!r} must hold numbers or times.")
        runs = self.along(step, declared=True)
        ends_runs = any(_is_unique(self.frame, [name]) for name in self.ids)
        if runs is None and not ends_runs and not _is_unique(self.frame, [step]):
            raise InvalidInput(
                f"Several rows share a value of {step!r}, and nothing shows which are one run; "
                "name the run's column with --id, and an agent's with --entity."
            )
        return runs

    def along(self, step: str, declared: bool = False) -> Runs | None:
        """The runs, if `step` counts up within each."""
        column = self.frame[step]
        is_time = declared or is_named(step, words.STEP) or column.dtype.is_temporal()
        has_id = bool(self.ids or self.entities)
        if not declared and not _may_be_step(column, is_time, has_id):
            return None
        others = [name for name in self.others if name != step]
        if is_time and self.ids and _is_unique(self.frame, [*self.ids, step, *self.entities]):
            numbers = group_codes(self.frame, [*self.ids, *self.context])
            runs = Runs(numbers, self.ids, step, self.entities)
            return runs if _has_steps(column, numbers) else None
        if self.entities and not self.ids:
            key = [*self.entities, *self.context]
            are_tracks = named(self.entities, words.TRACK) or not self.context
            if are_tracks and _is_unique(self.frame, [*key, step]):
                runs = Runs(group_codes(self.frame, key), self.entities, step)
                return runs if _has_steps(column, runs.of_row) else None
        # The quarters of each year repeat as runs would.
        steady = _steady(self.frame, step, [n for n in others if not is_named(n, words.CALENDAR)])
        ids = self.ids or _unnamed_id(self.frame, step, steady, self.entities)
        if not (is_time or is_named(step, words.CALENDAR)) and not self._is_log(ids, step, others):
            return None

        key = [*ids, *self.context]
        entities = self.entities
        if ids and not entities and not _is_unique(self.frame, [*key, step]):
            entities = _unnamed_entity(self.frame, key, step, steady)
        if not ids:
            key += [name for name in steady if name not in entities]
        of_row = _number_runs(self.frame, key, step, entities)
        if of_row is None or not _has_steps(column, of_row):
            return None
        return Runs(of_row, ids, step, entities)

    def _is_log(self, ids: list[str], step: str, others: list[str]) -> bool:
        """Whether a counter with no telling name runs beside an id that fixes other columns."""
        if not ids:
            return bool(self.entities)
        within = group_codes(self.frame, ids)
        fixed = set(constant_within(self.frame, others, within)) - set(ids)
        return any(self.frame[name].n_unique() > 1 for name in fixed)

    def without_step(self) -> Runs | None:
        """Runs whose rows are entities at one time, or tracks whose rows have no time."""
        ids, entities = (self.ids, self.entities) if self.ids else (self.entities, [])
        if not ids or not (self.ids or named(ids, words.TRACK)):
            return None
        of_row = group_codes(self.frame, [*ids, *self.context])
        runs = Runs(of_row, ids, None, entities)
        if runs.count < 2 or len(of_row) < FEWEST_ROWS_PER_RUN * runs.count:
            return None
        if entities:
            return runs if _is_unique(self.frame, [*ids, *self.context, *entities]) else None
        # Replicates may be numbered as `run` too, but then the settings change within a number.
        fixed = constant_within(self.frame, self.others, of_row)
        fixes_others = any(self.frame[name].n_unique() > 1 for name in fixed)
        is_track_id = runs.tracked and runs.count >= FEWEST_UNNAMED_STEPS
        if self.context and not constant_within(
            self.frame, self.context, group_codes(self.frame, ids)
        ):
            return None
        return runs if is_track_id or (self.ids and fixes_others) else None


def _with_role(roles: dict[str, Role], *wanted: Role) -> list[str]:
    return [name for name, role in roles.items() if role in wanted]


def _is_ordered(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype.is_temporal()


def _is_label(column: pl.Series) -> bool:
    """Whether it holds words or whole numbers, as an id does."""
    if column.dtype.is_float():
        return bool((column == column.round()).all())
    return column.dtype.is_integer() or column.dtype == pl.String


def _is_unique(frame: pl.DataFrame, key: list[str]) -> bool:
    key = list(dict.fromkeys(key))
    head = frame.head(HEAD)
    if head.n_unique(key) < len(head):
        return False
    return rises(frame, key) or frame.n_unique(key) == len(frame)


def _counts_from_start(column: pl.Series) -> bool:
    """Whether it goes up in even steps from 0 or 1, and no later value is the commoner."""
    if not column.dtype.is_numeric() or column.has_nulls() or column.min() not in (0, 1):
        return False
    values, counts = np.unique(as_numbers(column), return_counts=True)
    if len(values) < FEWEST_STEPS or counts[0] < 2:
        return False
    gaps = np.diff(values)
    return bool(np.allclose(gaps, gaps[0]) and counts[0] == counts[1] == counts.max())


def _may_be_step(column: pl.Series, is_time: bool, has_id: bool) -> bool:
    if column.has_nulls():
        return False
    if is_time and has_id:
        return column.min() != column.max()
    steps = column.n_unique()
    if is_time:
        starts_early = column.dtype.is_temporal() or (column <= 1).any()
        return steps >= (FEWEST_STEPS if starts_early else 2 * FEWEST_UNNAMED_STEPS)
    return steps >= (FEWEST_STEPS if column.min() == 0 else FEWEST_UNNAMED_STEPS)


def _steady(frame: pl.DataFrame, step: str, names: list[str]) -> list[str]:
    """The columns that no run changes. Each step's values are among those of the fullest step.

    Runs may stop early, so a later step can hold fewer of them.
    """
    counts = (
        frame[step].alias("step").value_counts().sort("count", "step", descending=[True, False])
    )
    counts = counts.filter(pl.col("count") > 1)
    if counts.height < 2:
        return []
    fullest, second, middle = (
        frame.filter(frame[step] == counts.item(at, "step")) for at in (0, 1, counts.height // 2)
    )
    return [
        name
        for name in names
        if all(_is_among(later[name], fullest[name]) for later in (second, middle))
        and fullest[name].n_unique() == frame[name].n_unique() > 1
    ]


def _is_among(some: pl.Series, whole: pl.Series) -> bool:
    """Whether no value occurs more often in `some` than in `whole`."""
    both = pl.DataFrame({"value": pl.concat([some, whole])})
    signs = np.repeat([1, -1], [len(some), len(whole)])
    return bool((np.bincount(group_codes(both, ["value"]), signs) <= 0).all())


def _is_id_like(column: pl.Series) -> bool:
    if column.dtype == pl.String:
        return True
    if not column.dtype.is_integer():
        return False
    values = column.drop_nulls().unique().cast(pl.Float64).to_numpy()
    return bool(len(values) and len(values) >= DENSE * (np.ptp(values) + 1))


def _unnamed_id(
    frame: pl.DataFrame, step: str, steady: list[str], entities: list[str]
) -> list[str]:
    """A column that tells the rows of each step apart. Alone, it may be the one swept setting."""
    for name in steady:
        says_id = name.casefold().endswith("id")
        may_be_id = says_id or (len(steady) > 1 and _is_id_like(frame[name]))
        if may_be_id and _is_unique(frame, [name, step, *entities]):
            return [name]
    return []


def _unnamed_entity(frame: pl.DataFrame, key: list[str], step: str, steady: list[str]) -> list[str]:
    """A column that repeats the same ids at each step of each run.

    A plan does that too, where each has its own run 1. But its rows lie apart, and the number of a
    run then fixes no setting.
    """
    same_moment = np.diff(group_codes(frame, [*key, step])) == 0
    fixed = set(constant_within(frame, steady, group_codes(frame, key))) - set(key)
    if same_moment.mean() < 1 / 3 and not fixed:
        return []
    for name in steady:
        may_be_id = name not in key and _is_id_like(frame[name]) and not is_named(name, words.PLAN)
        if may_be_id and _is_unique(frame, [*key, step, name]):
            return [name]
    return []


def _number_runs(
    frame: pl.DataFrame, key: list[str], step: str, entities: list[str]
) -> IntArray | None:
    """Rows with one key are one run until its time starts again, as in two joined batches."""
    of_row = group_codes(frame, key) if key else np.zeros(len(frame), dtype=np.int64)
    if _is_unique(frame, [*key, step, *entities]):
        return of_row
    entity = group_codes(frame, entities) if entities else np.zeros_like(of_row)
    rows = pl.DataFrame({"key": of_row, "entity": entity, "time": frame[step]})
    time = pl.col("time")
    rows = rows.with_columns(lap=(time < time.shift()).fill_null(False).cum_sum().over("key"))
    of_row = group_codes(rows, ["key", "lap"])
    # Events may share a moment, but in a log most rows move the time on.
    moments = rows.n_unique(["key", "lap", "entity", "time"])
    starts = rows.group_by("key", "lap").agg(time.first())["time"]
    start_together = starts.unique_counts().to_numpy().max() >= DENSE * len(starts)
    never_restart = rows["lap"].max() == 0 and bool(key)
    return of_row if never_restart or (start_together and moments >= DENSE * len(rows)) else None


def _has_steps(column: pl.Series, of_row: IntArray) -> bool:
    runs = int(of_row.max()) + 1
    later = (column != column.gather(first_rows(of_row)[of_row])).to_numpy()
    return runs > 1 and int(np.count_nonzero(np.bincount(of_row, later))) >= runs / 2
