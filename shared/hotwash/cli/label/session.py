"""One expert's sitting: which run comes next, and what each reply does."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, Protocol

from hotwash.analyses.labeling.audit import usual_size
from hotwash.analyses.labeling.labeler import PoolLabeler
from hotwash.analyses.labeling.run_index import RunIndex
from hotwash.analyses.labeling.series import RunSeries
from hotwash.cli.label.history import History
from hotwash.cli.label.journal import Entry, Journal
from hotwash.errors import InvalidInput
from hotwash.schemas.base import Label
from hotwash.schemas.labeling import Series, SessionParams
from hotwash.tables.selected_columns import CONSTANT

_BETWEEN_CHECKS, _BETWEEN_AUDITS = 10, 50


@dataclass(frozen=True)
class Question:
    row: int
    values: dict[str, Label | None]
    heading: str
    summary: str | None
    """How the run's rows became its values."""
    series: list[Series]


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
        self, labeler: PoolLabeler, index: RunIndex, journal: Journal, params: SessionParams
    ) -> None:
        self._labeler, self._index, self._journal = labeler, index, journal
        self._params, self._given = params, labeler.answers
        self.history = History(map(self._by_run, journal.entries))
        self._again: list[int] = []
        """Rows to show before any new one: after an undo, or for a second look."""
        self._settled = False
        selection = index.selection
        structure = selection.structure
        context = structure.named("id", "scenario", "entity", "step") + structure.named("factor")
        self._hidden = {*selection.scope.targets, *structure.named("ignore")}
        shown = dict.fromkeys(context + selection.inputs)
        self._shown = [n for n in shown if n not in self._hidden and n in index.frame.columns]
        """What the expert sees: the run's ids and settings, then the model's inputs."""
        # A result that ends alike in every run is no input, and may still have moved on the way.
        ends_alike = [c.name for c in selection.scope.columns_left_out if c.reason == CONSTANT]
        self._series = RunSeries(index, selection.inputs + ends_alike)
        for entry in journal.entries:
            self._check_unchanged(entry)
        self._teach(self._in_pool(self.history.labels))

    def run(self, expert: Expert, replay: bool = False) -> None:
        """Put runs to the expert until they quit, or the budget, the target or the pool ends it.

        A replay never quits, so without a budget it ends once more labels have stopped helping.
        """
        while question := self._next(expert, replay):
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

    def _next(self, expert: Expert, replay: bool) -> Question | None:
        params, history = self._params, self.history
        if waiting := self._unaudited():
            return self._question(waiting[0], f"Audit {len(history.audits)}, {len(waiting)} to go")
        if self._again:
            was = self._labeler.answers.get(self._again[0])
            return self._question(self._again[0], "Again" if was is None else f"Was {was}")
        if (
            params.accuracy
            and (found := history.latest_audit)
            and found.accuracy.low >= params.accuracy
        ):
            expert.hear("The audit confirms the target accuracy.")
            return None
        over = self._is_over(expert, replay)
        rows = [] if over else self._labeler.ask(1, history.unsure)
        if self._audit_is_due(ending=not rows) and self._begin_audit(expert):
            return self._next(expert, replay)
        heading = f"Run {history.spent + 1}" + f" of {params.budget}" * bool(params.budget)
        return self._question(rows[0], heading) if rows else None

    def _is_over(self, expert: Expert, replay: bool) -> bool:
        budget = self._params.budget
        if budget is not None and self.history.spent >= budget:
            return True
        # The check costs two rounds, and a replay to a budget has no use for it.
        matters = not replay or budget is None or self._params.accuracy
        due = matters and not self._settled and len(self._labeler) % _BETWEEN_CHECKS == 0
        if due and self._labeler.settled():
            self._settled = True
            expert.hear("More labels have stopped helping, so it is time to audit.")
        return replay and budget is None and self._settled

    def _audit_is_due(self, ending: bool) -> bool:
        params, since = self._params, self.history.since_audit
        if ending:
            return bool(params.audit or params.accuracy) and since != 0
        return (
            bool(params.accuracy) and self._settled and (since is None or since >= _BETWEEN_AUDITS)
        )

    def _answer(self, question: Question, reply: Reply, expert: Expert) -> None:
        auditing = bool(self._unaudited())
        fields: dict[str, Any] = {
            "label": reply.label,
            "note": reply.note,
            "seconds": reply.seconds,
        }
        if self._index.merged:
            cells = self._index.cells(question.row)
            fields["cells"] = _plain(cells, [*self._shown, *self._index.merged.entities])
        self._record("answer", expert, row=question.row, values=question.values, **fields)
        self._again = [row for row in self._again if row != question.row]
        if auditing and not self._unaudited() and (found := self.history.latest_audit):
            expert.hear(f"The audit puts the accuracy at {found.accuracy.interval}.")

    def _undo(self, expert: Expert) -> None:
        history = self.history
        if history.audits and self._journal.entries[-1].kind == "audit":
            self._record("undo", expert)
            return
        floor = history.audits[-1][1] if history.audits else 0
        # Once an audit's result is known, changing its answers would bend it.
        if len(history.answers) <= floor or (history.since_audit == 0 and not self._unaudited()):
            expert.hear("There is nothing to undo.")
            return
        row = history.answers[-1].row
        self._record("undo", expert, row=row)
        self._again[:0] = self._in_pool([row])

    def _begin_audit(self, expert: Expert) -> bool:
        number = len(self.history.audits) + 1
        size = self._params.audit or usual_size(self._params.accuracy, number)
        try:
            rows, guesses = self._labeler.draw_audit(size, number)
        except InvalidInput as error:
            expert.hear(str(error))
            return False
        self._record("audit", expert, rows=rows, guesses=guesses)
        return True

    def _record(self, kind: Any, expert: Expert, **fields: Any) -> None:
        per_run = self._index.per_run
        entry = Entry(
            kind=kind, at=datetime.now(UTC), expert=expert.name, per_run=per_run, **fields
        )
        self._journal.add(entry)
        self.history.add(entry)
        self._teach(self._in_pool([entry.row]))

    def _by_run(self, entry: Entry) -> Entry:
        """The entry with the rows by which its runs go now, when steps may have been added."""
        rows = self._index.run_rows(entry.rows).tolist()
        return entry.model_copy(update={"row": self._index.run_row(entry.row), "rows": rows})

    def _teach(self, rows: list[int]) -> None:
        """Give the labeler these rows' labels as they now stand."""
        said = self.history.labels
        labels = {row: said.get(row, self._given.get(row)) for row in rows}
        known = {row: label for row, label in labels.items() if label is not None}
        self._labeler.forget(rows)
        self._labeler.tell(known, known.values())

    def _in_pool(self, rows: Iterable[int]) -> list[int]:
        """A journal can hold rows that this sitting's filter leaves out."""
        pool = self._labeler.pool
        return pool.rows[pool.positions(rows, strict=False)].tolist()

    def _unaudited(self) -> list[int]:
        """The rows that the latest audit still waits for, unless the pool has lost one of them."""
        waiting = self.history.unaudited
        return waiting if self._in_pool(waiting) == waiting else []

    def _question(self, row: int, heading: str) -> Question:
        values, series = self._index.values(row), self._series.of(row)
        shown = dict.fromkeys([*self._shown, *(one.name for one in series)])
        return Question(row, _plain(values, shown), heading, self._index.selection.summary, series)

    def _check_unchanged(self, entry: Entry) -> None:
        if entry.kind != "answer" or not self._in_pool([self._index.run_row(entry.row)]):
            return
        then, cells = entry.cells or entry.values, self._index.cells(entry.row)
        now = _plain(cells, cells.keys() & then.keys() - self._hidden)
        if not now or any(now[name] != then[name] for name in now):
            raise InvalidInput(
                f"Row {entry.row} is no longer the run that was labeled in "
                f"{str(self._journal.path)!r}; restore the table, or start afresh with "
                "--answers and a new file."
            )


def _plain(run: dict[str, Any], names: Iterable[str]) -> dict[str, Label | None]:
    return {n: run[n] if isinstance(run[n], Label | None) else str(run[n]) for n in names}
