"""What to tell someone whose push has stored keys with other values.

They may have corrected those runs, numbered new runs from 1 again, or left the step out of the key.
Replacing suits only the first, and otherwise withdraws good runs.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from hotwash.errors import Conflict, counted, listed
from hotwash.schemas.columns import Role
from hotwash.store.datasets.runs import Runs
from hotwash.tables.names import snake_case
from hotwash.tables.roles import recognised_role

# A correction changes what a run produced, and not which run it was or how it was set up.
_SET_UP: tuple[Role, ...] = ("scenario", "seed", "factor")
_WITHIN_A_RUN: tuple[Role, ...] = ("step", "entity")
# One column alone is more likely a corrected result, even in a table that has no other.
_FEWEST_DIFFERENCES = 2
# A corrected file repeats most of its runs unchanged. This many clashes with none unchanged do not.
_WHOLE_WAVE = 5
# Names choose only the advice here: the push is refused whichever it is.
_RUN_NAME = re.compile(r"(run|trial|experiment|eval|sim|simulation|case)_?(id|no|nr|num|number)?")
_WITHIN_A_RUN_NAME = re.compile(r"(time_?)?step|ticks?|(agent|entity)_?id")
_TRAILING_DIGITS = r"(\d{1,18})$"


def key_text(frame: pl.DataFrame, key: Sequence[str], row: int) -> str:
    """One run's key as a message quotes it: `'run' = 3, 'step' = 10`."""
    return ", ".join(f"{name!r} = {frame.get_column(name)[row]!r}" for name in key)


@dataclass(frozen=True)
class Clashes:
    """The runs `sent`, row by row beside the ones `held` under the same keys."""

    sent: pl.DataFrame
    held: pl.DataFrame
    differences: pl.DataFrame
    """For each cell, whether the two differ."""
    unchanged: int
    """How many other runs of the push are stored just as they were sent."""
    stored: Runs

    def conflict(self) -> Conflict:
        differing = [column.name for column in self.differences.get_columns() if column.any()]
        within_a_run = [name for name in self._altered if self._roles[name] in _WITHIN_A_RUN]
        set_up = [name for name in self._altered if self._roles[name] in _SET_UP]

        if within_a_run:
            advice = (
                f"These look like other rows of the same run; add {listed(within_a_run)} to the "
                "key, with one --key for each of its columns."
            )
        elif set_up or self._differ_widely():
            advice = (
                "These look like other runs under numbers that are taken. To keep both, renumber "
                f"the new ones{self._free_numbers()}, or push them to another dataset. A plan "
                "from `hotwash design --report` numbers on by itself."
            )
        else:
            advice = (
                f"If these are new runs, renumber them{self._free_numbers()}. Only if they correct "
                "the stored ones, push with --replace (?replace=true), which withdraws those."
            )
        example = self._example((within_a_run or set_up or differing)[0])
        return Conflict(
            f"The push has other values for {counted(self.sent.height, 'stored run')}, so nothing "
            f"was added: {example}. {advice}"
        )

    def _example(self, name: str) -> str:
        row = self.differences[name].arg_true()[0]
        return (
            f"the run with {key_text(self.sent, self.stored.state.key, row)} is stored with "
            f"{name!r} = {self.held[name][row]!r}, not {self.sent[name][row]!r}"
        )

    @cached_property
    def _roles(self) -> Mapping[str, Role | None]:
        declared = self.stored.state.columns
        return {
            column.name: declared[column.name].role or _likely_role(column)
            for column in self.stored.frame.get_columns()
        }

    @cached_property
    def _altered(self) -> Mapping[str, int]:
        """By column, how many runs change a value. Filling a blank says nothing of the run."""
        counts = {}
        for name in self._roles:
            both_filled = self.sent[name].is_not_null() & self.held[name].is_not_null()
            if count := (self.differences[name] & both_filled).sum():
                counts[name] = int(count)
        return counts

    def _differ_widely(self) -> bool:
        """Whether the runs differ too much for a correction, in columns that may be settings."""
        undeclared = [
            name
            for name, role in self._roles.items()
            if role is None and name not in self.stored.state.key
        ]
        per_run = sum(self._altered.get(name, 0) for name in undeclared) / self.sent.height
        if per_run < _FEWEST_DIFFERENCES:
            return False
        if self.sent.height >= _WHOLE_WAVE and not self.unchanged:
            return True

        # A column that every run shares would agree between different runs too.
        telling = [
            name
            for name in undeclared
            if name in self._altered or self.stored.frame[name].n_unique() > 1
        ]
        return per_run > len(telling) / 2

    def _free_numbers(self) -> str:
        """Where the numbers of new runs may start. A scenario's too, or they pass as replicates."""
        key = self.stored.state.key
        run = key if len(key) == 1 else [name for name in key if self._roles[name] == "id"]
        scenario = [name for name, role in self._roles.items() if role == "scenario"]
        starts = [
            f"{name!r} = {following!r}"
            for name in dict.fromkeys([*run, *scenario])
            if (following := _following(self.stored.frame[name])) is not None
        ]
        return f" from {' and '.join(starts)}" if starts else ""


def _likely_role(column: pl.Series) -> Role | None:
    name = snake_case(column.name)
    if _WITHIN_A_RUN_NAME.fullmatch(name):
        return "step"
    return "id" if _RUN_NAME.fullmatch(name) else recognised_role(column)


def _following(ids: pl.Series) -> int | str | None:
    """The id after the highest: 43 after 42, and `R0043` after `R0042`."""
    if not ids.count():
        return None
    if ids.dtype.is_integer():
        return ids.sort(nulls_last=False)[-1] + 1
    if ids.dtype != pl.String:
        return None

    digits = ids.str.extract(_TRAILING_DIGITS)
    row = digits.cast(pl.Int64, strict=False).arg_max()
    if row is None:
        return None
    number = str(int(digits[row]) + 1).zfill(len(digits[row]))
    return ids[row].removesuffix(digits[row]) + number
