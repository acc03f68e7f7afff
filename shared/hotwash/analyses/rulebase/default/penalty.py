"""How many errors a condition must remove to earn its place."""

import math

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.schemas.arrays import BoolArray

# The gain by chance is taken as SCALE × √(error rate) × rows ** EXPONENT × log(choices). That form
# and its two constants are empirical: they come from cross-validation on real tables.
_CHANCE_SCALE = 0.8
_CHANCE_EXPONENT = 0.1

_MIN_PENALTY = 0.75
"""Just under one row, so that in a table with no noise one condition may put one row right."""
_MIN_SHARE_OF_ERRORS = 1 / 800
"""In a large table, tiny gains are real, but a list of them could not be read."""
_MAX_NOISE = 0.3
"""Beyond this rate, errors are mostly a sign of rules not yet found."""
_MIN_INDEPENDENT_ROWS = 100
"""Bounds the design effect, so that extreme weights can't price every rule out."""


def condition_penalty(examples: Examples, wrong: BoolArray, choices: int) -> float:
    """More than the best condition would gain by chance, in rows of mean weight.

    Chance gains grow with the error rate, so clean tables get detailed rules and noisy ones few.

    Args:
        examples: The rows that are learned from.
        wrong: Whether the rules so far get each row wrong.
        choices: How many conditions there are to choose from.
    """
    effect = design_effect(examples, wrong)
    independent_rows = len(examples) / effect
    noise = min(float(examples.weights @ wrong) / len(examples), _MAX_NOISE)
    by_chance = (
        _CHANCE_SCALE * math.sqrt(noise) * independent_rows**_CHANCE_EXPONENT * math.log(choices)
    )
    return max(effect * max(by_chance, _MIN_PENALTY), _MIN_SHARE_OF_ERRORS * noise * len(examples))


def design_effect(examples: Examples, flags: BoolArray) -> float:
    """How many of `examples` are worth one independent row, as evidence of the rate of `flags`.

    It is Kish's effect of uneven weights, times that of replicates whose flags go together.
    """
    weights = examples.weights
    effect = float(weights @ weights) / len(weights)
    if examples.groups is not None:
        residuals = weights * (flags - weights @ flags / len(weights))
        by_group = np.bincount(examples.groups, residuals)
        effect *= max(1.0, float(by_group @ by_group) / max(float(residuals @ residuals), 1e-12))
    return max(1.0, min(effect, len(weights) / _MIN_INDEPENDENT_ROWS))
