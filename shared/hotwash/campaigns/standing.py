"""How a campaign stands at one moment, and which of its runs wait for an expert."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hotwash.analyses.labeling.pool import places_in
from hotwash.campaigns.audits import audited_accuracy, blind_answers
from hotwash.campaigns.ledger import Case, Ledger
from hotwash.campaigns.pool import CampaignPool
from hotwash.schemas.arrays import BoolArray, IntArray
from hotwash.schemas.campaigns import Accuracy, AuditSample, NewCampaign, OpenAudit, StopReason

_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Standing:
    settings: NewCampaign
    pool: CampaignPool
    ledger: Ledger
    audits: Sequence[AuditSample]

    @cached_property
    def lost(self) -> set[int]:
        """The runs with a case that have left the pool. They count for nothing."""
        rows = np.fromiter(self.ledger.cases, np.int64)
        return set(rows[places_in(self.pool.rows, rows) < 0].tolist())

    @cached_property
    def cases(self) -> dict[int, Case]:
        cases = self.ledger.cases.copy()
        for row in self.lost:
            del cases[row]
        return cases

    @cached_property
    def codes(self) -> IntArray:
        return self.pool.codes(self.ledger)

    @cached_property
    def labeled(self) -> IntArray:
        """The positions of the runs that have an expert's label."""
        return np.flatnonzero(self.codes >= 0)

    @cached_property
    def answered(self) -> set[int]:
        return self.ledger.answered - self.lost

    @cached_property
    def seen(self) -> BoolArray:
        """Which runs an expert has dealt with, or are identical to one that an expert has."""
        return self.pool.with_twins(np.append(self.labeled, self.pool.positions(self.answered)))

    @property
    def unsure(self) -> list[int]:
        """The runs that were answered, and have no label."""
        rows = sorted(self.answered - self.ledger.labels.keys(), key=self.ledger.first_number)
        return [row for row in rows if self.codes[self.pool.position(row)] < 0]

    @cached_property
    def continued(self) -> list[int]:
        """The runs whose labels were all given before their last step. They keep those labels."""
        if self.pool.index.merged is None:
            return []
        return [
            row
            for row, case in self.cases.items()
            if case.label is not None
            and not any(entry.row == row and entry.label is not None for entry in case.entries)
        ]

    @property
    def conflicts(self) -> int:
        return sum(case.disputed for case in self.cases.values())

    @cached_property
    def audited(self) -> set[int]:
        return {row for sample in self.audits for row in sample.rows}

    @cached_property
    def asked(self) -> int:
        return len(self.answered - self.audited)

    @cached_property
    def accuracy(self) -> Accuracy | None:
        return audited_accuracy(self.audits, self.pool, self.ledger)

    @cached_property
    def audit_queue(self) -> list[int]:
        """The runs that the latest audit still needs."""
        if not self.audits or self.audits[-1].cancelled:
            return []
        answers = blind_answers(self.audits[-1], self.pool, self.ledger)
        return [row for row, answer in answers.items() if answer is None]

    @property
    def open_audit(self) -> OpenAudit | None:
        if not self.audit_queue:
            return None
        sample = self.audits[-1]
        size = int((self.pool.positions(set(sample.rows)) >= 0).sum())
        return OpenAudit(number=sample.number, size=size, answered=size - len(self.audit_queue))

    @cached_property
    def limit(self) -> StopReason | None:
        """Why the model may ask about no more runs."""
        target, budget = self.settings.target_accuracy, self.settings.budget
        if target and self.accuracy and self.accuracy.low >= target:
            return "target"
        if budget and self.asked >= budget:
            return "budget"
        return "empty" if self.seen.all() else None

    @property
    def stop_reason(self) -> StopReason | None:
        return None if self.audit_queue else self.limit

    def waiting_for(self, expert: str) -> Iterator[int]:
        """The runs that go out before any that the model would choose."""
        yield from self.audit_queue
        for row, case in self.cases.items():
            if expert not in case.opinions and self._wants_another(case):
                yield row

    def has_room(self, held: Collection[int]) -> bool:
        """Whether the model may ask about one more run, beside those that are reserved."""
        out = len(set(held) - self.answered - self.audited)
        return not self.limit and self.asked + out < (self.settings.budget or np.inf)

    def taken(self, held: Collection[int]) -> BoolArray:
        """Which runs the model may not ask about."""
        return self.seen | self.pool.with_twins(self.pool.positions([*held, *self.audit_queue]))

    def _wants_another(self, case: Case) -> bool:
        if case.asked_again or case.ruling or len(case.opinions) != 1:
            return case.asked_again
        # Multiples of this number spread evenly, and every orchestrator draws the same.
        # The first answer's row stays the same when the run gains steps.
        draw = (case.entries[0].row + self.settings.seed + 1) * _GOLDEN_RATIO % 1
        return case.label is None or draw < self.settings.overlap
