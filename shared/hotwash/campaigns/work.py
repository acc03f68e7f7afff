"""What the experts have done: their time, their agreement, and the runs worth a second look."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from hotwash.analyses.labeling.audit import cohen_kappa
from hotwash.campaigns.standing import Standing
from hotwash.schemas.campaigns import Agreement, Answer, ExpertWork, SecondLook
from hotwash.schemas.labeling import Doubt


def experts_work(standing: Standing) -> list[ExpertWork]:
    given: dict[str, list[Answer]] = defaultdict(list)
    for answer in _answers(standing):
        given[answer.expert].append(answer)
    return [
        ExpertWork(
            name=name,
            answers=len(answers),
            unsure=sum(answer.kind == "unsure" for answer in answers),
            # An answer that came after its reservation ran out followed a break.
            seconds=sum(min(a.seconds or 0, 60 * standing.settings.hold_minutes) for a in answers),
            median_seconds=_pace(answers),
        )
        for name, answers in sorted(given.items())
    ]


def seconds_saved(standing: Standing) -> float | None:
    pace = _pace(_answers(standing))
    return None if pace is None else pace * (len(standing.pool) - len(standing.labeled))


def agreement(standing: Standing) -> Agreement | None:
    cases = [case for case in standing.cases.values() if len(case.sure) > 1]
    pairs = [
        sorted(case.sure[:2], key=lambda a: a.expert) for case in cases if not case.singled_out
    ]
    if not pairs:
        return None
    first, second = ([str(pair[side].label) for pair in pairs] for side in (0, 1))
    same = sum(one == other for one, other in zip(first, second, strict=True))
    return Agreement(runs=len(pairs), share=same / len(pairs), kappa=cohen_kappa(first, second))


def second_looks(standing: Standing, doubts: Sequence[Doubt]) -> Iterator[SecondLook]:
    """Conflicts, doubts, runs that went on after they were judged, and those left unsure.

    A ruling settles any of them, and two experts who agree settle a doubt.
    """

    def look(row: int, reason: str, **more: object) -> SecondLook:
        case = standing.ledger.case(row)
        answers = list(case.opinions.values())
        fields = {"label": case.label, "answers": answers, "asked_again": case.asked_again}
        return SecondLook(row=row, reason=reason, **fields | more)

    listed = {row for row, case in standing.cases.items() if case.disputed}
    yield from (look(row, "conflict") for row in standing.cases if row in listed)
    for doubt in doubts:
        case = standing.ledger.case(doubt.row)
        if not case.ruling and len(case.sure) < 2:
            listed.add(doubt.row)
            yield look(reason="doubt", **doubt.model_dump())
    yield from (look(row, "continued") for row in standing.continued if row not in listed)
    yield from (look(row, "unsure") for row in standing.unsure)


def _answers(standing: Standing) -> list[Answer]:
    """Every answer given, since one that was undone or corrected took its time too."""
    return [entry for entry in standing.ledger.entries if entry.kind not in ("undo", "again")]


def _pace(answers: Sequence[Answer]) -> float | None:
    seconds = [answer.seconds for answer in answers if answer.seconds is not None]
    return median(seconds) if seconds else None
