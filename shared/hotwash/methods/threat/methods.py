"""The ways of fitting a threat model, by name."""

from collections.abc import Callable

from hotwash.methods.analysis import Progress, stage
from hotwash.methods.threads import one_blas_thread
from hotwash.methods.threat import default, paper
from hotwash.methods.threat.assembly import Assembly, Recipe
from hotwash.methods.threat.problem import Problem
from hotwash.models.threat import Threat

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
