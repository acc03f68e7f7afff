"""The ways of fitting a threat model, by name."""

from collections.abc import Callable

from hotwash.analyses.threat import paper
from hotwash.analyses.threat.default import specification as default
from hotwash.analyses.threat.fitting.stacking import Specification, Stack
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.analyses.threat.model import Threat
from hotwash.learning.threads import one_blas_thread
from hotwash.progress import Progress, stage

METHODS: dict[str, Callable[[TrainingSet], Specification]] = {
    "default": default.specify,
    "paper": paper.specify,
}


@one_blas_thread
def cross_validate(method: str, data: TrainingSet, progress: Progress) -> Stack:
    """Fit and test the `method` of that name on the folds of `data`, telling `progress`."""
    progress(0.0, "Coding the attributes and the target")
    return Stack(METHODS[method](data), progress)


@one_blas_thread
def fit(data: TrainingSet, progress: Progress) -> tuple[Threat, Stack]:
    """The model that the parameters of `data` ask for, and its folds' fits. It tells `progress`."""
    stack = cross_validate(data.params.method, data, stage(progress, 0.0, 0.7))
    return stack.model(stage(progress, 0.7, 1.0)), stack
