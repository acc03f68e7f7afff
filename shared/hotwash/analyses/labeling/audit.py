"""Accuracy from a random audit of a frozen model.

Fix the sample's size before the audit starts, and report it only when all of it is answered:
stopping at a figure that pleases would void the interval.
"""

from collections.abc import Sequence

import numpy as np

from hotwash.schemas.base import Label
from hotwash.schemas.labeling import Approval, Audit, ClassAccuracy, Rate

RISK = 0.05
_SIZES = (100, 150, 200, 300, 400, 600, 1000)


def audit(
    guesses: Sequence[Label],
    answers: Sequence[Label | None],
    number: int = 1,
    experts: Sequence[str] = (),
) -> Audit:
    """Compare the model's guesses with experts' answers. None means that the expert was unsure.

    `number` counts the campaign's audits from 1, and `experts` says who gave each answer.
    """
    risk = risk_of(number)
    right = [None if a is None else g == a for g, a in zip(guesses, answers, strict=True)]

    def among(keys: Sequence[object], key: object) -> Rate:
        return _rate([r for r, other in zip(right, keys, strict=True) if other == key], risk)

    labels = sorted({*guesses, *(a for a in answers if a is not None)}, key=str)
    return Audit(
        number=number,
        level=1.0 - risk,
        accuracy=_rate(right, risk),
        unsure=right.count(None),
        classes=[
            ClassAccuracy(label=c, recall=among(answers, c), precision=among(guesses, c))
            for c in labels
        ],
        experts=[Approval(expert=e, agreement=among(experts, e)) for e in sorted(set(experts))],
    )


def risk_of(number: int) -> float:
    """The chance that this audit's interval misses. Over any number of audits these sum to 5%.

    So auditing until the figure is good enough can't make a poor model look good.
    """
    return RISK / (number * (number + 1))


def usual_size(target: float | None, number: int) -> int:
    """Enough runs to confirm the target for a model that errs half as often as it allows."""
    for size in _SIZES:
        if (
            not target
            or clopper_pearson(size * (1 + target) / 2, size, risk_of(number))[0] >= target
        ):
            break
    return size


def clopper_pearson(successes: float, trials: float, risk: float = RISK) -> tuple[float, float]:
    """The exact two-sided interval for a binomial share."""
    # An orchestrator imports this module, and pays for SciPy only once it serves a campaign.
    from scipy.special import betaincinv

    failures = trials - successes
    low = betaincinv(successes, failures + 1, risk / 2) if successes > 0 else 0.0
    high = betaincinv(successes + 1, failures, 1 - risk / 2) if failures > 0 else 1.0
    return float(low), float(high)


def cohen_kappa(first: Sequence[Label], second: Sequence[Label]) -> float | None:
    """Two experts' agreement on the same runs beyond chance: 0 is none, and 1 is full."""
    if not first:
        return None
    agreed = np.mean([a == b for a, b in zip(first, second, strict=True)])
    chance = sum(first.count(c) * second.count(c) for c in set(first)) / len(first) ** 2
    return float((agreed - chance) / (1 - chance)) if chance < 1 else None


def _rate(right: Sequence[bool | None], risk: float) -> Rate:
    """Unsure runs are likely the hard ones, so the interval holds whichever way they would go."""
    runs, hits, unsure = len(right), right.count(True), right.count(None)
    return Rate(
        runs=runs,
        value=hits / (runs - unsure) if runs > unsure else None,
        low=clopper_pearson(hits, runs, risk)[0],
        high=clopper_pearson(hits + unsure, runs, risk)[1],
    )
