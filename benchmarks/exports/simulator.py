"""A random simulator: a target with known active settings, and other results around it.

Each result is a latent value of about unit variance, put on a scale such as a count or a share.
In a log of steps, a setting's effect grows from nothing and the noise is a random walk.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from benchmarks.exports.experiment import Experiment
from benchmarks.exports.factors import pick

# The noise's standard deviation over the signal's: it is 0%, 4% and 39% of the variance.
NOISE = {"none": 0.0, "low": 0.2, "high": 0.8}

# Few settings matter in most studies (the sparsity of effects).
MAX_ACTIVE = 5
MAX_OTHER_RESULTS = 5

# The weakest active setting over the strongest. A weaker one would be lost in a small study.
MIN_WEIGHT = 0.4

# The share of targets in which two of the active settings also interact.
INTERACTION_SHARE = 0.4

# The share of the noise's variance that runs with one seed have in common.
SEED_SHARE = 0.5

# Main effects on the unit interval. None is symmetric, so two levels show each of them.
SHAPES = [
    lambda x: x,
    lambda x: x,
    lambda x: x**2,
    lambda x: 1 - np.exp(-3 * x),
    lambda x: expit(10 * (x - 0.5)),
    lambda x: (x - 0.3) ** 2,
]

# All scales are positive and stay under 9999, so that no failure code is also a measurement.
SIZES = (1, 10, 40, 200)
SCALES = {
    "amount": lambda latent, size: size * np.logaddexp(0, latent + 5) / 5,
    "skewed": lambda latent, size: size * np.exp(latent / 2),
    "count": lambda latent, size: np.rint((size + 20) * expit(latent / 2)).astype(int),
    "share": lambda latent, size: expit(latent),
}


@dataclass(frozen=True)
class Result:
    kind: str
    """How it relates to the target."""
    scale: str
    values: np.ndarray


def standardised(values: np.ndarray) -> np.ndarray:
    # The floor keeps a term that is constant but for rounding from being blown up.
    return (values - values.mean()) / max(values.std(), 1e-9)


class Simulator:
    """One random model, run on one experiment. Its arrays hold a value for each row."""

    def __init__(self, rng: np.random.Generator, experiment: Experiment, noise: float):
        self.rng = rng
        self.experiment = experiment
        self.noise_level = noise
        design = experiment.design
        columns = zip(design.factors, design.unit.T, strict=True)
        self.coded = [factor.coded(unit)[experiment.of_rows("point")] for factor, unit in columns]
        self.varied = [index for index, coded in enumerate(self.coded) if np.ptp(coded) > 0]
        self.active = self._draw_active()
        self.inert = [index for index in self.varied if index not in self.active]
        self.progress = np.sqrt(experiment.of_rows("step") / experiment.of_rows("last_step"))

        terms = [self.main_effect(index) for index in self.active]
        if len(terms) > 1 and rng.random() < INTERACTION_SHARE:
            terms.append(self.interaction(*self.active[:2]))
        weights = rng.uniform(MIN_WEIGHT, 1, len(terms))
        weighted = np.array(terms) * (weights / np.linalg.norm(weights))[:, None]
        # The target is made in two stages, so that an upstream result can show the first alone.
        split = max(1, len(terms) // 2)
        stage_noises = [self.noise() / np.sqrt(2) for _ in range(2)]
        self.first_stage = weighted[:split].sum(axis=0) + stage_noises[0]
        self.target_noise = sum(stage_noises)
        trend = rng.normal() * (self.progress - 1)
        self.latent = weighted.sum(axis=0) + self.target_noise + trend
        self.target = self.measured("target", self.latent)

    def _draw_active(self) -> list[int]:
        """At least one setting is inert. A study of plans has a plan that matters."""
        count = self.rng.integers(1, min(MAX_ACTIVE, len(self.varied) - 1) + 1)
        order = self.rng.permutation(self.varied).tolist()
        if self.experiment.design.crossing:
            order.sort(key=lambda index: index != self.varied[-1])
            count = max(2, count)
        return order[:count]

    def main_effect(self, index: int) -> np.ndarray:
        sign = pick(self.rng, [-1, 1])
        return sign * self.progress * standardised(pick(self.rng, SHAPES)(self.coded[index]))

    def interaction(self, first: int, second: int) -> np.ndarray:
        product = standardised(self.coded[first]) * standardised(self.coded[second])
        return self.progress * standardised(product)

    def some_effects(self, among: list[int]) -> np.ndarray:
        """The main effects of one to three of these settings."""
        chosen = self.rng.permutation(among)[: self.rng.integers(1, 4)]
        return sum(self.main_effect(index) for index in chosen) / np.sqrt(len(chosen))

    def noise(self) -> np.ndarray:
        own = np.sqrt(1 - SEED_SHARE) * self.random_walk("run")
        shared = np.sqrt(SEED_SHARE) * self.random_walk("seed")
        return self.noise_level * (own + shared)

    def random_walk(self, by: str) -> np.ndarray:
        """One walk for each run or seed. It starts at 0, and ends with unit variance."""
        walk = np.unique(self.experiment.of_rows(by), return_inverse=True)[1]
        step = self.experiment.of_rows("step")
        increments = self.rng.standard_normal((walk.max() + 1, step.max() + 1))
        increments[:, 0] = 0
        return increments.cumsum(axis=1)[walk, step] / np.sqrt(self.experiment.of_rows("last_step"))

    def measured(self, kind: str, latent: np.ndarray, scale: str | None = None) -> Result:
        scale = scale or pick(self.rng, SCALES)
        return Result(kind, scale, SCALES[scale](latent, pick(self.rng, SIZES)))

    def of_entities(self, kind: str, latent: np.ndarray) -> Result:
        """An agent's own result: the model's, with an offset for the agent and its own noise."""
        entity = self.experiment.of_rows("entity")
        offset = self.rng.standard_normal(entity.max() + 1)[entity]
        jitter = self.noise_level * self.rng.standard_normal(len(entity))
        return self.measured(kind, latent + self.progress * (offset + jitter))

    def other_results(self, numeric_only: bool) -> list[Result]:
        makers = NUMERIC_RESULTS if numeric_only else [*NUMERIC_RESULTS, yes_or_no, category]
        count = self.rng.integers(1, MAX_OTHER_RESULTS + 1)
        return [makers[index](self) for index in self.rng.permutation(len(makers))[:count]]


def upstream(model: Simulator) -> Result:
    """A mediator: settings move it, and it moves the target."""
    return model.measured("upstream", model.first_stage)


def downstream(model: Simulator) -> Result:
    """It follows from the target, and from a setting that the target ignores."""
    other = model.main_effect(pick(model.rng, model.inert or model.varied))
    return model.measured("downstream", model.latent + (other + model.noise()) / 2)


def exact_copy(model: Simulator) -> Result:
    """The target in other units, or what it leaves of a total, as survivors are to kills."""
    values = model.target.values
    total = int(np.ceil(values.max()))
    return Result("exact copy", model.target.scale, pick(model.rng, [2 * values, total - values]))


def noisy_copy(model: Simulator) -> Result:
    """The target as a sensor with an error of 5% reads it."""
    error = np.exp(0.05 * model.random_walk("run"))
    return Result("noisy copy", "amount", model.target.values * error)


def sibling(model: Simulator) -> Result:
    """It has effects of its own, but the same luck as the target."""
    return model.measured("sibling", model.some_effects(model.varied) + model.target_noise)


def rare_count(model: Simulator) -> Result:
    """A count of rare events, with many zeros."""
    rate = np.exp(model.some_effects(model.varied) / 2 + model.noise())
    return Result("count", "count", np.floor(rate).astype(int))


def nonlinear(model: Simulator) -> Result:
    """A peak in one setting and a tipping point in another."""
    first, second = (model.coded[index] for index in model.rng.permutation(model.varied)[:2])
    effect = standardised(np.sin(4 * first) + (second > 0.6))
    return model.measured("nonlinear", model.progress * effect + model.noise())


def interaction_only(model: Simulator) -> Result:
    effect = model.interaction(*model.rng.permutation(model.varied)[:2])
    return model.measured("interaction", effect + model.noise())


def unrelated(model: Simulator) -> Result:
    """It shares neither a setting nor noise with the target, and may be noise alone."""
    if model.noise_level and model.rng.integers(2):
        return model.measured("noise", model.random_walk("run"))
    effects = model.some_effects(model.inert or model.varied)
    return model.measured("unrelated", effects + model.noise())


def wall_clock(model: Simulator) -> Result:
    """Seconds so far. They grow with one setting, and vary even if the model has no noise."""
    run = model.experiment.of_rows("run")
    load = model.rng.lognormal(0, 0.15, run.max() + 1)[run]
    work = 1 + model.coded[pick(model.rng, model.varied)]
    steps = 1 + model.experiment.of_rows("step")
    return Result("wall clock", "seconds", np.round(0.1 * steps * work * load, 3))


def yes_or_no(model: Simulator) -> Result:
    return Result("yes or no", "yes or no", model.latent + model.noise() > 0)


def category(model: Simulator) -> Result:
    latent = model.first_stage + model.some_effects(model.varied) / 2
    outcomes = np.array(["loss", "draw", "win"])
    return Result("category", "outcome", outcomes[np.digitize(latent, [-0.4, 0.4])])


NUMERIC_RESULTS: list[Callable[[Simulator], Result]] = [
    upstream,
    downstream,
    exact_copy,
    noisy_copy,
    sibling,
    rare_count,
    nonlinear,
    interaction_only,
    unrelated,
    wall_clock,
]
