"""The ways of fitting a threat model, by name."""

from collections.abc import Callable

from hotwash.methods.analysis import Progress
from hotwash.methods.threat import default, paper
from hotwash.methods.threat.assembly import Fitted
from hotwash.methods.threat.problem import Problem

METHODS: dict[str, Callable[[Problem, Progress], Fitted]] = {
    "default": default.fit,
    "paper": paper.fit,
}
