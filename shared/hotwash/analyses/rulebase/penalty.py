"""How many errors a condition must remove to earn its place."""

import math

import numpy as np

from hotwash.analyses.rulebase.examples import Examples
from hotwash.schemas.arrays import BoolArray

_LEAST = 0.75
_SHARE_OF_ERRORS = 1 / 800
_FEWEST_INDEPENDENT_ROWS = 100


def condition_penalty(examples: Examples, wrong: BoolArray, choices: int) -> float:
    """More than the best of `choices` conditions would gain by chance, in rows of mean weight.

    Chance gains grow with the error rate, so clean tables get detailed rules and noisy tables get
    few. The form and constants come from cross-validation on real tables. In a large table a
    condition must also remove a visible share of the errors, which keeps the list readable.
    """
    worth = rows_per_independent_row(examples, wrong)
    # Beyond this rate, errors are mostly a sign of rules not yet found.
    noise = min(float(examples.weights @ wrong) / len(examples), 0.3)
    chance = 0.8 * math.sqrt(noise) * (len(examples) / worth) ** 0.1 * math.log(choices)
    return max(worth * max(chance, _LEAST), _SHARE_OF_ERRORS * noise * len(examples))


def rows_per_independent_row(examples: Examples, hits: BoolArray) -> float:
    """The design effect: uneven weights, and replicates that hit together, carry less evidence."""
    weights = examples.weights
    effect = float(weights @ weights) / len(weights)
    if examples.groups is not None:
        spread = weights * (hits - weights @ hits / len(weights))
        together = np.bincount(examples.groups, spread)
        effect *= max(1.0, float(together @ together) / max(float(spread @ spread), 1e-12))
    return max(1.0, min(effect, len(weights) / _FEWEST_INDEPENDENT_ROWS))
