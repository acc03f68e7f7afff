"""The ways of fitting a threat model, by name."""

from collections.abc import Callable

from hotwash.analyses.threat import default, paper
from hotwash.analyses.threat.assembly import Assembly, Recipe
from hotwash.analyses.threat.model import Threat
from hotwash.analyses.threat.problem import Problem
from hotwash.learning.threads import one_blas_thread
from hotwash.progress import Progress, stage

METHODS: dict[str, Callable[[Problem], Recipe]] = {
    "default": default.recipe,
    "paper": paper.recipe,
}


@one_blas_thread
def cross_validate(method: str, problem: Problem, progress: Progress) -> Assembly:
    progress(0.0, "Coding the attributes and the target")
    return Assembly(METHODS[method](problem), progress)


@one_blas_thread
def fit(problem: Problem, progress: Progress) -> tuple[Threat, Assembly]:
    assembly = cross_validate(problem.params.method, problem, stage(progress, 0.0, 0.7))
    return assembly.model(stage(progress, 0.7, 1.0)), assembly
