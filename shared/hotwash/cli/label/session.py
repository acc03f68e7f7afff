"""One expert's sitting: which run comes next, and what each reply does. A journal rebuilds it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Protocol

from hotwash.cli.label.journal import Entry, Journal
from hotwash.errors import InvalidInput
from hotwash.methods.labeling.audit import audit
from hotwash.methods.labeling.labeler import PoolLabeler
from hotwash.schemas.base import Label
from hotwash.schemas.labeling import Audit, SessionParams
from hotwash.tables.selection import Selection

_USUAL_AUDIT = 100
_BETWEEN_CHECKS, _BETWEEN_AUDITS = 10, 50


@dataclass(frozen=True)
class Question:
    row: int
    values: dict[str, Label | None]
    heading: str


@dataclass(frozen=True)
class Reply:
    action: Literal["answer", "undo", "audit", "doubts", "quit"]
    label: Label | None = None
    note: str | None = None
    seconds: float | None = None


class Expert(Protocol):
    name: str

    def reply(self, question: Question) -> Reply: ...

    def hear(self, news: str) -> None: ...


class Session:
    def __init__(
        self, labeler: PoolLabeler, selection: Selection, journal: Journal, params: SessionParams
    ) -> None:
        self._labeler, self._selection, self._journal = labeler, selection, journal
        self._params, self._given = params, labeler.answers
        self._answers: list[Entry] = []
        """The answers that have not been undone, oldest first."""
        self._audits: list[tuple[Entry, int]] = []
        """Each audit, and how many answers came before it."""
        self._again: list[int] = []
        """Rows to show before any new one: after an undo, or for a second look."""
        self._settled_at: int | None = None
        for entry in journal.entries:
            self._check_unchanged(entry)
            self._apply(entry)

    @property
    def latest_audit(self) -> Audit | None:
        """What the last complete audit found, from each run's first answer after it began."""
        for number, (begun, start) in reversed(list(enumerate(self._audits, 1))):
            first = {entry.row: entry for entry in reversed(self._answers[start:])}
            if all(row in first for row in begun.rows):
                answers = [first[row] for row in begun.rows]
                experts = [answer.expert for answer in answers]
                return audit(begun.guesses, [answer.label for answer in answers], number, experts)
        return None

    def run(self, expert: Expert, until_settled: bool = False) -> None:
        """Put runs to the expert until they quit, or the budget, the target or the pool ends it."""
        while question := self._next(expert, until_settled):
            reply = expert.reply(question)
            if reply.action == "quit":
                return
            if reply.action == "answer":
                self._answer(question, reply, expert)
            elif reply.action == "undo":
                self._undo(expert)
            elif self._unaudited():
                expert.hear("Finish this audit first.")
            elif reply.action == "audit":
                self._begin_audit(expert)
            else:
                self._again = [doubt.row for doubt in self._labeler.doubts()]
                expert.hear(f"The model strongly doubts {len(self._again)} of the labels.")

    def _next(self, expert: Expert, until_settled: bool) -> Question | None:
        params = self._params
        if waiting := self._unaudited():
            return self._question(waiting[0], f"Audit {len(self._audits)}, {len(waiting)} to go")
        if self._again:
            was = self._labeler.answers.get(self._again[0])
            return self._question(self._again[0], "Again" if was is None else f"Was {was}")
        found = self.latest_audit
        if params.accuracy and found and found.accuracy.low >= params.accuracy:
            expert.hear("The audit confirms the target accuracy.")
            return None
        spent, since_audit = self._spent(), self._since_audit()
        settled = self._has_settled(expert)
        over = spent >= params.budget if params.budget is not None else until_settled and settled
        unsure = [entry.row for entry in self._answers if entry.label is None]
        rows = [] if over else self._labeler.ask(1, unsure)
        closing = not rows and bool(params.audit or params.accuracy) and since_audit != 0
        ripe = (
            params.accuracy and settled and (since_audit is None or since_audit >= _BETWEEN_AUDITS)
        )
        if (closing or ripe) and self._begin_audit(expert):
            return self._next(expert, until_settled)
        if not rows:
            return None
        return self._question(
            rows[0], f"Run {spent + 1}" + f" of {params.budget}" * bool(params.budget)
        )

    def _has_settled(self, expert: Expert) -> bool:
        count = len(self._labeler)
        if self._settled_at is None and count % _BETWEEN_CHECKS == 0 and self._labeler.settled():
            self._settled_at = count
            expert.hear("More labels have stopped helping, so it is time to audit.")
        return self._settled_at is not None

    def _answer(self, question: Question, reply: Reply, expert: Expert) -> None:
        auditing = bool(self._unaudited())
        fields = {"label": reply.label, "note": reply.note, "seconds": reply.seconds}
        self._record("answer", expert, row=question.row, values=question.values, **fields)
        self._again = [row for row in self._again if row != question.row]
        if auditing and not self._unaudited() and (found := self.latest_audit):
            expert.hear(f"The audit puts the accuracy at {found.accuracy.interval}.")

    def _undo(self, expert: Expert) -> None:
        floor = self._audits[-1][1] if self._audits else 0
        if self._audits and self._journal.entries[-1].kind == "audit":
            self._record("undo", expert)
            return
        # Once an audit's result is known, changing its answers would bend it.
        if len(self._answers) <= floor or (self._since_audit() == 0 and not self._unaudited()):
            expert.hear("There is nothing to undo.")
            return
        row = self._answers[-1].row
        self._record("undo", expert, row=row)
        self._again.insert(0, row)

    def _begin_audit(self, expert: Expert) -> bool:
        size, number = self._params.audit or _USUAL_AUDIT, len(self._audits) + 1
        try:
            rows, guesses = self._labeler.draw_audit(size, number)
        except InvalidInput as error:
            expert.hear(str(error))
            return False
        self._record("audit", expert, rows=rows, guesses=guesses)
        return True

    def _record(self, kind: Any, expert: Expert, **fields: Any) -> None:
        entry = Entry(kind=kind, at=datetime.now(UTC), expert=expert.name, **fields)
        self._journal.add(entry)
        self._apply(entry)

    def _apply(self, entry: Entry) -> None:
        if entry.kind == "audit":
            self._audits.append((entry, len(self._answers)))
            return
        if entry.kind == "answer":
            self._answers.append(entry)
        elif entry.row < 0:
            del self._audits[-1:]
        elif mine := [index for index, old in enumerate(self._answers) if old.row == entry.row]:
            del self._answers[mine[-1]]
        if len(self._labeler.pool.positions([entry.row], strict=False)):
            labels = [old.label for old in self._answers if old.row == entry.row]
            label = labels[-1] if labels else self._given.get(entry.row)
            self._labeler.forget([entry.row])
            if label is not None:
                self._labeler.tell([entry.row], [label])

    def _unaudited(self) -> list[int]:
        """The rows that the latest audit still waits for, unless the pool has lost one of them."""
        if not self._audits:
            return []
        begun, start = self._audits[-1]
        answered = {entry.row for entry in self._answers[start:]}
        waiting = [row for row in dict.fromkeys(begun.rows) if row not in answered]
        present = self._labeler.pool.positions(waiting, strict=False)
        return waiting if len(present) == len(waiting) else []

    def _since_audit(self) -> int | None:
        """How many answers have come since the latest audit's own."""
        if not self._audits:
            return None
        begun, start = self._audits[-1]
        return max(0, len(self._answers) - start - len(set(begun.rows)))

    def _spent(self) -> int:
        """How many runs have been labeled outside audits."""
        audited = {row for begun, _ in self._audits for row in begun.rows}
        return len({entry.row for entry in self._answers if entry.label is not None} - audited)

    def _question(self, row: int, heading: str) -> Question:
        return Question(row, self._values(row), heading)

    def _values(self, row: int) -> dict[str, Label | None]:
        """What the expert sees: the run's ids and settings, then the model's inputs."""
        selection = self._selection
        context = [n for n, role in selection.roles.items() if role in ("id", "scenario", "factor")]
        names = [
            n for n in dict.fromkeys(context + selection.inputs) if n not in selection.scope.targets
        ]
        run = selection.frame.row(int(self._labeler.pool.positions([row])[0]), named=True)
        return {n: run[n] if isinstance(run[n], Label | None) else str(run[n]) for n in names}

    def _check_unchanged(self, entry: Entry) -> None:
        if entry.kind != "answer" or not len(self._labeler.pool.positions([entry.row], False)):
            return
        now = self._values(entry.row)
        shared = now.keys() & entry.values.keys()
        if not shared or any(now[name] != entry.values[name] for name in shared):
            raise InvalidInput(
                f"Row {entry.row} is no longer the run that was labeled in "
                f"{str(self._journal.path)!r}; restore the table, or start afresh with "
                "--answers and a new file."
            )
