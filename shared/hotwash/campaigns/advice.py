"""What to do next in a campaign that has not been finished."""

from collections.abc import Callable

from hotwash.campaigns.standing import Standing
from hotwash.errors import counted
from hotwash.schemas.campaigns import Accuracy, Advice

_FEW_LABELS = 30
STOPS = {
    "target": "An audit has confirmed the target accuracy.",
    "budget": "The budget is spent.",
    "empty": "Every run has been put to an expert.",
}


def advise(standing: Standing, settled: Callable[[], bool]) -> Advice:
    """`settled` says whether more labels have stopped helping. It is called only if it matters."""
    if audit := standing.open_audit:
        text = f"Audit {audit.number} has {audit.answered:,} of its {audit.size:,} answers."
        return Advice(step="label", text=f"{text} Experts get the rest as they go on labeling.")
    limit, accuracy = standing.limit, _recent_accuracy(standing)
    if limit == "budget" and accuracy is None and not standing.seen.all():
        return Advice(step="audit", text=f"{STOPS[limit]} Audit the model to learn its accuracy.")
    if limit:
        return _finish(standing, STOPS[limit])
    if accuracy:
        return _after_audit(standing, accuracy)
    if not len(standing.ledger) and not len(standing.labeled):
        return Advice(step="label", text="Experts can start labeling.")
    if settled():
        return Advice(step="audit", text="More labels have stopped helping, so audit the model.")
    return Advice(step="label", text="Go on labeling: the model is still learning.")


def _recent_accuracy(standing: Standing) -> Accuracy | None:
    """The audited accuracy, unless labeling has gone on for a while since."""
    if accuracy := standing.accuracy:
        later = accuracy.labels_since - accuracy.audit.accuracy.runs
        if later < _FEW_LABELS:
            return accuracy
    return None


def _after_audit(standing: Standing, accuracy: Accuracy) -> Advice:
    target = standing.settings.target_accuracy
    found = f"The audit shows an accuracy of at least {int(100 * accuracy.low)}%"
    if target is None:
        return _finish(standing, f"{found}; label more if that is too little.")
    if accuracy.value is not None and accuracy.value > target:
        text = f"{found}. A larger audit may confirm the target; more labels would help it."
        return Advice(step="audit", text=text)
    return Advice(step="label", text=f"{found}, short of the target. Label more, then audit again.")


def _finish(standing: Standing, why: str) -> Advice:
    if standing.conflicts:
        runs = counted(standing.conflicts, "run")
        return Advice(step="review", text=f"{why} Experts disagree on {runs}; rule, then finish.")
    return Advice(step="finish", text=f"{why} Finish the campaign to label every run.")
