"""Accuracy from a random audit of a frozen model.

Fix the sample's size before the audit starts, and report it only when all of it is answered:
stopping at a figure that pleases would void the interval.
"""

from collections.abc import Sequence

from hotwash.schemas.base import Label
from hotwash.schemas.labeling import Approval, Audit, ClassAccuracy, Rate

# The chance that an interval misses the truth, which makes it the customary 95% interval.
RISK = 0.05
# The round sizes that an audit may have unless a user names one. Under 100 runs the interval is
# too wide to be of use, and over 1,000 an audit costs more than the labeling did.
_SIZES = (100, 150, 200, 300, 400, 600, 1000)


def audit(
    guesses: Sequence[Label],
    answers: Sequence[Label | None],
    number: int = 1,
    experts: Sequence[str] = (),
) -> Audit:
    """Compare the model's guesses with experts' answers.

    Args:
        guesses: The model's label for each run of the sample.
        answers: An expert's label for each, or None where they were unsure.
        number: Which of the campaign's audits this is, from 1.
        experts: Who gave each answer, if that is known.
    """
    risk = risk_of(number)
    right = [
        None if answer is None else guess == answer
        for guess, answer in zip(guesses, answers, strict=True)
    ]

    def among(keys: Sequence[object], key: object) -> Rate:
        return _rate([hit for hit, other in zip(right, keys, strict=True) if other == key], risk)

    labels = sorted({*guesses, *(answer for answer in answers if answer is not None)}, key=str)
    return Audit(
        number=number,
        level=1.0 - risk,
        accuracy=_rate(right, risk),
        unsure=right.count(None),
        classes=[
            ClassAccuracy(
                label=label, recall=among(answers, label), precision=among(guesses, label)
            )
            for label in labels
        ],
        experts=[
            Approval(expert=name, agreement=among(experts, name)) for name in sorted(set(experts))
        ],
    )


def risk_of(number: int) -> float:
    """The chance that the interval of audit `number` misses. This is alpha spending.

    Over any number of audits the chances sum to `RISK`, so auditing until the figure is good enough
    can't make a poor model look good.
    """
    return RISK / (number * (number + 1))


def usual_size(target: float | None, number: int) -> int:
    """Enough runs to confirm a target, for a model that errs half as often as the target allows.

    Args:
        target: The accuracy to confirm, if any.
        number: Which of the campaign's audits this is, from 1.
    """
    if not target:
        return _SIZES[0]
    for size in _SIZES:
        low, _ = clopper_pearson(size * (1 + target) / 2, size, risk_of(number))
        if low >= target:
            return size
    return _SIZES[-1]


def clopper_pearson(successes: float, trials: float, risk: float = RISK) -> tuple[float, float]:
    """The exact interval for the share of `successes` in `trials`, which misses with this `risk`.

    SciPy's `binomtest` has it only for whole counts, and an effective sample size is seldom whole.
    """
    # An orchestrator imports this module, and pays for SciPy only once it serves a campaign.
    from scipy.special import betaincinv

    failures = trials - successes
    low = betaincinv(successes, failures + 1, risk / 2) if successes > 0 else 0.0
    high = betaincinv(successes + 1, failures, 1 - risk / 2) if failures > 0 else 1.0
    return float(low), float(high)


def cohen_kappa(first: Sequence[str], second: Sequence[str]) -> float | None:
    """How far the labels `first` and `second` of the same runs agree beyond chance; 1 is fully.

    It is None where only one label was ever given, since chance then explains everything.
    """
    if len({*first, *second}) < 2:
        return None
    from sklearn.metrics import cohen_kappa_score

    return float(cohen_kappa_score(first, second))


def _rate(right: Sequence[bool | None], risk: float) -> Rate:
    """Unsure runs are likely the hard ones, so the interval holds whichever way they would go."""
    runs = len(right)
    hits = right.count(True)
    unsure = right.count(None)
    return Rate(
        runs=runs,
        value=hits / (runs - unsure) if runs > unsure else None,
        low=clopper_pearson(hits, runs, risk)[0],
        high=clopper_pearson(hits + unsure, runs, risk)[1],
    )
