"""What a campaign's record of answers comes to, run by run."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from hotwash.schemas.base import Label
from hotwash.schemas.campaigns import Answer


@dataclass
class Case:
    """The entries on one run that have not been undone."""

    entries: list[Answer]
    opinions: dict[str, Answer] = field(default_factory=dict)
    """Each expert's latest answer, in the order in which they first answered."""
    ruling: Answer | None = None
    singled_out: bool = False
    asked_again: bool = False

    def __post_init__(self) -> None:
        for entry in self.entries:
            if entry.kind == "again":
                self.singled_out = self.asked_again = True
            elif entry.kind == "ruling":
                self.ruling, self.asked_again = entry, False
            else:
                self.asked_again &= entry.expert in self.opinions
                self.opinions[entry.expert] = entry
        self.sure = [answer for answer in self.opinions.values() if answer.label is not None]
        votes = Counter(answer.label for answer in self.sure)
        self.disputed = len(votes) > 1 and self.ruling is None
        leading = max(self.sure, key=lambda a: (votes[a.label], a.number), default=None)
        deciding = self.ruling or leading
        self.label: Label | None = None if deciding is None else deciding.label
        """A ruling, or else what most experts say, or in a tie what was said last."""


class Ledger:
    """Reads the record in order. The same entries always give the same ledger.

    Entries keep the rows that they were given on. All else goes by `run_row` of those, so that
    answers on different steps of one run meet in one case.
    """

    def __init__(self, entries: Iterable[Answer] = (), run_row: Callable[[int], int] = int) -> None:
        self.run_row = run_row
        self.entries: list[Answer] = []
        self.cases: dict[int, Case] = {}
        # Kept up entry by entry, so that a click doesn't read every case.
        self.labels: dict[int, Label] = {}
        self.answered: set[int] = set()
        self.extend(entries)

    def __len__(self) -> int:
        return len(self.entries)

    def extend(self, entries: Iterable[Answer]) -> None:
        for entry in entries:
            self.entries.append(entry)
            before = self.case(entry.row).entries
            if entry.kind == "undo":
                standing = [other for other in before if other.number != entry.undoes]
            else:
                standing = [*before, entry]
            self._restate(self.run_row(entry.row), Case(standing))

    def case(self, row: int) -> Case:
        return self.cases.get(self.run_row(row)) or Case([])

    def first_number(self, row: int) -> int:
        """When a run was first answered, or 0 if it never was."""
        return self.cases[row].entries[0].number if row in self.cases else 0

    def stands(self, entry: Answer) -> bool:
        """Whether an entry is an answer, and has not been undone."""
        return entry.kind != "again" and entry in self.case(entry.row).entries

    def latest_by(self, expert: str) -> Answer | None:
        own = (entry for entry in reversed(self.entries) if entry.expert == expert)
        return next(filter(self.stands, own), None)

    def _restate(self, row: int, case: Case) -> None:
        self.labels.pop(row, None)
        self.answered.discard(row)
        if not case.entries:
            del self.cases[row]
            return
        self.cases[row] = case
        if case.opinions or case.ruling:
            self.answered.add(row)
        if case.label is not None:
            self.labels[row] = case.label
