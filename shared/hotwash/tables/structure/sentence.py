"""How a table was understood, in the sentence that opens every report."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hotwash.errors import counted, listed

# A sentence names this many columns of a kind, and counts the rest.
MOST_NAMES = 3


@dataclass(frozen=True)
class Understanding:
    runs: int
    noun: str
    """What each of them is: a run, a track, or just a row."""
    rows: int = 0
    """How many rows the runs have between them, if that is more."""
    step: str | None = None
    entities: Sequence[str] = ()
    summary: str | None = None
    """How each run's rows became one."""
    groups: int | None = None
    grouping: str = "of {} scenario"
    plans: int | None = None
    settings: int | None = None
    inputs: int | None = None
    """Stated where they are not just the settings."""
    results: Sequence[str] = ()
    of_a_result: bool = False
    """Whether a target is among the results, so that the rest are other results."""
    copies: Sequence[str] = ()
    failed: int = 0
    codes: Sequence[float] = field(default_factory=list)

    def __str__(self) -> str:
        clauses = [self._rows(), self._columns(), self._results(), self._copies(), self._failures()]
        return "; ".join(filter(None, clauses)) + "."

    def _rows(self) -> str:
        text = counted(self.runs, self.noun)
        if self.groups:
            text += " " + self.grouping.format(f"{self.groups:,}") + "s" * (self.groups != 1)
        if self.plans:
            text += f" under {counted(self.plans, 'plan')}"
        if self.rows > self.runs:
            each = " and ".join(map(repr, filter(None, [self.step, *self.entities])))
            text += f", in {self.rows:,} rows" + (f" by {each}" if each else "")
            text += f", each {self.noun} taken {self.summary}" if self.summary else ""
        return text

    def _columns(self) -> str:
        if self.settings is not None:
            return counted(self.settings, "setting")
        return "no designed experiment" if self.inputs is None else counted(self.inputs, "input")

    def _results(self) -> str:
        count = len(self.results)
        if not count:
            return ""
        if count > MOST_NAMES + 1:
            return counted(count, "other result" if self.of_a_result else "result")
        names = listed(self.results)
        if count == 1:
            return f"{names} is {'another' if self.of_a_result else 'the'} result"
        return f"{names} are {'other ' * self.of_a_result}results"

    def _copies(self) -> str:
        if not self.copies:
            return ""
        return f"{listed(self.copies, MOST_NAMES)} restate{'s' * (len(self.copies) == 1)} the target"

    def _failures(self) -> str:
        if not self.failed:
            return ""
        codes = " or ".join(f"{code:.10g}" for code in sorted(set(self.codes)))
        return f"{counted(self.failed, self.noun)} failed, with the code {codes}"
