"""What a journal's entries come to: the answers that stand, and the audits among them."""

from collections.abc import Iterable

from hotwash.analyses.labeling.audit import audit
from hotwash.cli.label.journal import Entry
from hotwash.schemas.base import Label
from hotwash.schemas.labeling import Audit


class History:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self.answers: list[Entry] = []
        """The answers that have not been undone, oldest first."""
        self.audits: list[tuple[Entry, int]] = []
        """Each audit, and how many answers came before it."""
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        if entry.kind == "audit":
            self.audits.append((entry, len(self.answers)))
        elif entry.kind == "answer":
            self.answers.append(entry)
        elif entry.row < 0:
            del self.audits[-1:]
        elif same := [index for index, old in enumerate(self.answers) if old.row == entry.row]:
            del self.answers[same[-1]]

    @property
    def labels(self) -> dict[int, Label | None]:
        """Each answered row's latest label, or None where the expert was unsure."""
        return {entry.row: entry.label for entry in self.answers}

    @property
    def unsure(self) -> list[int]:
        return [entry.row for entry in self.answers if entry.label is None]

    @property
    def spent(self) -> int:
        """How many runs have been labeled outside audits."""
        audited = {row for begun, _ in self.audits for row in begun.rows}
        return len({entry.row for entry in self.answers if entry.label is not None} - audited)

    @property
    def unaudited(self) -> list[int]:
        """The rows that the latest audit still waits for."""
        if not self.audits:
            return []
        begun, start = self.audits[-1]
        answered = {entry.row for entry in self.answers[start:]}
        return [row for row in dict.fromkeys(begun.rows) if row not in answered]

    @property
    def since_audit(self) -> int | None:
        """How many answers have come since the latest audit's own."""
        if not self.audits:
            return None
        begun, start = self.audits[-1]
        return max(0, len(self.answers) - start - len(set(begun.rows)))

    @property
    def latest_audit(self) -> Audit | None:
        """What the last complete audit found, from each run's first answer after it began."""
        for number, (begun, start) in reversed(list(enumerate(self.audits, 1))):
            first = {entry.row: entry for entry in reversed(self.answers[start:])}
            if all(row in first for row in begun.rows):
                answers = [first[row] for row in begun.rows]
                experts = [answer.expert for answer in answers]
                return audit(begun.guesses, [answer.label for answer in answers], number, experts)
        return None
