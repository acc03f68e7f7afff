"""A campaign's audits: drawing one, following it, and stating what it found."""

from collections.abc import Sequence

import numpy as np

from hotwash.analyses.labeling.audit import audit
from hotwash.campaigns.ledger import Ledger
from hotwash.campaigns.pool import CampaignPool, Runs
from hotwash.schemas.campaigns import Accuracy, Answer, AuditSample


def draw(pool: CampaignPool, ledger: Ledger, size: int, number: int) -> AuditSample:
    """Freeze the model, and record its guesses on a random sample of the runs left to it."""
    rows, guesses = pool.labeler(ledger).draw_audit(size, number)
    population = ~pool.with_twins(np.flatnonzero(pool.codes(ledger) >= 0))
    return AuditSample(
        number=number,
        answers=len(ledger),
        population=population.sum(),
        last_row=pool.rows[-1],
        rows=rows,
        guesses=guesses,
    )


def blind_answers(sample: AuditSample, runs: Runs, ledger: Ledger) -> dict[int, Answer | None]:
    """The answer that counts for each drawn run that has not been withdrawn, if it has one yet.

    It is the first label that was not undone. Later ones may be owed to the model's doubts.
    """
    answers: dict[int, Answer | None] = {}
    for row, position in zip(sample.rows, runs.positions(sample.rows), strict=True):
        if position >= 0:
            given = [entry for entry in ledger.case(row).entries if entry.kind != "again"]
            answers[row] = min(given, key=lambda entry: entry.label is None, default=None)
    return answers


def audited_accuracy(samples: Sequence[AuditSample], runs: Runs, ledger: Ledger) -> Accuracy | None:
    """What the latest complete audit found."""
    for sample in reversed(samples):
        answers = {} if sample.cancelled else blind_answers(sample, runs, ledger)
        if answers and all(answers.values()):
            return _accuracy(sample, answers, runs, ledger)
    return None


def _accuracy(
    sample: AuditSample, answers: dict[int, Answer | None], runs: Runs, ledger: Ledger
) -> Accuracy:
    drawn = zip(sample.rows, sample.guesses, strict=True)
    pairs = [(guess, answer) for row, guess in drawn if (answer := answers.get(row))]
    found = audit(
        [guess for guess, _ in pairs],
        [answer.label for _, answer in pairs],
        sample.number,
        [answer.expert for _, answer in pairs],
    )
    later = ledger.entries[sample.answers :]
    changes = (entry for entry in later if entry.kind in ("label", "ruling", "undo"))
    since = len({ledger.run_row(entry.row) for entry in changes})
    rate = found.accuracy
    agreed = (
        "could not be judged" if rate.value is None else f"agreed with experts {rate.value:.1%}"
    )
    statement = (
        f"The model frozen for audit {sample.number} {agreed}"
        f"{'' if rate.value is None else ' of the time'} on {rate.runs:,} runs drawn at random "
        f"from the {sample.population:,} that had no label, so its accuracy on those is "
        f"{rate.interval} with 95% confidence. Later models also learn from the {since:,} labels "
        "given since it was frozen, and have not themselves been audited."
    )
    if pushed := len(runs) - int(np.searchsorted(runs.rows, sample.last_row, side="right")):
        how = "pushed or continued" if runs.index.merged else "pushed"
        statement += f" The audit does not cover the {pushed:,} runs {how} after it began."
    return Accuracy(
        value=rate.value,
        low=rate.low,
        high=rate.high,
        labels_since=since,
        statement=statement,
        audit=found,
    )
